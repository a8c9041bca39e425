"""Walking a workspace, up to a cap, under git's ignore rules."""

import os
import re
import stat
import struct
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from os.path import basename, join, realpath
from pathlib import Path

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.worktree.cache import LastValueCache
from ambient_awareness.actors.sources.worktree.errors import Unreadable
from ambient_awareness.actors.sources.worktree.ignore import IgnoreRules
from ambient_awareness.actors.sources.worktree.layout import discover, layout_at, or_none
from ambient_awareness.actors.sources.worktree.lookup import IndexLookup, index_lookup
from ambient_awareness.actors.sources.worktree.paths import changed_ns, git_spelling, readable
from ambient_awareness.actors.storage.parts import parts_pattern
from ambient_awareness.events.workspace import FileEntry
from ambient_awareness.state.workspace.litter import is_litter

# Ignored names do not count towards `max_files`, but a pass must end among them too.
IGNORED_ALLOWANCE = 100_000


_STAMP = struct.Struct("ddqI")


class Stamp(bytes):
    """What `lstat` says of a file. Packed, it takes a third of the room."""

    __slots__ = ()

    mtime = property(lambda self: _STAMP.unpack(self)[0])
    ctime = property(lambda self: _STAMP.unpack(self)[1])
    size = property(lambda self: _STAMP.unpack(self)[2])
    mode = property(lambda self: _STAMP.unpack(self)[3])

    def is_as_in(self, entry: FileEntry, since: float) -> bool:
        """Whether the file has the entry's time and size, and was not touched `since` then."""
        mtime, ctime, size, _ = _STAMP.unpack(self)
        return bool((mtime, size) == entry[:2] and ctime < since)


def stamp_of(info: os.stat_result, last: Stamp | None = None) -> Stamp:
    """The `last` one itself, if it still holds."""
    packed = _STAMP.pack(info.st_mtime_ns / 1e9, changed_ns(info) / 1e9, info.st_size, info.st_mode)
    return last if last is not None and last == packed else Stamp(packed)


class Tracked:
    """Ignore rules do not apply to a file that git tracks, such as one added with `--force`.

    It reads an index only when a name is ignored, and again only when that index has changed.
    """

    def __init__(self) -> None:
        self._indexes: dict[bytes, LastValueCache[IndexLookup | None]] = defaultdict(LastValueCache)
        self._current: dict[bytes, IndexLookup | None] = {}

    def look_again(self) -> None:
        self._current = {}

    def ignores(self, rules: IgnoreRules, path: bytes, is_folder: bool) -> bool:
        if not rules.ignores(path, is_folder):
            return False
        if rules.root not in self._current:
            self._current[rules.root] = self._index(rules.root)
        if (index := self._current[rules.root]) is None:
            return True
        return not (index.has_folder(path + b"/") if is_folder else index.entry(path))

    def _index(self, root: bytes) -> IndexLookup | None:
        with suppress(OSError):
            if layout := or_none(layout_at, root):
                return self._indexes[root].get(layout.index_version(), lambda: index_lookup(layout))
        return None


@dataclass(slots=True)
class Listing:
    """Paths start at the workspace, and a folder's ends in `/`."""

    files: dict[bytes, Stamp] = field(default_factory=dict)
    folders: set[bytes] = field(default_factory=set)
    truncated: bool = False
    started: float = field(default_factory=time.time)
    # For each folder that was entered, its rules and its path as those rules know it.
    entered: dict[bytes, tuple[bytes, IgnoreRules]] = field(default_factory=dict)
    tracked: Tracked = field(default_factory=Tracked)
    # Where they are known: the only paths at which it may differ from the listing before.
    amended: Collection[bytes] | None = None
    # If it has taken over the `files` of the listing before: what they held at those paths.
    replaced: dict[bytes, Stamp] | None = None

    def ignores(self, path: bytes) -> bool:
        """By the rules of the nearest folder above it that was entered."""
        prefix = b""
        for part in re.findall(rb"[^/]+/?", path):
            if prefix not in self.entered:
                break
            base, rules = self.entered[prefix]
            if self.tracked.ignores(rules, base + part.rstrip(b"/"), part.endswith(b"/")):
                return True
            prefix += part
        return False


class Walker:
    """`own` are the library's store and recording, which are no part of the workspace."""

    def __init__(self, top: bytes, max_files: int, own: Iterable[Path]) -> None:
        self.top, self._max_files = top, max_files
        self.interrupted = False  # Set from any thread, it cuts each walk short.
        patterns = (parts_pattern(realpath(path)) for path in own)
        self._own = re.compile(os.fsencode("|".join(patterns) or "(?!)"))

    def walk(self, last: Listing | None = None, most: int | None = None) -> Listing:
        """Breadth first and by name, so a listing that is cut short is the same each time."""
        listing = Listing(tracked=last.tracked) if last else Listing()
        listing.tracked.look_again()
        start = (b"", *_rules_at(self.top))
        self._enter(listing, start, last.files if last else {}, most or self._max_files)
        return listing

    def _enter(
        self,
        listing: Listing,
        start: tuple[bytes, bytes, IgnoreRules],
        known: dict[bytes, Stamp],
        most: int,
    ) -> None:
        top, allowance, pending = self.top, most + IGNORED_ALLOWANCE, [start]
        for prefix, base, rules in yielding_gil(pending):  # It grows meanwhile.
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
                if self._is_other_worktree(join(top, prefix[:-1])):
                    continue
                base, rules = _rules_at(join(top, prefix[:-1]))
            elif prefix and (b".gitignore" in children or rules.ignores(base[:-1], True)):
                rules = rules.inside(base)
            listing.entered[prefix] = base, rules
            for name, child in yielding_gil(sorted(children.items())):
                path, is_folder = prefix + name, child.is_dir(follow_symlinks=False)
                if listing.tracked.ignores(rules, base + name, is_folder):
                    continue
                last = known.get(path)
                if last is None and self._is_left_out(child.path, name):
                    continue
                if len(listing.files) + len(listing.folders) >= most:
                    allowance = -1
                    break
                if is_folder:
                    listing.folders.add(folder := prefix + name + b"/")
                    pending.append((folder, base + name + b"/", rules))
                    continue
                try:
                    listing.files[path] = stamp_of(child.stat(follow_symlinks=False), last)
                except OSError as error:
                    listing.truncated |= not isinstance(error, FileNotFoundError)
            if allowance < 0 or self.interrupted:
                listing.truncated = True
                break

    def _is_left_out(self, path: bytes, name: bytes) -> bool:
        return bool(self._own.fullmatch(path)) or is_litter(name.decode("latin-1"))

    def _is_other_worktree(self, folder: bytes) -> bool:
        """Another checkout of the same repository. What changes there has not changed here."""
        inner, outer = or_none(layout_at, folder), or_none(discover, self.top)
        return bool(inner and outer and inner.common_dir == outer.common_dir)

    def amend(self, last: Listing, hints: Iterable[bytes]) -> Listing | None:
        """The listing after a look at just these paths, or `None` when that would not do.

        Where files have only been rewritten, it takes over the `files` of `last`, and changes them.
        """
        last.tracked.look_again()
        inside, changes, folders = join(self.top, b""), {}, []
        for hint in hints:
            if (
                basename(hint) in (b".gitignore", b"exclude", b"config", b".git")
                or hint == self.top
            ):
                return None
            if not hint.startswith(inside):
                continue
            path = git_spelling(hint.removeprefix(inside))
            folder, slash, name = path.rpartition(b"/")
            if folder + slash not in last.entered or self._is_left_out(hint, name):
                continue
            try:
                stamp: Stamp | None = stamp_of(os.lstat(hint))
            except OSError:
                stamp = None
            is_folder = bool(stamp and stat.S_ISDIR(stamp.mode))
            if path + b"/" in last.folders or (is_folder and not last.ignores(path + b"/")):
                folders.append((path + b"/", is_folder))
            stamp = None if is_folder or last.ignores(path) else stamp
            if stamp != last.files.get(path):
                changes[path] = stamp
        if not (changes or folders):
            return last
        rewritten = {path: new for path, new in changes.items() if new and path in last.files}
        if len(rewritten) == len(changes) and not folders:  # Copying 100,000 would take 5 ms.
            replaced = {path: last.files[path] for path in rewritten}
            last.files.update(rewritten)
            return replace(last, amended=set(rewritten), replaced=replaced)
        listing = self._amended(last, changes, folders)
        # What falls within the cap depends on the whole walk.
        over = len(listing.files) + len(listing.folders) > self._max_files
        is_unsure = listing.truncated and (folders or listing.files.keys() != last.files.keys())
        return None if over or is_unsure else listing

    def _amended(
        self, last: Listing, files: dict[bytes, Stamp | None], folders: list[tuple[bytes, bool]]
    ) -> Listing:
        """`folders` are walked anew where they still are, and else are gone with all in them."""
        amended = set(files)
        listing = replace(last, files=last.files.copy(), amended=amended, replaced=None)
        for path, stamp in files.items():
            if stamp:
                listing.files[path] = stamp
            else:
                del listing.files[path]
        if not folders:
            return listing
        starts = tuple(path for path, _ in folders)
        listing.folders = {each for each in last.folders if not each.startswith(starts)}
        listing.entered = {p: each for p, each in last.entered.items() if not p.startswith(starts)}
        if len(listing.folders) < len(last.folders):
            for path in [each for each in yielding_gil(listing.files) if each.startswith(starts)]:
                del listing.files[path]
                amended.add(path)
        kept = len(listing.files)
        for path, is_there in sorted(folders):
            above, slash, name = path[:-1].rpartition(b"/")
            if is_there and path not in listing.folders and above + slash in listing.entered:
                base, rules = listing.entered[above + slash]
                listing.folders.add(path)
                self._enter(listing, (path, base + name + b"/", rules), last.files, self._max_files)
        amended.update(islice(reversed(listing.files), len(listing.files) - kept))
        return listing


def _rules_at(folder: bytes) -> tuple[bytes, IgnoreRules]:
    """The rules for a folder's children, and the folder's path as those rules know it."""
    if layout := or_none(discover, folder):
        base = git_spelling(join(folder, b"")[len(join(layout.root, b"")) :])
        rules = IgnoreRules.outermost(layout.root, layout).down_to(base)
        # Whoever names an ignored folder as the workspace wants to see into it.
        if not rules.everything:
            return base, rules
    return b"", IgnoreRules.outermost(folder, None).inside(b"")
