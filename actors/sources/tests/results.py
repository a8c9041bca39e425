"""The test runs whose files are new in a workspace since the last look."""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from posixpath import dirname, join

from ambient_awareness.actors.sources.tests import pytest_cache
from ambient_awareness.actors.sources.tests.junit import Report, read_report
from ambient_awareness.actors.sources.tests.names import last_part
from ambient_awareness.actors.sources.tests.places import Cache, Places, Reports
from ambient_awareness.actors.sources.tests.reports import run_of
from ambient_awareness.actors.sources.worktree.errors import Unreadable
from ambient_awareness.actors.sources.worktree.layout import discover
from ambient_awareness.actors.sources.worktree.lookup import index_lookup
from ambient_awareness.events import TestsRan

_OLDEST = 7 * 86_400
_SAMPLED = 8
_MOST_AWAITED = 3000
_BY_CLASS = ("maven", "maven failsafe", "gradle")

Stamp = tuple[float, int] | None  # When a file was written, and its size.
SuiteKey = tuple[str, str]  # A folder and a runner.


class Results:
    """`known` are the ends of runs that were read before a restart, and need not be again.

    An event cannot name every pass, so it names first those that were `failing`, or failed since.
    """

    def __init__(
        self, top: str, known: Collection[float] = (), failing: Iterable[str] = ()
    ) -> None:
        self._top, self._places, self._known = top, Places(top), known
        self._seen: dict[Cache | Reports, list[Stamp]] = {}
        self._reports: dict[str, tuple[Stamp, SuiteKey, Report | None]] = {}
        self._awaited = dict.fromkeys(map(last_part, failing))

    def new(self, thorough: bool = True) -> list[TestsRan]:
        """Oldest first. Unless `thorough`, a few files stand for a large folder of reports."""
        places = self._places.find()
        seen = {place: list(map(self._stamp, _telling_files(place))) for place in places}
        changed = {place for place in places if seen[place] != self._seen.get(place)}
        runs = [
            pytest_cache.read_cache(self._top, *place)
            for place in places
            if isinstance(place, Cache) and place in changed and any(map(_is_recent, seen[place]))
        ]
        stirred: set[SuiteKey] = set()
        for group in _groups(places):
            if (thorough or not changed.isdisjoint(group)) and not self._is_known(group):
                stirred.update(key for place in group for key in self._read(place))
        if seen.keys() != self._seen.keys():
            there = {
                join(p.path, name) for p in places if isinstance(p, Reports) for name in p.names
            }
            self._reports = {path: each for path, each in self._reports.items() if path in there}
        self._seen = seen
        runs += map(self._run, sorted(stirred))
        return sorted(filter(None, runs), key=lambda run: run.ended or 0)

    def _run(self, key: SuiteKey) -> TestsRan:
        reports = {p: r for p, (_, suite, r) in self._reports.items() if r and suite == key}
        run = run_of(self._top, *key, reports, key[1] in _BY_CLASS, self._awaited)
        awaited = [*self._awaited, *map(last_part, run.failing)]
        self._awaited = dict.fromkeys(awaited[-_MOST_AWAITED:])
        return run

    def _stamp(self, path: str) -> Stamp:
        try:
            info = os.stat(f"{self._top}/{path}")
        except OSError:
            return None
        return info.st_mtime, info.st_size

    def _is_known(self, group: list[Reports]) -> bool:
        if not self._known:
            return False
        stamps = (self._stamp(join(place.path, name)) for place in group for name in place.names)
        return max((stamp[0] for stamp in stamps if stamp), default=0) in self._known

    def _read(self, place: Reports) -> Iterator[SuiteKey]:
        """Yields the suites that have a new report."""
        found = []
        for path in (join(place.path, name) for name in place.names):
            stamp = self._stamp(path)
            before, key, _ = self._reports.get(path, (None, ("", ""), None))
            if before == stamp:
                continue
            self._reports[path] = stamp, key, None
            is_expected = bool(key[1]) or os.path.basename(path).startswith(("junit", "TEST-"))
            whole = join(self._top, path)
            if _is_recent(stamp) and (report := read_report(whole, is_expected, self._awaited)):
                if report.is_unreadable:
                    report.runner = report.runner or key[1]
                found.append((path, stamp, report))
        paths = {path for path, _, _ in found}
        if (tracked := _tracked(self._top, paths)) is None:
            tracked = set() if place.runner else paths  # A build's own folder is seldom tracked.
        for path, stamp, report in found:
            if path not in tracked:
                # The modules of one build are one suite.
                folder = "" if place.runner in _BY_CLASS else place.project
                key = folder, place.runner or report.runner or "junit"
                self._reports[path] = stamp, key, report
                yield key


def _is_recent(stamp: Stamp) -> bool:
    """One dated in the future would hide every later run."""
    return stamp is not None and -60 <= time.time() - stamp[0] <= _OLDEST


def _groups(places: list[Cache | Reports]) -> Iterable[list[Reports]]:
    """Folders of reports that are read together."""
    groups: dict[object, list[Reports]] = {}
    for place in places:
        if isinstance(place, Reports):
            key = place.runner if place.runner in _BY_CLASS else place
            groups.setdefault(key, []).append(place)
    return groups.values()


def _telling_files(place: Cache | Reports) -> list[str]:
    if isinstance(place, Cache):
        return [join(place.path, name) for name in pytest_cache.FILES]
    files = [join(place.path, name) for name in place.names[:_SAMPLED]]
    # Maven writes over its reports, but makes and removes a folder beside theirs as it runs.
    return [*files, place.path, dirname(place.path)] if len(place.names) > _SAMPLED else files


def _tracked(top: str, paths: set[str]) -> set[str] | None:
    """A report that git tracks is a fixture, or somebody else's run. `None` is unknown."""
    if not paths:
        return set()
    try:
        if (layout := discover(os.fsencode(top))) is None:
            return set()
    except (OSError, Unreadable):
        return None
    if (index := index_lookup(layout)) is None:
        return None
    inside = Path(os.path.relpath(os.path.realpath(top), os.fsdecode(layout.root)))
    return {p for p in paths if index.entry(os.fsencode((inside / p).as_posix()))}
