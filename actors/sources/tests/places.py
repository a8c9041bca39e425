"""Where a workspace's test results may be. A look costs a `stat` for each folder near the top."""

import os
import re
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from posixpath import join, normpath
from typing import NamedTuple

from ambient_awareness.actors.sources.project.disk import read_text

_MAX_DEPTH = 3
_MAX_FOLDERS = 150
_MAX_ENTRIES = 5000
_PYTEST_CONFIGS = frozenset(
    {"pyproject.toml", "setup.cfg", "tox.ini"}
    | {f"{dot}pytest.{ending}" for dot in ("", ".") for ending in ("ini", "toml")}
)
_MANIFESTS = _PYTEST_CONFIGS | {
    *("setup.py", "package.json", "go.mod", "Cargo.toml", "composer.json", "Gemfile"),
    *("pom.xml", "build.gradle", "build.gradle.kts"),
}
_NO_PROJECTS = re.compile(
    r"\..*|__pycache__|node_modules|venv|env|vendor|third_party|target|build|dist|docs?"
    r"|(__)?fixtures(__)?|test_?data"
)
_ANY_REPORT = re.compile(r".*\.xml")
_NAMED_REPORT = re.compile(r"(?i).*(junit|xunit|test|report|result).*\.xml")
_CLASS_REPORT = re.compile(r"TEST-.*\.xml")
# A project's folders of reports, their files, and the runner where the place tells it.
_USUAL = {
    **dict.fromkeys(("", "build", "coverage", "out", "target"), (_NAMED_REPORT, "")),
    **dict.fromkeys(("reports", "reports/junit", "build/reports", "junit"), (_ANY_REPORT, "")),
    **dict.fromkeys(("test-results", "test-results/*", "test-reports"), (_ANY_REPORT, "")),
    "target/surefire-reports": (_CLASS_REPORT, "maven"),
    "target/failsafe-reports": (_CLASS_REPORT, "maven failsafe"),
    "build/test-results/*": (_CLASS_REPORT, "gradle"),
    "target/nextest/*": (_ANY_REPORT, "nextest"),
}
_CACHE_DIR = re.compile(r"""^[ \t]*cache_dir[ \t]*[=:][ \t]*["']?([^"'\r\n]+)""", re.MULTILINE)


class Cache(NamedTuple):
    """Paths start at the workspace, here and below."""

    project: str
    path: str


class Reports(NamedTuple):
    project: str
    path: str
    names: tuple[str, ...]
    runner: str


class _Listing(NamedTuple):
    folders: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # Only manifests and XML.


class Places:
    def __init__(self, top: str) -> None:
        self._top = top
        self._found: list[Cache | Reports] = []
        # What `_found` was made from, each with its time then; -1 where that proves nothing.
        self._read: dict[str, int | None] = {top: -1}
        self._listings: dict[str, _Listing] = {}

    def find(self) -> list[Cache | Reports]:
        written = [path for path, was in self._read.items() if _written(path) != was]
        if not all(map(self._lists_the_same, written)):
            self._read, self._listings = {}, {}
            self._found = [place for project in self._projects() for place in self._in(project)]
        return self._found

    def _lists_the_same(self, path: str) -> bool:
        """Saving a file by a rename changes its folder's time, and nothing that matters here."""
        self._note(path)
        return path in self._listings and _listing(path) == self._listings[path]

    def _projects(self) -> Iterator[str]:
        queue = [""]
        for folder in queue:
            listing = self._list(folder)
            is_project = not folder or not _MANIFESTS.isdisjoint(listing.files)
            if is_project or ".pytest_cache" in listing.folders:
                yield folder
            depth = len(folder.split("/")) if folder else 0
            # Projects under a folder of tests are their data.
            if depth < _MAX_DEPTH and os.path.basename(folder) not in ("test", "tests"):
                inner = [join(folder, n) for n in listing.folders if not _NO_PROJECTS.fullmatch(n)]
                queue += inner[: _MAX_FOLDERS - len(queue)]

    def _in(self, project: str) -> Iterator[Cache | Reports]:
        caches = [*self._match(project, ".pytest_cache")]
        caches += self._match(project, ".tox/*/.pytest_cache")
        for name in _PYTEST_CONFIGS.intersection(self._list(project).files):
            path = join(self._top, project, name)
            self._note(path)
            for setting in _CACHE_DIR.findall(read_text(Path(path)) or "")[:4]:
                cache = normpath(join(project, setting.strip()))
                # One elsewhere may be shared with other projects.
                if not cache.startswith(("/", "../")) and "\0" not in cache:
                    caches.append(cache)
        yield from (Cache(project, path) for path in sorted(set(caches)))
        for pattern, (report, runner) in _USUAL.items():
            for folder in self._match(project, pattern):
                if names := tuple(filter(report.fullmatch, self._list(folder).files)):
                    yield Reports(project, folder, names, runner)

    def _match(self, project: str, pattern: str) -> list[str]:
        found = [project]
        for part in filter(None, pattern.split("/")):
            found = [
                join(folder, name)
                for folder in found
                for name in self._list(folder).folders
                if part in ("*", name)
            ][:20]
        return found

    def _note(self, path: str) -> None:
        written = _written(path)
        # File times are coarse, so what was just written can change and keep its time.
        is_fresh = written is not None and abs(time.time_ns() - written) < 10**8
        self._read[path] = -1 if is_fresh else written

    def _list(self, folder: str) -> _Listing:
        if (path := join(self._top, folder)) not in self._listings:
            self._note(path)
            self._listings[path] = _listing(path)
        return self._listings[path]


def _written(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


def _listing(path: str) -> _Listing:
    folders, files = [], []
    try:
        with os.scandir(path) as entries:
            for entry in islice(entries, _MAX_ENTRIES):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.name)
                elif entry.name in _MANIFESTS or entry.name.endswith(".xml"):
                    files.append(entry.name)
    except OSError:
        return _Listing()
    return _Listing(tuple(sorted(folders)), tuple(sorted(files)))
