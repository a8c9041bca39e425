"""The test runs that a command's result shows. Of its output, only the names of tests are kept."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from ambient_awareness.actors.sources.tests.names import bounded
from ambient_awareness.coding.test_runs.outputs import javascript, jvm, native, python
from ambient_awareness.coding.test_runs.outputs.result import Result
from ambient_awareness.coding.test_runs.runners import could_not_start, invocation, script_scope
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.terminal import without_sequences
from ambient_awareness.events.workspace import Scope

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
_NO_START = re.compile(
    r"ImportError while loading conftest|ERROR: (usage|file or directory not found)"
    r"|error: could not compile|\[ERROR\] COMPILATION ERROR|> Task \S*compile\w* FAILED"
    r"|.*: (command not found|No module named \w+)$|● Validation Error|.*⎯ Startup Error"
)
# What shows that a command failed, where a pipe has hidden its exit code.
_COMMAND_FAILED = re.compile(
    r"g?make(\[\d+\])?: \*\*\* |npm (ERR!|error) |.?ELIFECYCLE|error Command failed|error: Recipe"
    r"|FAIL Required test coverage|Jest: .*threshold|ERROR: Coverage |  evaluation failed"
    r"|(\[INFO\] )?BUILD FAIL|error: could not compile"
)
_DURATION = re.compile(
    r"(?:\bin|^Time:|Duration|Total time:|passing \(|^ok\s+\S+\s|Summary \[) *"
    r"(?:(\d{1,4})m )?(\d{1,9}(?:\.\d+)?) ?(m?s)\b|duration_ms (\d{1,9})"
)

Shown = Literal["all", "end", "some"]  # How much of what a command printed is in the output.


def runs_in(
    argv: Sequence[str],
    output: str,
    exit_code: int | None,
    environ: Mapping[str, str] | None = None,
    *,
    shown: Shown = "all",
    others: Sequence[Sequence[str]] = (),
) -> list[dict[str, Any]]:
    """Fields of `TestsRan` for one simple command, from the end of what its command line printed.

    `exit_code` is `None` unless it is surely this command's. Before it in the line, `others` ran
    the same runner. A test command that shows no result is a run too, as it ends the one before.
    """
    known = invocation(argv, environ)
    if not (scope := known.scope if known else script_scope(argv)):
        return []
    runner = known.runner if known and known.runner in _READERS else ""
    lines = _lines(output)
    if shown == "all" and len(lines) == _MOST_LINES:
        shown = "end"
    replaces = scope == "all" or all(each == argv for each in others)
    if runner:
        results = _of_runner(runner, lines, len(others), replaces)
    else:
        results = _of_script(lines, len(others) + 1 if replaces else 0)
        if scope == "unknown" and len(results) == 1 and _echoes_a_full_run(argv, lines, environ):
            scope = "all"
    if exit_code is None and any(map(_COMMAND_FAILED.match, lines)):
        exit_code = 1
    if all((each.passed, each.failed) == (0, 0) for each in results) and exit_code == 4:
        results = []  # pytest prints a summary even for a file that it cannot find.
    if not results:
        return _without_result(argv, runner, scope, exit_code, lines)
    if exit_code and len(results) > 1 and not all(each.succeeded for each in results):
        exit_code = None  # The failure of one is why.
    for each in results:
        # Only a runner's own summary of the whole run makes the rest of the output needless.
        is_in_parts = each.runner in _IN_PARTS or not runner
        # Those that run in parts still say at their end whether one has failed.
        has_verdict = not each.is_cut and (shown != "some" or not is_in_parts)
        each.is_cut |= is_in_parts and shown != "all"
        if each.succeeded and not has_verdict:
            each.succeeded = each.failed = None
        if each.runner == "cargo" and each.is_cut and each.passed == 0 and each.succeeded:
            # An empty part, such as the doc-tests, is reached only once those before it pass.
            each.passed = each.failed = None
            each.succeeded = None if scope == "some" else True
        if exit_code and each.failed == 0 and each.passed and runner in ("go", "cargo"):
            each.passed = each.failed = None  # One that crashed has no count.
    return [_fields(each, scope, exit_code) for each in results]


def seconds_in(output: str) -> float | None:
    """How long runners say that they took, added up."""
    found = [each for line in _lines(output) if (each := _DURATION.search(line))]
    seconds = (
        60 * int(each[1] or 0) + float(each[2] or each[4]) / (1 if each[3] == "s" else 1000)
        for each in found
    )
    return min(sum(seconds), 1e9) if found else None


def _bounded(line: str) -> str:
    """Masked before it is cut, as half a credential is no longer known for one."""
    return line if len(line) <= _LONGEST_LINE else safe_text(line, _LONGEST_LINE)


def _lines(output: str) -> list[str]:
    """As a terminal would leave them, without the empty ones."""
    lines = [line for each in without_sequences(output).split("\n") if (line := each.rstrip())]
    return [_bounded(line.rpartition("\r")[2]) for line in lines[-_MOST_LINES:]]


def _of_runner(runner: str, lines: Sequence[str], others: int, replaces: bool) -> list[Result]:
    """`replaces` says that this command runs all that the `others` did."""
    results = [e for e in _READERS[runner](lines) if e.succeeded is not None or e.failing]
    if runner == "maven" or not results:
        return results
    if len(results) == others + 1 and replaces:
        return results[-1:]
    # Nothing says which of them is this command's.
    is_known = len(results) > others or not all(each.succeeded for each in results)
    whole = _summed(results)
    whole.is_partial = True
    return [whole] if is_known else []


def _without_result(
    argv: Sequence[str], runner: str, scope: Scope, exit_code: int | None, lines: Sequence[str]
) -> list[dict[str, Any]]:
    if not runner and (exit_code == 0 or not re.search(r"test|[tn]ox", " ".join(argv))):
        return []  # It may have had no tests to run, as `make check`.
    run: dict[str, Any] = {"runner": runner or "script", "scope": scope, "is_script": not runner}
    if exit_code != 0 and (could_not_start(runner, exit_code) or any(map(_NO_START.match, lines))):
        return [run | {"succeeded": False, "could_not_start": True}]
    is_stopped = exit_code is None or not 0 <= exit_code < 124  # By `timeout` or a signal.
    return [run | {"succeeded": None if is_stopped else exit_code == 0}]


def _echoes_a_full_run(
    argv: Sequence[str], lines: Sequence[str], environ: Mapping[str, str] | None
) -> bool:
    """make and npm print each command that they run. Options may send them to another folder."""
    if re.search(r" -|=", " ".join(argv)) or any("Entering directory" in each for each in lines):
        return False
    echoed = (invocation(line.lstrip(">$ ").split(), environ) for line in lines[:20])
    return [each.scope for each in echoed if each and each.runner in _READERS] == ["all"]


def _of_script(lines: Sequence[str], times: int) -> list[Result]:
    """One for each runner whose summary is there. Of a script run several `times`, the last."""
    by_runner: dict[str, list[Result]] = {}
    for read in _READERS.values():
        for result in read(lines):
            if result.succeeded is not None:
                by_runner.setdefault(result.runner, []).append(result)
    return [each[-1] if len(each) == times else _summed(each) for each in by_runner.values()]


def _summed(results: Sequence[Result]) -> Result:
    def total(numbers: Iterable[int | None]) -> int | None:
        known = [number for number in numbers if number is not None]
        return sum(known) if known else None

    return Result(
        results[0].runner,
        passed=total(each.passed for each in results),
        failed=total(each.failed for each in results),
        skipped=sum(each.skipped for each in results),
        failing=[name for each in results for name in each.failing],
        passing=[name for each in results for name in each.passing],
        succeeded=all(each.succeeded for each in results),
        is_interrupted=any(each.is_interrupted for each in results),
        is_filtered=any(each.is_filtered for each in results),
        is_cut=any(each.is_cut for each in results),
    )


def _fields(result: Result, scope: Scope, exit_code: int | None) -> dict[str, Any]:
    passed, failed, succeeded = result.passed, result.failed, result.succeeded
    failing = [] if failed == 0 or (exit_code == 0 and succeeded is None) else result.failing
    if exit_code is not None:
        succeeded = exit_code == 0 and succeeded is not False
    elif failing:
        succeeded = False
    if passed == failed == 0:  # That no test ran is neither a pass nor a failure, and clears none.
        failed = succeeded = None
    if result.is_interrupted:
        scope, succeeded = "some", False if failed else None
    elif result.is_filtered:
        scope = "some"
    elif scope == "all" and (result.is_partial or (failed is None and not succeeded)):
        scope = "unknown"  # Or it would clear the failures of tests that it may not have reached.
    names = set(failing)
    return {
        "runner": result.runner,
        "scope": scope,
        "succeeded": succeeded,
        "passed": passed,
        "failed": failed,
        "skipped": result.skipped or None,
        "is_cut": result.is_cut,
        "failing": bounded(failing),
        "passing": bounded(name for name in result.passing if name not in names),
    }
