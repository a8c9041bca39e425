"""`ambient emit` and `ambient run`."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

import click

from ambient_awareness.cli import options


@click.command()
@click.argument("words", metavar="[JSON | KIND FIELD=VALUE...]", nargs=-1)
@options.store
def emit(words: tuple[str, ...], store: str | None) -> None:
    """Send an event to the server, else to the spool. With no argument, read JSON from stdin."""
    from ambient_awareness.integrations.sending import send

    if not words and sys.stdin.isatty():
        raise click.UsageError("give an event, as in: ambient emit task name=tests status=passed")
    if note := send(options.store_or_default(store), _events(words)):
        click.echo(f"ambient: {note}", err=True)


def _events(words: tuple[str, ...]) -> list[Any]:
    if words and words != ("-",) and not words[0].lstrip().startswith(("{", "[")):
        return [{"kind": words[0]} | dict(_field(words[0], word) for word in words[1:])]
    try:
        given = json.loads(sys.stdin.buffer.read() if words in ((), ("-",)) else " ".join(words))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not JSON: {error}") from None
    return given if isinstance(given, list) else [given]


def _field(kind: str, word: str) -> tuple[str, Any]:
    """A value is JSON where it reads as that, unless the field is text, as in `name=2024`."""
    from ambient_awareness.events.codec import builtin_kinds

    name, equals, value = word.partition("=")
    if not (name and equals):
        raise click.UsageError(f"{word!r} is not FIELD=VALUE")
    field = getattr(builtin_kinds().get(kind), "__dataclass_fields__", {}).get(name)
    if value == "null" or not (field and _is_text(field.type)):
        with suppress(ValueError):
            return name, json.loads(value)
    return name, value


def _is_text(hint: Any) -> bool:
    from types import UnionType
    from typing import Annotated, Union, get_args, get_origin

    return hint is str or (
        get_origin(hint) in (Annotated, Union, UnionType) and _is_text(get_args(hint)[0])
    )


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--name", required=True, help="What the briefing calls it.")
@click.argument("command", metavar="-- COMMAND...", nargs=-1, required=True)
@options.store
def run(name: str, command: tuple[str, ...], store: str | None) -> int:
    """Run COMMAND untouched, and report it as a task. Its command line is not reported."""

    def report(status: str, detail: str | None = None) -> None:
        task = {"kind": "task", "name": name, "status": status, "detail": detail, "at": time.time()}
        try:
            from ambient_awareness.integrations.sending import send

            send(options.store_or_default(store), [task])
        except Exception as error:
            if status != "running":
                with suppress(OSError):
                    click.echo(f"ambient: not reported: {error}", err=True)

    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def forward(number: int, frame: object) -> None:
        if child is None:
            early.append(number)
        elif not _came_from_terminal(number):
            child.send_signal(number)

    for each in ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"):
        if (number := getattr(signal, each, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, forward)
    try:
        child = subprocess.Popen(command, close_fds=False)
    except OSError as error:
        click.echo(f"ambient: {command[0]}: {error.strerror}", err=True)
        report("failed", "could not start")
        return 127 if isinstance(error, FileNotFoundError) else 126
    for number in early:
        child.send_signal(number)
    report("running")
    code = child.wait()
    report("failed" if code else "passed", f"stopped by signal {-code}" if code < 0 else None)
    if code < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    return code if code >= 0 else 128 - code


def _came_from_terminal(number: int) -> bool:
    """Then the command, which is in our process group, has had it already."""
    if sys.platform == "win32":
        return number == signal.SIGINT
    if number in (signal.SIGINT, signal.SIGQUIT):
        with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
