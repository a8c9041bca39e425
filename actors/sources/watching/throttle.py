"""Holding back the hints of a file or folder that is written all the time, and of no other.

Its first changes are always delivered at once, so what is late is only more of the same.
"""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from stat import S_ISDIR
from typing import NamedTuple

from ambient_awareness.actors.sources.watching.batch import MAX_HINTS, Batch
from ambient_awareness.actors.sources.worktree.paths import git_spelling

HOLD_S, LONGEST_HOLD_S = 2.0, 30.0
READ_BYTES_PER_S = 16 << 20  # Git hashes a file whose size is unchanged, so a large one waits more.
CALM_S = 1.0
# A file is held after this many batches with no calm between them.
LARGE_BATCHES, GROWING_BATCHES, REWRITTEN_BATCHES = 3, 5, 60
_LARGE_BYTES = 4 << 20
# A folder is busy when this many of its files with one ending were in this many recent batches.
BUSY_FILES, BUSY_BATCHES = 40, 3
_FOLDER_COUNTS_AS = 10
_FOLDERS = b"/"

_Kind = tuple[bytes, bytes]  # A folder, and the ending of names at any depth under it.


class _Streak(NamedTuple):
    ends: float
    size: int
    batches: int
    grown: int


@dataclass(slots=True)
class _Hold:
    every: float
    calm: float
    since: float
    latest: float
    size: int | None = None  # Of a large file, which is held only while it keeps that size.
    paths: set[bytes] = field(default_factory=set)
    folders: set[bytes] = field(default_factory=set)


class Throttle:
    """Belongs to the watcher's thread."""

    def __init__(self, is_shown_modified: Callable[[bytes], bool]) -> None:
        """Only a large file that git already lists may wait long, or `clean` would be false."""
        self._is_shown_modified = is_shown_modified
        self._holds: dict[bytes | _Kind, _Hold] = {}
        self._streaks: dict[bytes, _Streak] = {}
        self._recent: deque[tuple[float, list[tuple[_Kind, int]]]] = deque()
        self._released: set[bytes] = set()
        self._heard: set[bytes | _Kind] = set()

    def holds(self, path: bytes, *, is_named: bool, is_folder: bool) -> bool:
        """Whether it keeps this hint for later. `is_named`: the name came or went."""
        if (own := self._holds.get(path)) and own.size is not None and own.size != _size(path):
            del self._holds[path]
        key: bytes | _Kind | None = path
        if is_named or path not in self._holds:
            key = self._busy_above(_kind(path, is_folder))
        if key is None or len((hold := self._holds[key]).paths) >= MAX_HINTS // 2:
            return False
        self._heard.add(key)
        hold.paths.add(path)
        if is_folder:
            hold.folders.add(path)
        return True

    def wait(self, now: float, longest: float) -> float:
        """Seconds until `release` has something to do."""
        waits = (min(self._due(key, hold) - now, HOLD_S) for key, hold in self._holds.items())
        return max(0, min([longest, *waits]))

    def _due(self, key: bytes | _Kind, hold: _Hold) -> float:
        is_pressing = hold.paths and isinstance(key, bytes) and not self._is_shown_modified(key)
        every = min(hold.every, HOLD_S) if is_pressing else hold.every
        return min(hold.since + every, hold.latest + hold.calm)

    def release(self, batch: Batch, now: float, *, everything: bool = False) -> None:
        """After each read of notifications: the hints that are due join the batch."""
        for key, hold in list(self._holds.items()):
            if key in self._heard:
                hold.latest = now
            if now < self._due(key, hold) and not everything:
                continue
            for path in hold.paths:
                batch.touch(path)
            for path in hold.folders:
                batch.renew(path)
            if hold.paths:
                batch.heard(now)
            self._released |= hold.paths
            hold.since, hold.paths, hold.folders = now, set(), set()
            if now >= hold.latest + hold.calm:
                del self._holds[key]
        self._heard.clear()

    def learn(self, batch: Batch, now: float) -> None:
        """From a batch that is about to be delivered."""
        if batch.everything or any(path.endswith((b"/index", b"/HEAD")) for path in batch.paths):
            # After a commit the next write is a first change again: the tree is no longer clean.
            self.release(batch, now, everything=True)
            self._holds, self._streaks, self._released = {}, {}, set()
            self._recent.clear()
            return
        paths, self._released = batch.paths - self._released, set()
        self._streaks = {p: each for p, each in self._streaks.items() if now < each.ends}
        if len(paths) < BUSY_FILES:
            for path in paths:
                self._follow_file(path, now)
        self._follow_folders(paths, batch.folders, now)

    def _follow_file(self, path: bytes, now: float) -> None:
        try:
            info = os.lstat(path)
        except OSError:
            return
        if S_ISDIR(info.st_mode):
            return
        size, last = info.st_size, self._streaks.get(path)
        grown = last.grown + 1 if last and size > last.size else 1
        batches = last.batches + 1 if last else 1
        is_hashed = size > _LARGE_BYTES and (last is None or size == last.size)
        every = min(max(size / READ_BYTES_PER_S, HOLD_S), LONGEST_HOLD_S)
        self._streaks[path] = _Streak(now + (every if is_hashed else CALM_S), size, batches, grown)
        if is_hashed and batches >= LARGE_BATCHES:
            self._holds.setdefault(path, _Hold(every, every, now, now, size))
        elif grown >= GROWING_BATCHES or batches >= REWRITTEN_BATCHES:
            self._holds.setdefault(path, _Hold(HOLD_S, CALM_S, now, now))

    def _follow_folders(self, paths: Iterable[bytes], folders: set[bytes], now: float) -> None:
        """The deepest folders that account for the writing become busy, and not those above."""
        recent = self._recent
        while recent and now - recent[0][0] > HOLD_S:
            recent.popleft()
        kinds = [(_kind(p, p in folders), _FOLDER_COUNTS_AS if p in folders else 1) for p in paths]
        recent.append((now, kinds))
        if len(recent) < BUSY_BATCHES or sum(n for _, each in recent for _, n in each) < BUSY_FILES:
            return
        counts: dict[_Kind, dict[float, int]] = defaultdict(lambda: defaultdict(int))
        for at, each in recent:
            for kind, weight in each:
                counts[kind][at] += weight
        for depth in range(max(folder.count(b"/") for folder, _ in counts), 0, -1):
            for kind in [each for each in counts if each[0].count(b"/") == depth]:
                batches = counts[kind]
                if len(batches) >= BUSY_BATCHES and sum(batches.values()) >= BUSY_FILES:
                    if now in batches:
                        self._holds.setdefault(kind, _Hold(HOLD_S, CALM_S / 2, now, now))
                elif kind not in self._holds:
                    for at, weight in batches.items():
                        counts[kind[0].rpartition(b"/")[0], kind[1]][at] += weight

    def _busy_above(self, kind: _Kind) -> _Kind | None:
        folder, ending = kind
        while folder:
            if (folder, ending) in self._holds:
                return folder, ending
            folder = folder.rpartition(b"/")[0]
        return None


def _kind(path: bytes, is_folder: bool) -> _Kind:
    folder, _, name = git_spelling(path).rpartition(b"/")
    _, dot, ending = name.rpartition(b".")
    return folder, _FOLDERS if is_folder else dot and ending


def _size(path: bytes) -> int | None:
    try:
        return os.lstat(path).st_size
    except OSError:
        return None
