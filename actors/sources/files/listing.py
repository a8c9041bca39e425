"""Walking a workspace, up to a cap, under git's ignore rules."""

import os
import re
import stat
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from os.path import join, realpath
from pathlib import Path
from typing import NamedTuple, TypeVar

from ambient_awareness.actors.sources.worktree.config import GitConfig, load_config
from ambient_awareness.actors.sources.worktree.errors import NeedsGit, Unreadable
from ambient_awareness.actors.sources.worktree.gil import yielding_gil
from ambient_awareness.actors.sources.worktree.ignore import IgnoreRules
from ambient_awareness.actors.sources.worktree.layout import Layout, discover
from ambient_awareness.actors.sources.worktree.paths import readable
from ambient_awareness.actors.storage.parts import parts_pattern

T = TypeVar("T")

# Ignored names do not count towards `max_entries`, but a pass must end among them too.
IGNORED_ALLOWANCE = 100_000


class Stamp(NamedTuple):
    mtime_ns: int
    ctime_ns: int
    size: int
    mode: int


def _stamp(info: os.stat_result, last: Stamp | None = None) -> Stamp:
    """Keeping the last object spares the collector, which stops every thread while it runs."""
    values = info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_mode
    return last if last is not None and last == values else Stamp(*values)


@dataclass(slots=True)
class Listing:
    """Paths start at the workspace, and a folder's ends in `/`."""

    files: dict[bytes, Stamp] = field(default_factory=dict)
    folders: set[bytes] = field(default_factory=set)
    truncated: bool = False
    started_ns: int = field(default_factory=time.time_ns)
    # For each folder that was entered, its rules and its path as those rules know it.
    entered: dict[bytes, tuple[bytes, IgnoreRules]] = field(default_factory=dict)

    def ignores(self, path: bytes) -> bool:
        """By the rules of the nearest folder above it that was entered."""
        prefix = b""
        for part in re.findall(rb"[^/]+/?", path):
            if prefix not in self.entered:
                break
            base, rules = self.entered[prefix]
            if rules.ignores(base + part.rstrip(b"/"), part.endswith(b"/")):
                return True
            prefix += part
        return False


class Walker:
    """`own` are the library's store and recording, which are no part of the workspace."""

    def __init__(self, top: bytes, max_entries: int, own: Iterable[Path]) -> None:
        self.top, self._max_entries = top, max_entries
        patterns = (parts_pattern(realpath(path)) for path in own)
        self._own = re.compile(os.fsencode("|".join(patterns) or "(?!)"))

    def walk(self, last: Listing | None = None) -> Listing:
        """Breadth first and by name, so a listing that is cut short is the same each time."""
        top, listing = self.top, Listing()
        known = last.files if last else {}
        allowance = self._max_entries + IGNORED_ALLOWANCE
        pending = deque([(b"", *_rules_at(top))])
        for prefix, base, rules in yielding_gil(_drained(pending)):
            try:
                with os.scandir(join(top, prefix)) as found:
                    children = {
                        child.name: child for child in yielding_gil(islice(found, allowance + 1))
                    }
            except OSError as error:
                if not prefix:
                    raise Unreadable(f"cannot list {readable(top)}: {error.strerror}") from error
                listing.truncated |= not isinstance(error, FileNotFoundError | NotADirectoryError)
                continue
            allowance -= len(children)
            if children.pop(b".git", None) and prefix:
                base, rules = _rules_at(join(top, prefix[:-1]))
            elif b".gitignore" in children and prefix:
                rules = rules.inside(base)
            listing.entered[prefix] = base, rules
            for name, child in yielding_gil(sorted(children.items())):
                is_folder = child.is_dir(follow_symlinks=False)
                if rules.ignores(base + name, is_folder) or self._own.fullmatch(child.path):
                    continue
                if len(listing.files) + len(listing.folders) >= self._max_entries:
                    allowance = -1
                    break
                if is_folder:
                    listing.folders.add(prefix + name + b"/")
                    pending.append((prefix + name + b"/", base + name + b"/", rules))
                    continue
                try:
                    path, info = prefix + name, child.stat(follow_symlinks=False)
                    listing.files[path] = _stamp(info, known.get(path))
                except OSError as error:
                    listing.truncated |= not isinstance(error, FileNotFoundError)
            if allowance < 0:
                listing.truncated = True
                break
        return listing

    def amend(self, last: Listing, hints: Iterable[bytes]) -> Listing | None:
        """The listing after a look at just these paths, or `None` when that would not do."""
        inside, changes = join(self.top, b""), {}
        for hint in hints:
            if (
                hint.endswith((b"/.gitignore", b"/exclude", b"/config", b"/.git"))
                or hint == self.top
            ):
                return None
            path = hint.removeprefix(inside)
            folder, slash, _ = path.rpartition(b"/")
            if path is hint or folder + slash not in last.entered or self._own.fullmatch(hint):
                continue
            try:
                stamp: Stamp | None = _stamp(os.lstat(hint))
            except OSError:
                stamp = None
            if stamp and stat.S_ISDIR(stamp.mode):
                if last.ignores(path + b"/") and path not in last.files:
                    continue
                return None
            if path + b"/" in last.folders:
                return None
            if not last.ignores(path) and stamp != last.files.get(path):
                changes[path] = stamp
        if not changes:
            return last
        files = {path: each for path, each in (last.files | changes).items() if each}
        # What falls within the cap depends on the whole walk.
        over = len(files) + len(last.folders) > self._max_entries
        return (
            None
            if over or (last.truncated and files.keys() != last.files.keys())
            else replace(last, files=files)
        )


def _drained(queue: deque[T]) -> Iterator[T]:
    while queue:
        yield queue.popleft()


def _rules_at(folder: bytes) -> tuple[bytes, IgnoreRules]:
    """The rules for a folder's children, and the folder's path as those rules know it."""
    try:
        layout = discover(folder)
    except Unreadable:
        layout = None
    if layout:
        base = join(folder, b"")[len(join(layout.root, b"")) :].replace(os.sep.encode(), b"/")
        rules = IgnoreRules.outermost(layout.root, layout, _config(layout)).down_to(base)
        # Whoever names an ignored folder as the workspace wants to see into it.
        if not rules.everything:
            return base, rules
    return b"", IgnoreRules.outermost(folder, None, _config(None)).inside(b"")


def _config(layout: Layout | None) -> GitConfig:
    try:
        return load_config(layout)
    except NeedsGit:
        return _config(None) if layout else GitConfig([])
