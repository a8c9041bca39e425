"""From a suite's JUnit files to its latest run. Maven and Gradle write a file for each class."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from posixpath import dirname, join

from ambient_awareness.actors.sources.tests.junit import Case, Report
from ambient_awareness.actors.sources.tests.names import bounded, last_part
from ambient_awareness.events import TestsRan

# The longest pauses within one run, in seconds: between classes, and between modules.
_CLASS_PAUSE = 2
_MODULE_PAUSE = 60


def run_of(
    top: str,
    folder: str,
    runner: str,
    reports: Mapping[str, Report],
    by_class: bool,
    awaited: Collection[str],
) -> TestsRan:
    """`reports` are by their paths from the workspace."""
    latest = list(_latest(reports, by_class))

    def names(cases: Iterable[Case]) -> tuple[str, ...]:
        return bounded(_name(join(top, folder), runner, *case) for case in cases)

    # The file of a class that was not run stays, so together they are a record of failures.
    has_record = by_class and not any(each.is_unreadable for each in reports.values())
    record = list(reports.values()) if has_record else []
    read = [each for each in latest if not each.is_unreadable]
    wrote = {f"{dirname(path)}/" if by_class else path for path in reports}
    passing = [case for each in latest for case in each.passing]
    passing.sort(key=lambda case: last_part(case[1]) not in awaited)
    failing = names(case for each in latest for case in each.failing)
    return TestsRan(
        workspace=top,
        folder=folder,
        runner=runner,
        evidence="report",
        began=min(each.began for each in latest),
        ended=latest[0].ended,
        passed=sum(each.passed for each in read) if read else None,
        failed=sum(each.failed for each in read) if read else None,
        skipped=sum(each.skipped for each in read) or None,
        not_run=sum(each.not_run for each in read) or None,
        selection=f"{sum(each.digest for each in read):x}" if read else None,
        failing=failing,
        passing=tuple(name for name in names(passing) if name not in failing),
        on_record=names(case for each in record for case in each.failing),
        on_record_count=sum(each.failed for each in record) if has_record else None,
        on_record_since=min((each.ended for each in record), default=None),
        is_unreadable=len(read) < len(latest),
        wrote=bounded(path.removeprefix(folder and f"{folder}/") for path in sorted(wrote))[:50],
    )


def _latest(reports: Mapping[str, Report], by_class: bool) -> Iterator[Report]:
    """The newest, and those that led up to it without a pause."""
    newest_first = sorted(reports.items(), key=lambda each: -each[1].ended)
    began, folders = newest_first[0][1].began, set()
    for path, report in newest_first:
        pause = _CLASS_PAUSE if dirname(path) in folders else _MODULE_PAUSE
        if began - report.ended > (pause if by_class else 0):
            return
        began = min(began, report.began)
        folders.add(dirname(path))
        yield report


def _name(project: str, runner: str, group: str, name: str) -> str:
    """As the runner itself would name it."""
    if runner == "pytest":
        # A file that could not be collected has no class, and its module as its name.
        parts, last = (group.split("."), [name]) if group else (name.split("."), [])
        for end in range(len(parts), 0, -1):
            if os.path.exists(join(project, path := "/".join(parts[:end]) + ".py")):
                return "::".join([path, *parts[end:], *last])
    group, name = group.strip(), name.strip()
    if not group or name.startswith(group):
        return name
    return f"{group}{'#' if runner.startswith('maven') else '::'}{name}"
