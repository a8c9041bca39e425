"""Maven and Gradle."""

import re
from collections.abc import Iterator, Sequence

from ambient_awareness.coding.test_runs.outputs.result import Result, counts

_TOTAL = re.compile(
    r"Tests run: (\d{1,9}), Failures: (\d{1,9}), Errors: (\d{1,9}), Skipped: (\d{1,9})"
    r"(?:, Flakes: \d+)?"
)
_FAILURE = re.compile(r"(\S.*?) +(?:-- )?Time elapsed: [\d.,]+ s(?:ec)? +<<< (?:FAILURE|ERROR)!")


def maven(lines: Sequence[str]) -> Iterator[Result]:
    """Each module has a total. Failsafe's tests are a suite of their own."""
    unit, integration = Result("maven"), Result("maven failsafe")
    result, has_none = unit, False
    for marked in lines:
        line = re.sub(r"^\[(INFO|WARNING|ERROR)\] +", "", marked)
        if found := re.match(r"--- (?:maven-)?(surefire|failsafe)\b", line):
            result = unit if found[1] == "surefire" else integration
        elif found := _TOTAL.fullmatch(line):
            ran, failures, errors, skipped = map(int, found.groups())
            result.add(max(0, ran - failures - errors - skipped), failures + errors, skipped)
        elif (found := _FAILURE.fullmatch(line)) and not line.startswith("Tests run:"):
            result.failing.append(_maven_name(found[1]))
        elif line in ("No tests to run.", "Tests are skipped."):
            has_none = True
    if has_none and unit.succeeded is None:
        unit.end(0, 0)
    yield from (unit, integration)


def _maven_name(text: str) -> str:
    """From `shop.TaxTest.gross(int)[1]`, or Surefire 2's `gross(shop.TaxTest)`."""
    if found := re.fullmatch(r"([^.(]+)\(([\w.$]+)\)", text):
        return f"{found[2]}#{found[1]}"
    if found := re.fullmatch(r"((?:\w+\.)*?[A-Z][\w$]*)\.(.+)", text):
        return f"{found[1]}#{found[2]}"
    return text


_TEST_TASK = re.compile(r"> Task \S*:(?:test|\w+(?<!compile)Test)(?: ([A-Z-]+))?")


def gradle(lines: Sequence[str]) -> Iterator[Result]:
    """It counts only when a test fails. A class shown without its package is left to the report."""
    result, outcomes = Result("gradle"), set()
    for line in lines:
        if found := re.fullmatch(r"([\w$]+(?:\.[\w$]+)+) > ([^>]+) FAILED", line):
            result.failing.append(f"{found[1]}::{found[2]}")
        elif re.fullmatch(r"\d+ tests? completed, \d+ failed(, \d+ skipped)?", line):
            told = counts(line)
            ran, failed, skipped = told.get("tests", 1), told["failed"], told["skipped"]
            result.add(max(0, ran - failed - skipped), failed, skipped)
        elif line.startswith("> There were failing tests"):
            result.succeeded = False
        elif found := _TEST_TASK.fullmatch(line):
            outcomes.add(found[1])
        elif line.startswith("BUILD SUCCESSFUL") and outcomes and result.succeeded is None:
            result.end(None if None in outcomes else 0, 0)  # Else up to date, or with no source.
    yield result
