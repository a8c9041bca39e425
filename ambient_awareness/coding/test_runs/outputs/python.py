"""pytest and unittest."""

import re
from collections.abc import Iterator, Sequence

from ambient_awareness.coding.test_runs.outputs.result import Result, counts

_SUMMARY = re.compile(
    r"(?:=+ )?(no tests ran|\d+ [a-z ]+(?:, \d+ [a-z ]+)*)"
    r" in [\d.]+(?:s| seconds)(?: \(.*\))?(?: =+)?"
)
_OUTCOMES = {"passed", "failed", "error", "errors", "skipped", "deselected", "xfailed", "xpassed"}
_OUTCOME_FIRST = re.compile(
    r"(?:\[gw\d+\] (?:\[[ \d%/]+\] )?)?(PASSED|FAILED|ERROR) ([^\s:]+\.\w+(?:::.+| - .*)?)"
)
_SUBTEST = re.compile(r"SUBFAILED[\[(].*?[\])] ([^\s:]+\.\w+::.+)")
_OUTCOME_LAST = re.compile(r"([^\s:]+::.+) (PASSED|FAILED|ERROR)(?: +\[[ \d%/]+\])?")


def pytest(lines: Sequence[str]) -> Iterator[Result]:
    result, in_subtests = Result("pytest"), list[str]()
    for line in lines:
        if found := _SUBTEST.fullmatch(line):
            in_subtests.append(_without_message(found[1]))
        elif found := _OUTCOME_FIRST.fullmatch(line):
            result.name(_without_message(found[2]), has_passed=found[1] == "PASSED")
        elif found := _OUTCOME_LAST.fullmatch(line):
            test = _without_message(found[1]).partition(" <- ")[0]
            result.name(test, has_passed=found[2] == "PASSED")
        elif line.startswith("=") and "short test summary info" in line:
            result.failing.clear()  # What looked like a failure above may be a test's own output.
            in_subtests.clear()
        elif line.startswith(("!!!", "(to show a full traceback on KeyboardInterrupt")):
            result.is_partial = True
            result.is_interrupted |= "KeyboardInterrupt" in line or "Exit" in line
        elif found := _SUMMARY.fullmatch(line):
            told = counts(found[1])
            if told and _OUTCOMES.isdisjoint(told):
                continue
            result.is_filtered = "deselected" in told
            failed = told["failed"] + told["error"] + told["errors"]
            # unittest's test counts as passed, though its subtests failed.
            passed = max(0, told["passed"] - len({*in_subtests} - {*result.failing}))
            result.failing += in_subtests
            if failed == len(result.failing):  # A test counts for each phase or subtest that fails.
                failed = len(set(result.failing))
            yield result.end(passed, failed, told["skipped"] + told["xfailed"])
            result, in_subtests = Result("pytest"), []
    result.failing += in_subtests
    yield result


def _without_message(text: str) -> str:
    """A parameter may have ` - ` in it too."""
    name = text.partition(" - ")[0]
    if "[" not in name or name.endswith("]"):
        return name
    head, bracket, _ = f"{text} - ".partition("] - ")
    return f"{head}]" if bracket and head.count("[") > head.count("]") else name


_TEST = r"(\w+) \(([\w.]+)\)"
_FAILURE = re.compile(rf"(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_TEST}(?: .*)?")
_PROGRESS = re.compile(rf"{_TEST} \.\.\. (ok|FAIL|ERROR)")
_RAN = re.compile(r"Ran (\d{1,9}) tests? in [\d.]+s")
_VERDICT = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \(([a-z =,\d]+)\))?")


def unittest(lines: Sequence[str]) -> Iterator[Result]:
    result, ran, reports = Result("unittest"), None, 0
    for line in lines:
        if found := _FAILURE.fullmatch(line):
            result.failing.append(_dotted(found[1], found[2]))
            reports += 1
        elif found := _PROGRESS.fullmatch(line):
            result.name(_dotted(found[1], found[2]), has_passed=found[3] == "ok")
        elif found := _RAN.fullmatch(line):
            ran = int(found[1])
        elif ran is not None and (found := _VERDICT.fullmatch(line)):
            told = {k: int(n) for k, n in re.findall(r"\b([a-z][a-z ]*)=(\d{1,9})", found[1] or "")}
            failed = sum(told.get(k, 0) for k in ("failures", "errors", "unexpected successes"))
            if failed == reports:  # Each subtest is counted, but they have one name.
                failed = len(set(result.failing))
            # A fixture that fails is an error, and no test that ran.
            fixtures = {n for n in result.failing if re.search(r"\.(setUp|tearDown)[CM]\w+$", n)}
            others = told.get("skipped", 0) + told.get("expected failures", 0)
            yield result.end(max(0, ran - failed + len(fixtures) - others), failed, others)
            result, ran, reports = Result("unittest"), None, 0
    yield result


def _dotted(test: str, place: str) -> str:
    """Before Python 3.11 the place is only the class."""
    return place if place.endswith(f".{test}") else f"{place}.{test}"
