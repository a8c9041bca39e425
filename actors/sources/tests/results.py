"""The test runs whose files are new in a workspace since the last look."""

import os
import time
from collections.abc import Iterable, Iterator
from posixpath import dirname, join

from ambient_awareness.actors.sources.tests import pytest_cache
from ambient_awareness.actors.sources.tests.junit import Report, read_report
from ambient_awareness.actors.sources.tests.places import Cache, Places, Reports
from ambient_awareness.actors.sources.tests.reports import run_of
from ambient_awareness.events import TestsRan

_OLDEST = 7 * 86_400
_SAMPLED = 8
_BY_CLASS = ("maven", "maven failsafe", "gradle")

Stamp = tuple[float, int] | None
SuiteKey = tuple[str, str]  # A folder and a runner.


class Results:
    """Files written before `since`, by default a week ago, are not read."""

    def __init__(self, top: str, since: float | None = None) -> None:
        self._top, self._places = top, Places(top)
        self._since = time.time() - _OLDEST if since is None else since
        self._seen: dict[Cache | Reports, list[Stamp]] = {}
        self._reports: dict[str, tuple[Stamp, SuiteKey, Report | None]] = {}

    def new(self, thorough: bool = True) -> list[TestsRan]:
        """Oldest first. Unless `thorough`, a few files stand for a large folder of reports."""
        runs, seen, stirred = [], {}, set[SuiteKey]()
        places = self._places.find()
        for place in places:
            stamps = seen[place] = list(map(self._stamp, _telling_files(place)))
            is_changed = stamps != self._seen.get(place)
            if isinstance(place, Reports):
                if is_changed or thorough:
                    stirred.update(self._read(place))
            elif is_changed and any(map(self._is_recent, stamps)):
                runs.append(pytest_cache.read_cache(self._top, *place))
        if seen.keys() != self._seen.keys():
            there = {
                join(p.path, name) for p in places if isinstance(p, Reports) for name in p.names
            }
            self._reports = {path: each for path, each in self._reports.items() if path in there}
        self._seen = seen
        for key in sorted(stirred):
            reports = {p: r for p, (_, suite, r) in self._reports.items() if r and suite == key}
            runs.append(run_of(self._top, *key, reports, by_class=key[1] in _BY_CLASS))
        return _in_order(filter(None, runs))

    def _stamp(self, path: str) -> Stamp:
        try:
            info = os.stat(f"{self._top}/{path}")
        except OSError:
            return None
        return info.st_mtime, info.st_size

    def _is_recent(self, stamp: Stamp) -> bool:
        """One dated in the future would hide every later run."""
        return stamp is not None and self._since <= stamp[0] <= time.time() + 60

    def _read(self, place: Reports) -> Iterator[SuiteKey]:
        """Yields the suites that have a new report."""
        found = []
        for path in (join(place.path, name) for name in place.names):
            stamp = self._stamp(path)
            if path in self._reports and self._reports[path][0] == stamp:
                continue
            self._reports[path] = stamp, ("", ""), None
            if self._is_recent(stamp) and (report := read_report(join(self._top, path))):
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


def _telling_files(place: Cache | Reports) -> list[str]:
    if isinstance(place, Cache):
        return [join(place.path, name) for name in pytest_cache.FILES]
    files = [join(place.path, name) for name in place.names[:_SAMPLED]]
    # Maven writes over its reports, but makes and removes a folder beside theirs as it runs.
    return [*files, place.path, dirname(place.path)] if len(place.names) > _SAMPLED else files


def _in_order(runs: Iterable[TestsRan]) -> list[TestsRan]:
    return sorted(runs, key=lambda run: run.ended or 0)


def _tracked(top: str, paths: set[str]) -> set[str] | None:
    """A report that git tracks is a fixture, or somebody else's run. `None` is unknown."""
    if not paths:
        return set()
    from ambient_awareness.actors.sources.worktree.errors import NeedsGit, Unreadable
    from ambient_awareness.actors.sources.worktree.layout import discover
    from ambient_awareness.actors.sources.worktree.lookup import IndexLookup
    from ambient_awareness.actors.sources.worktree.safe_open import read_optional

    try:
        if (layout := discover(os.fsencode(top))) is None:
            return set()
        config = read_optional(os.path.join(layout.common_dir, b"config"))
        index = IndexLookup(layout.git_dir, 32 if b"objectformat = sha256" in config else 20)
    except (OSError, NeedsGit, Unreadable):
        return None
    inside = os.path.relpath(os.path.realpath(os.fsencode(top)), layout.root)
    return {p for p in paths if index.entry(os.path.normpath(join(inside, os.fsencode(p))))}
