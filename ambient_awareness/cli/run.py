"""`ambient run`."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

import click

from ambient_awareness import discovery
from ambient_awareness.cli import options

_OF_TESTS = re.compile(r"test|\b(check|verify|specs?|ci|e2e|tox|nox|unit)\b", re.IGNORECASE)


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--name", required=True, help="What the briefing calls it.")
@click.argument("command", metavar="-- COMMAND...", nargs=-1, required=True)
@options.store
def run(name: str, command: tuple[str, ...], store: str | None) -> int:
    """Run COMMAND untouched, and report it as a task. Its command line is not reported."""
    began = time.time()

    def report(status: str, detail: str | None = None) -> None:
        task: dict[str, Any] = {"kind": "task", "name": name, "status": status, "detail": detail}
        task |= {"began": began, "at": (now := time.time())}
        try:
            from ambient_awareness.integrations.sending import send

            folder = options.store_or_default(store)
            if status != "running" and detail is None:
                with suppress(Exception):  # The task is reported all the same.
                    runs = _test_runs(name, command, began, now, status == "passed")
                    if any(run["scope"] == "some" for run in runs):
                        task["detail"] = "only some tests"
                    if runs:
                        send(folder, runs)
            send(folder, [task])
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


def _test_runs(
    name: str, command: tuple[str, ...], began: float, ended: float, succeeded: bool
) -> list[dict[str, Any]]:
    """The results that the command wrote, each followed by what only its own run can tell."""
    from ambient_awareness.coding.runners import invocation, may_hold_all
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
        scope = known.scope if known else "unknown"
        inside = os.path.relpath(here, os.path.join(top, folder))
        if scope == "all" and runner == "pytest" and not may_hold_all(inside):
            scope = "some"
        elif scope == "all" and inside != ".":
            scope = "unknown"
        runs.append(
            {"kind": "tests_ran", "workspace": top, "folder": folder, "runner": runner}
            | {"began": began, "ended": ended, "scope": scope, "task": name}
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
