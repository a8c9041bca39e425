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
from typing import TYPE_CHECKING, Any

import click

from ambient_awareness.cli import options
from ambient_awareness.cli.sending import send
from ambient_awareness.link import folders

if TYPE_CHECKING:
    from ambient_awareness.cli.run_errors import ErrorReports

_OF_TESTS = re.compile(r"test|\b(check|verify|specs?|ci|e2e|tox|nox|unit)\b", re.IGNORECASE)
_STOPS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGINT", "SIGHUP")]
_PIPE_CLOSED = -getattr(signal, "SIGPIPE", 0)
_SHUTDOWN = 30  # Seconds that a server may take to end in good order.


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--name", required=True, help="What the briefing calls it.")
@click.option("--errors", is_flag=True, help="Also report the errors in its output.")
@click.argument("command", metavar="-- COMMAND...", nargs=-1, required=True)
@options.store
def run(name: str, errors: bool, command: tuple[str, ...], store: str | None) -> int:
    """Run COMMAND untouched, and report it as a task. Its command line is not reported."""
    reporter = _Reporter(name, command, store)
    taps, reports = _tap(name, store) if errors else ({}, None)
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
        child = subprocess.Popen(command, close_fds=False, **taps)
    except OSError as error:
        click.echo(f"ambient: {command[0]}: {error.strerror}", err=True)
        code = 127 if isinstance(error, FileNotFoundError) else 126
        reporter.end(code, "could not start")
        return code
    finally:
        for inlet in set(taps.values()):
            os.close(inlet)
    for number in early:
        child.send_signal(number)
    reporter.begin()
    if reports:
        reports.begin()
    code = child.wait()
    stop = _stop_signal(code, received)
    if reports:
        has_failed = not stop and code not in (0, _PIPE_CLOSED)
        reports.end(has_failed, is_hurried=lambda: any(each in received for each in _STOPS))
        _say(reports.note)
    if stop:
        reporter.end(code, f"got {stop.name}", stopped=True)
    else:
        reporter.end(
            code, f"killed by signal {-code}" if code < 0 else f"exit {code}" if code else None
        )
    if code < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    return code if code >= 0 else 128 - code


def _tap(name: str, store: str | None) -> tuple[dict[str, Any], "ErrorReports | None"]:
    """The streams to give the command, and what reads them."""
    from ambient_awareness.cli.run_errors import ErrorReports
    from ambient_awareness.cli.tap import tap_output

    try:
        taps = tap_output()
    except Exception as error:
        _say(f"its output is not read: {error}")
        return {}, None
    if sys.platform == "win32" and os.isatty(1):  # Python would hold back what it writes to a pipe.
        os.environ.setdefault("PYTHONUNBUFFERED", "1")
    reports = ErrorReports(name, list(dict.fromkeys(taps.values())), store)
    return {stream: tap.inlet for stream, tap in taps.items()}, reports


def _say(note: str | None) -> None:
    if note:
        with suppress(OSError):
            click.echo(f"ambient: {note}", err=True)


def _stop_signal(code: int, received: dict[int, float]) -> signal.Signals | None:
    """The signal that asked the command to end, if that is why it did."""
    for each in _STOPS:
        # A command that reads keys sees Ctrl-C itself, and no signal is sent.
        if code == -each or (code == 128 + each and (each in received or each.name == "SIGINT")):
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
        self._cancel_crash_report: Callable[[], None] = lambda: None

    def begin(self) -> None:
        with suppress(Exception):
            from ambient_awareness.actors.storage.crash_reports import CrashReport

            store = folders.find_store(self._store)
            if folders.is_url(store):  # With no crash report, a killed run would go on for good.
                return
            if not os.environ.get("AMBIENT_URL"):
                with suppress(OSError):
                    folders.make_store(store)
            # It has no time, and is dated when it is found.
            ended = self._task("failed") | {"at": None, "stopped": True, "abandoned": True}
            crash_report = CrashReport(
                Path(store), ended | {"detail": "`ambient run` left no report"}
            )
            self._cancel_crash_report = crash_report.cancel
            self._is_start_spooled = send(store, [self._task("running")]).is_spooled

    def end(self, code: int, detail: str | None = None, stopped: bool | None = None) -> None:
        task = self._task("failed" if code else "passed") | {"detail": detail, "stopped": stopped}
        try:
            note = self._send_end(task, None if stopped or code < 0 else code)
        except Exception as error:
            note = f"not reported: {error}"
        else:
            self._cancel_crash_report()
        _say(note)

    def _task(self, status: str) -> dict[str, Any]:
        times = {"began": self._began, "at": time.time()}
        return {"kind": "task", "name": self._name, "status": status} | times

    def _send_end(self, task: dict[str, Any], code: int | None) -> str | None:
        from ambient_awareness.actors.storage.spool_folders import waiting

        store, ended = folders.find_store(self._store), task["at"]
        with suppress(Exception):  # The task is reported all the same.
            runs = _test_runs(self._name, self._command, self._began, ended, code)
            if code is not None and any(run["scope"] == "some" for run in runs):
                task["detail"] = ", ".join(filter(None, [task["detail"], "a subset was run"]))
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
    name: str, command: tuple[str, ...], began: float, ended: float, code: int | None
) -> list[dict[str, Any]]:
    """The results that the command wrote, each followed by what only its own run can tell.

    `code` is `None` for a command that was stopped or killed.
    """
    from ambient_awareness.coding.test_runs import runners
    from ambient_awareness.events.codec import to_fields

    known = runners.invocation(command)
    # Tests that somebody ran during a build, or beside a server, are not this command's.
    if not known and not _OF_TESTS.search(" ".join([name, *map(os.path.basename, command)])):
        return []
    from ambient_awareness.actors.sources.tests.results import Results

    here, top = os.path.realpath("."), folders.project_of()
    found = [run for run in Results(top).new() if began <= (run.ended or 0) <= ended]
    suites = {(run.folder, run.runner) for run in found}
    picks = known.scope if known else runners.script_scope(command)
    is_script = bool(picks and code and not known and not suites)
    if is_script or (known and not suites):
        suites.add(
            (runners.suite_folder(here, top)[len(top) + 1 :], known.runner if known else "script")
        )
    runs = [to_fields(run) | {"is_news": False} for run in found]
    for folder, runner in sorted(suites):
        inside = os.path.relpath(here, os.path.join(top, folder))
        scope = runners.scope_from(inside, runner, picks or "unknown")
        if code is None:
            scope = "some" if found else "unknown"
        elif scope == "all" and code not in (0, 1):  # It may have stopped early.
            scope = "unknown"
        # One exit code cannot say which of several suites failed, unless their results do.
        is_blamed = code and (len(suites) == 1 or not any(e.failed or e.failing for e in found))
        runs.append(
            {"kind": "tests_ran", "workspace": top, "folder": folder, "runner": runner}
            | {"began": began, "ended": ended, "scope": scope, "task": name}
            | runners.selections_of(inside, command)
            | {"succeeded": code == 0 if code == 0 or is_blamed else None, "is_script": is_script}
            | {"could_not_start": not found and runners.could_not_start(runner, code)}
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
