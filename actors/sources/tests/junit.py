"""One JUnit XML file: counts, names and times. Messages and output are passed over."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from xml.parsers import expat
from zlib import crc32

from ambient_awareness.actors.sources.tests.names import MAX_LENGTH, last_part
from ambient_awareness.actors.sources.worktree.safe_open import open_regular
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.workspace import MAX_NAMES

MAX_BYTES = 32 << 20
_MAX_DEPTH = 50
_MAX_CASES = 200_000
_LEEWAY = 600  # Seconds that a runner may take between its last test and its report.
_RUNNERS = {
    "pytest": "pytest",
    "pytest tests": "pytest",
    "jest tests": "jest",
    "vitest tests": "vitest",
    "nextest-run": "nextest",
    "Mocha Tests": "mocha",
}

_WORST_LAST = ("passed", "skipped", "not run", "failed")
# A test's `status` or `result`, from CTest and GoogleTest among others.
_STATUSES = {
    **dict.fromkeys(("disabled", "skipped", "suppressed", "ignored", "pending"), "skipped"),
    **dict.fromkeys(("fail", "failed", "failure", "error"), "failed"),
    "notrun": "not run",
}

Case = tuple[str, str]  # Its class and its name.


@dataclass
class Report:
    began: float
    ended: float
    runner: str = ""
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    not_run: int = 0  # Those of `failed` that could not be run.
    digest: int = 0  # Of the tests that ran, in any order.
    passing: list[Case] = field(default_factory=list)
    failing: list[Case] = field(default_factory=list)
    is_unreadable: bool = False  # Broken, half written or too large. Then it has no tests.


class _OtherXml(Exception):
    pass


def read_report(path: str, is_expected: bool, awaited: Collection[str] = ()) -> Report | None:
    """`None` for another kind of file. One that breaks off early counts if it `is_expected`.

    Of the tests that passed, it names first those whose `last_part` is `awaited`.
    """
    reader = None
    try:
        with open_regular(os.fsencode(path), follow=False) as file:
            info = os.fstat(file.fileno())
            reader, parser = _Reader(info.st_mtime), expat.ParserCreate()
            parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
            parser.EntityDeclHandler = _refuse
            for _ in range((info.st_size >> 18) + 1):
                parser.Parse(file.read(1 << 18))
                if info.st_size > MAX_BYTES:
                    raise ValueError("too large")
            parser.Parse(b"", True)
    except _OtherXml:
        return None
    except (OSError, ValueError, LookupError, expat.ExpatError):
        return reader.broken_off() if reader and (is_expected or reader.is_junit) else None
    return reader.finished(awaited)


def _refuse(*declaration: object) -> None:
    raise ValueError("no report declares entities")


class _Reader:
    def __init__(self, written: float) -> None:
        self._report = Report(began=written, ended=written)
        self.is_junit = False
        self._depth = 0
        self._case: Case | None = None
        self._outcome = ""
        self._cases: dict[tuple[Case, int], str] = {}
        self._claims_failure = self._has_flakes = False
        self._ends: list[float] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > _MAX_DEPTH or len(self._cases) >= _MAX_CASES:
            raise ValueError("nested too deeply, or too long")
        if tag in ("testsuites", "testsuite"):
            report, self.is_junit = self._report, True
            report.runner = report.runner or _RUNNERS.get(attributes.get("name", ""), "")
            self._note_times(attributes, is_suite=tag == "testsuite")
            self._claims_failure |= any(
                attributes.get(each, "").strip("0. ").isdecimal() for each in ("failures", "errors")
            )
        elif self._depth == 1:
            raise _OtherXml
        elif tag == "testcase":
            group, name = (
                safe_text(attributes.get(each, ""), MAX_LENGTH) for each in ("classname", "name")
            )
            said = (_STATUSES.get(attributes.get(e, "").lower()) for e in ("result", "status"))
            self._case, self._outcome = (group, name), next(filter(None, said), "passed")
        elif tag in ("failure", "error"):
            self._outcome, self._claims_failure = "failed", True
        elif tag == "skipped" and self._outcome != "failed":
            # CTest marks both a test that asked to be skipped and one that it could not start.
            if self._outcome != "not run" or attributes.get("message", "").startswith("SKIP_"):
                self._outcome = "skipped"
        elif tag in ("flakyFailure", "flakyError"):
            self._has_flakes = True
        elif tag == "property" and attributes.get("name") == "go.version":
            self._report.runner = "go"

    def end(self, tag: str) -> None:
        self._depth -= 1
        if tag != "testcase" or self._case is None:
            return
        # pytest's names are unique, so it lists a test again only for another try or phase.
        key = self._case, 0 if self._report.runner == "pytest" else len(self._cases)
        outcomes = self._cases.get(key, "passed"), self._outcome
        self._cases[key], self._case = max(outcomes, key=_WORST_LAST.index), None

    def broken_off(self) -> Report:
        written = self._report.ended
        return Report(written, written, self._report.runner, is_unreadable=True)

    def finished(self, awaited: Collection[str]) -> Report:
        report = self._report
        passing, skipped, not_run, failing = (
            [case for (case, _), outcome in self._cases.items() if outcome == each]
            for each in _WORST_LAST
        )
        failing += not_run
        passing.sort(key=lambda case: last_part(case[1]) not in awaited)
        report.passed, report.skipped, report.not_run = len(passing), len(skipped), len(not_run)
        # A suite can fail outside any of its tests.
        report.failed = len(failing) or int(self._claims_failure and not self._has_flakes)
        report.passing, report.failing = passing[:MAX_NAMES], failing[:MAX_NAMES]
        report.digest = sum(crc32(ascii(case).encode()) for case in passing + failing)
        if self._ends and report.ended - max(self._ends) > _LEEWAY:  # Copied here later.
            report.ended = max(self._ends)
        return report

    def _note_times(self, attributes: dict[str, str], is_suite: bool) -> None:
        report, took = self._report, 0.0
        with suppress(ValueError):
            took = float(attributes.get("time", "").replace(",", ""))  # Surefire: 1,024.6
        took = took if 0 <= took < 86_400 else 0.0
        began = _start(attributes.get("timestamp", ""), took, report.ended)
        if began is not None:
            if is_suite:  # Some runners stamp a suite as they write it down.
                began = min(began, report.ended - took)
            self._ends.append(began + took)
            report.began = min(report.began, began)
        elif is_suite:  # The time of them all may be a sum of suites that ran side by side.
            report.began = min(report.began, max(0, report.ended - took))


def _start(stamp: str, took: float, written: float) -> float | None:
    """With no zone it is UTC from some runners and local from others, so it has to fit the file."""
    try:
        moment = datetime.fromisoformat(stamp)
        if moment.tzinfo:
            return moment.timestamp() if 1e9 < moment.timestamp() <= written + 1 else None
        starts = (moment.replace(tzinfo=UTC).timestamp(), moment.timestamp())
    except (ValueError, OverflowError, OSError):
        return None
    return max((s for s in starts if -1 <= written - s <= took + _LEEWAY), default=None)
