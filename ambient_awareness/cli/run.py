"""`ambient run`."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from ambient_awareness import discovery
from ambient_awareness.cli import options

_OF_TESTS = re.compile(r"test|\b(check|verify|specs?|ci|e2e|tox|nox|unit)\b", re.IGNORECASE)
_STOPS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGINT", "SIGHUP")]
_SHUTDOWN = 30  # Seconds that a server may take to end in good order.


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--name", required=True, help="What the briefing calls it.")
@click.argument("command", metavar="-- COMMAND...", nargs=-1, required=True)
@options.store
def run(name: str, command: tuple[str, ...], store: str | None) -> int:
    """Run COMMAND untouched, and report it as a task. Its command line is not reported."""
    reporter = _Reporter(name, command, store)
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []
    received: dict[int, float] = {}

    def forward(number: int, frame: object) -> None:
        received[number] = time.monotonic()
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
        reporter.end("failed", "could not start")
        return 127 if isinstance(error, FileNotFoundError) else 126
    for number in early:
        child.send_signal(number)
    reporter.begin()
    code = child.wait()
    if stop := _stop_signal(code, received):
        reporter.end("failed" if code else "passed", f"got {stop.name}", stopped=True)
    else:
        reporter.end(
            "failed" if code else "passed", f"killed by signal {-code}" if code < 0 else None
        )
    if code < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    return code if code >= 0 else 128 - code


def _stop_signal(code: int, received: dict[int, float]) -> signal.Signals | None:
    """The signal that asked the command to end, if that is why it did."""
    for each in _STOPS:
        if code == -each or (code == 128 + each and each in received):
            return each
        # SIGHUP also asks for a reload, after which a command goes on.
        is_recent = each in received and time.monotonic() - received[each] < _SHUTDOWN
        if code == 0 and is_recent and each.name != "SIGHUP":
            return each
    return None


class _Reporter:
    """It never raises, and writes at most one line, once the command has ended."""

    def __init__(self, name: str, command: tuple[str, ...], store: str | None) -> None:
        self._name, self._command, self._store = name, command, store
        self._began = time.time()
        self._is_start_spooled = False
        self._revoke_will: Callable[[], None] = lambda: None

    def begin(self) -> None:
        with suppress(Exception):
            from ambient_awareness.actors.storage.wills import Will
            from ambient_awareness.integrations.sending import send

            store = options.store_or_default(self._store)
            if not os.environ.get("AMBIENT_URL"):
                with suppress(OSError):
                    discovery.make_store(store)
            # It has no time, and is dated when it is found.
            ended = self._task("failed") | {"at": None, "stopped": True, "abandoned": True}
            will = Will(Path(store), ended | {"detail": "`ambient run` left no report"})
            self._revoke_will = will.revoke
            self._is_start_spooled = send(store, [self._task("running")]).is_spooled

    def end(self, status: str, detail: str | None = None, stopped: bool | None = None) -> None:
        try:
            note = self._send_end(self._task(status) | {"detail": detail, "stopped": stopped})
        except Exception as error:
            note = f"not reported: {error}"
        else:
            self._revoke_will()
        if note:
            with suppress(OSError):
                click.echo(f"ambient: {note}", err=True)

    def _task(self, status: str) -> dict[str, Any]:
        times = {"began": self._began, "at": time.time()}
        return {"kind": "task", "name": self._name, "status": status} | times

    def _send_end(self, task: dict[str, Any]) -> str | None:
        from ambient_awareness.actors.storage.spool_folders import waiting
        from ambient_awareness.integrations.sending import send

        store, ended = options.store_or_default(self._store), task["at"]
        if task["detail"] is None:
            with suppress(Exception):  # The task is reported all the same.
                succeeded = task["status"] == "passed"
                runs = _test_runs(self._name, self._command, self._began, ended, succeeded)
                if any(run["scope"] == "some" for run in runs):
                    task["detail"] = "a subset was run"
                if runs:
                    send(store, [{"at": ended} | run for run in runs])
        sent = send(store, [task])
        if self._is_start_spooled and not sent.is_spooled and waiting(Path(store)):
            from ambient_awareness.actors.storage.spool import leave

            # Whoever takes the start in must get the end too, and may be another reader.
            with suppress(OSError):
                leave(Path(store), [task])
        return sent.note


def _test_runs(
    name: str, command: tuple[str, ...], began: float, ended: float, succeeded: bool
) -> list[dict[str, Any]]:
    """The results that the command wrote, each followed by what only its own run can tell."""
    from ambient_awareness.coding.runners import invocation, scope_from, selection_of
    from ambient_awareness.events.codec import to_fields

    known = invocation(command)
    # Tests that somebody ran during a build, or beside a server, are not this command's.
    if not known and not _OF_TESTS.search(" ".join([name, *map(os.path.basename, command)])):
        return []
    from ambient_awareness.actors.sources.tests.results import Results

    here, top = os.path.realpath("."), discovery.project_of(".")
    found = [run for run in Results(top).new() if began <= (run.ended or 0) <= ended]
    suites = {(run.folder, run.runner) for run in found}
    if known and not suites:
        suites.add(("" if here == top else os.path.relpath(here, top), known.runner))
    runs = [to_fields(run) | {"is_news": False} for run in found]
    for folder, runner in sorted(suites):
        inside = os.path.relpath(here, os.path.join(top, folder))
        scope = scope_from(inside, runner, known.scope if known else "unknown")
        runs.append(
            {"kind": "tests_ran", "workspace": top, "folder": folder, "runner": runner}
            | {"began": began, "ended": ended, "scope": scope, "task": name}
            | {"selection": selection_of(inside, command)}
            # One exit code cannot say which of several suites failed.
            | {"succeeded": succeeded if succeeded or len(suites) == 1 else None}
        )
    return runs


def _came_from_terminal(number: int) -> bool:
    """Then the command, which is in our process group, has had it already."""
    if sys.platform == "win32":
        return number == signal.SIGINT
    if number in (signal.SIGINT, signal.SIGQUIT):
        with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
