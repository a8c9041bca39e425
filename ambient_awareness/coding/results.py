"""The test runs that a command's result shows. Of its output, only the names of tests are kept."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ambient_awareness.actors.sources.tests.names import bounded
from ambient_awareness.coding.outputs import javascript, jvm, native, python
from ambient_awareness.coding.outputs.result import Result
from ambient_awareness.coding.runners import invocation, script_scope
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.terminal import without_sequences
from ambient_awareness.events.tests import Scope

_READERS = {
    "pytest": python.pytest,
    "unittest": python.unittest,
    "jest": javascript.jest,
    "vitest": javascript.vitest,
    "mocha": javascript.mocha,
    "node": javascript.node,
    "go": native.go,
    "cargo": native.cargo,
    "nextest": native.nextest,
    "maven": jvm.maven,
    "gradle": jvm.gradle,
}
# They count by package or module, so a part that fails may have no count.
_IN_PARTS = ("go", "cargo", "maven", "gradle")
_MOST_LINES = 4000
_LONGEST_LINE = 400  # This also bounds what any pattern can cost.


def runs_in(
    argv: Sequence[str],
    output: str,
    exit_code: int | None,
    environ: Mapping[str, str] | None = None,
) -> list[dict[str, Any]]:
    """Fields of `TestsRan` for one simple command, from the end of what its command line printed.

    `exit_code` is `None` unless it is surely this command's.
    """
    known = invocation(argv, environ)
    if known and known.runner in _READERS:
        results = _of_runner(known.runner, _lines(output), exit_code)
        if not results:
            return _by_exit_code(argv, known.runner, known.scope, exit_code)
        scope = known.scope
    elif found := known.scope if known else script_scope(argv):
        results, scope = _of_script(_lines(output)), found
        if exit_code:  # Another step of the script may have failed.
            exit_code = None
    else:
        return []
    return [_fields(each, scope, exit_code) for each in results if _has_run_tests(each)]


def _bounded(line: str) -> str:
    """Masked before it is cut, as half a credential is no longer known for one."""
    return line if len(line) <= _LONGEST_LINE else safe_text(line, _LONGEST_LINE)


def _lines(output: str) -> list[str]:
    """As a terminal would leave them, without the empty ones."""
    lines = [line for each in without_sequences(output).split("\n") if (line := each.rstrip())]
    return [_bounded(line.rpartition("\r")[2]) for line in lines[-_MOST_LINES:]]


def _of_runner(runner: str, lines: Sequence[str], exit_code: int | None) -> list[Result]:
    """The other commands of the line may have run it too. An exit code is the last one's."""
    results = [e for e in _READERS[runner](lines) if e.succeeded is not None or e.failing]
    if runner == "maven" or len(results) < 2:
        return results
    last = results[-1]
    return [last] if exit_code is not None or all(each == last for each in results) else []


def _by_exit_code(
    argv: Sequence[str], runner: str, scope: Scope, exit_code: int | None
) -> list[dict[str, Any]]:
    """Most failing codes also stand for a bad option, or a launcher that found no runner."""
    if exit_code == 0:
        return [{"runner": runner, "scope": scope, "succeeded": True}]
    if exit_code == 1 and os.path.basename(argv[0]) == "pytest":
        return [_fields(Result(runner), scope, exit_code)]
    return []


def _of_script(lines: Sequence[str]) -> list[Result]:
    """One for each runner whose summary is there, however often the script ran it."""
    by_runner: dict[str, list[Result]] = {}
    for read in _READERS.values():
        for result in read(lines):
            if result.succeeded is not None:
                by_runner.setdefault(result.runner, []).append(result)
    return [_summed(results) for results in by_runner.values()]


def _summed(results: Sequence[Result]) -> Result:
    def total(numbers: Iterable[int | None]) -> int | None:
        known = [number for number in numbers if number is not None]
        return sum(known) if known else None

    return Result(
        results[0].runner,
        passed=total(each.passed for each in results),
        failed=total(each.failed for each in results),
        failing=[name for each in results for name in each.failing],
        passing=[name for each in results for name in each.passing],
        succeeded=all(each.succeeded for each in results),
        is_interrupted=any(each.is_interrupted for each in results),
    )


def _has_run_tests(result: Result) -> bool:
    return (result.passed, result.failed) != (0, 0)


def _fields(result: Result, scope: Scope, exit_code: int | None) -> dict[str, Any]:
    passed, failed, succeeded = result.passed, result.failed, result.succeeded
    failing = [] if failed == 0 or (exit_code == 0 and succeeded is None) else result.failing
    if exit_code is not None:
        succeeded = exit_code == 0 and succeeded is not False
    elif failing:
        succeeded = False
    if exit_code and failed == 0 and result.runner in _IN_PARTS:
        passed = failed = None
    if result.is_interrupted:
        scope, succeeded = "some", False if failed else None
    elif scope == "all" and (result.is_partial or (failed is None and not succeeded)):
        scope = "unknown"  # Or it would clear the failures of tests that it may not have reached.
    names = set(failing)
    return {
        "runner": result.runner,
        "scope": scope,
        "succeeded": succeeded,
        "passed": passed,
        "failed": failed,
        "failing": bounded(failing),
        "passing": bounded(name for name in result.passing if name not in names),
    }
