"""The files that were written last, kept up without a look at all the others."""

import heapq
import time
from bisect import bisect_left, insort
from collections.abc import Iterable, Mapping

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.worktree.paths import readable
from ambient_awareness.events.workspace import FileEntry, RecentFile

BURST = 600
_FEW = 1000


class Newest:
    """`burst` counts the files that were written within ten minutes of the newest."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._times: list[float] = []  # Of every file, in order.
        self._newest: dict[bytes, float] = {}
        self.recent: tuple[RecentFile, ...] = ()
        self.burst = 0

    def update(
        self, entries: Mapping[bytes, FileEntry], before: Mapping[bytes, FileEntry | None]
    ) -> None:
        """`before` has the last entry of each file that came, went or changed."""
        horizon = time.time() + BURST  # A file dated in the future would stay the latest for ever.
        if len(before) > _FEW:
            self._times = sorted(entry[0] for entry in yielding_gil(entries.values()))
        else:
            for path, old in before.items():
                if old:
                    del self._times[bisect_left(self._times, old[0])]
                if path in entries:
                    insort(self._times, entries[path][0])
        stay = all(p in entries and at <= entries[p][0] < horizon for p, at in self._newest.items())
        paths: Iterable[bytes] = (
            {*self._newest, *before} if stay and len(before) <= _FEW else entries
        )
        dated = ((-entries[path][0], path) for path in yielding_gil(paths) if path in entries)
        newest = heapq.nsmallest(self._most, (each for each in dated if 0 <= -each[0] < horizon))
        self._newest = {path: -at for at, path in newest}
        self.recent = tuple(RecentFile(path=readable(path), time=-at) for at, path in newest)
        start = max(0, -newest[0][0] - BURST) if newest else horizon
        self.burst = bisect_left(self._times, horizon) - bisect_left(self._times, start)
