"""`go test`, `cargo test` and nextest. The first two have no summary of the whole run."""

import re
from collections.abc import Iterator, Sequence

from ambient_awareness.coding.test_runs.outputs.result import Result, counts

_GO_TEST = re.compile(r" *--- (PASS|FAIL): (\S+) \([\d.]+s\)")
_GO_PACKAGE = re.compile(r"(ok|FAIL)\s+(\S+)\s+([\d.]+s|\(cached\)|\[\w+ failed\])(\s.*)?")


def go(lines: Sequence[str]) -> Iterator[Result]:
    """A test's package is named after it. Without `-v`, passes are not counted."""
    result, tests, is_counted = Result("go"), [], True
    for line in lines:
        if found := _GO_TEST.fullmatch(line):
            tests.append((found[1], found[2]))
        elif line.lstrip().startswith("--- SKIP: "):
            result.skipped += 1
        elif found := _GO_PACKAGE.fullmatch(line):
            for outcome, name in tests:
                result.name(f"{found[2]}::{name}", has_passed=outcome == "PASS")
            if found[1] == "FAIL":
                result.succeeded = False
                if all(outcome == "PASS" for outcome, _ in tests):
                    result.failing.append(found[2])
            elif "[no tests to run]" not in line:
                is_counted &= bool(tests)
                result.succeeded = result.succeeded is not False
            elif result.passed is None:
                result.passed = 0
            tests = []
        elif line.startswith("?") and line.endswith("[no test files]"):
            result.passed = 0
        elif line == "FAIL" and result.succeeded is not None:
            result.succeeded = False
    if any(outcome == "FAIL" for outcome, _ in tests):
        result.succeeded = False
    if result.succeeded is not None:
        result.passed = (len(result.passing) or None) if is_counted else None
        result.failed = len(set(result.failing)) or (0 if result.succeeded else None)
    elif result.passed == 0:
        result.end(0, 0)
    yield result


_CARGO_TEST = re.compile(r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED)")


def cargo(lines: Sequence[str]) -> Iterator[Result]:
    result, passed, failed = Result("cargo"), 0, 0
    has_end = has_error = False
    listed: list[str] | None = None
    for line in lines:
        if found := _CARGO_TEST.fullmatch(line):
            result.name(found[1], has_passed=found[2] == "ok")
        elif line == "failures:":
            listed = []
        elif listed is not None and re.match(r"    \S", line):
            listed.append(line[4:])
        elif line.startswith("test result: "):
            told, has_end = counts(line), True
            passed, failed = passed + told["passed"], failed + told["failed"]
            result.skipped += told["ignored"]
            result.is_filtered |= bool(told["filtered"])
            if len(listed or ()) == told.get("failed"):
                result.failing += listed or ()
            listed = None
        elif re.fullmatch(r"running \d+ tests?", line):
            has_end = False
        elif re.match(r"error: ((doc)?test failed|\d+ targets? failed)", line):
            has_error = True
        else:
            listed = None
    if failed or has_error:
        result.passed, result.failed = (passed or None, failed) if failed else (None, None)
        result.succeeded = False
    elif has_end:
        result.end(passed, 0)
    yield result


_NEXTEST = re.compile(
    r" *(?:TRY \d+ )?(PASS|LEAK|FAIL|TIMEOUT|ABORT|SIG[A-Z]+) \[[ >\d.]+s\] "
    r"(?:\([ \d/]+\) )?(\S+) +(.+)"
)


def nextest(lines: Sequence[str]) -> Iterator[Result]:
    result = Result("nextest")
    for line in lines:
        if found := _NEXTEST.fullmatch(line):
            name = found[3] if found[3].startswith(found[2]) else f"{found[2]}::{found[3]}"
            result.name(name, has_passed=found[1] in ("PASS", "LEAK"))
        elif re.match(r" *Cancell?ing due to (interrupt|signal)", line):
            result.is_interrupted = True
        elif found := re.match(r" *Summary \[[ \d.]+s\] [\d/]+ tests? run: (.+)", line):
            told = counts(found[1])
            result.failing.clear()  # Some passed when tried again. The rest are listed below.
            failed = told["failed"] + told["timed"] + told["exec"]
            result.add(told["passed"], failed, told["skipped"])
    yield result
