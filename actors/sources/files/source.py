"""Reports a workspace's files: all of them once, and then what changed."""

import heapq
import os
import time
from collections.abc import Iterable
from os.path import join, lexists, realpath
from pathlib import Path

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.files.contents import entries_of
from ambient_awareness.actors.sources.files.listing import Listing, Walker
from ambient_awareness.actors.sources.watching import Pacer, Subscription, Watcher
from ambient_awareness.actors.sources.worktree.gil import yielding_gil
from ambient_awareness.actors.sources.worktree.layout import require_folder
from ambient_awareness.actors.sources.worktree.paths import readable
from ambient_awareness.events.files import FileEntry, FilesStatus, RecentFile
from ambient_awareness.events.frozen import FrozenDict
from ambient_awareness.events.masking import safe_text
from ambient_awareness.state import State
from ambient_awareness.state.subjects.files import same_content

RECENT_KEPT = 20
BURST = 600


class FilesSource(Source):
    def __init__(
        self,
        name: str,
        every: float,
        path: Path,
        max_entries: int,
        watcher: Watcher | None = None,
        own: Iterable[Path] = (),
    ) -> None:
        super().__init__(name, every)
        self._path, self._max_entries = path, max_entries
        self._walker = Walker(realpath(os.fsencode(path)), max_entries, own)
        self._subscription = Subscription(self, watcher)
        self._pacer = Pacer()
        self._last: Listing | None = None
        self._entries: dict[bytes, FileEntry] = {}
        self._named_before: set[str] = set()
        self._needs_pass = self._needs_whole = True

    def resume(self, state: State) -> None:
        known = state.workspaces.get(safe_text(str(self._path)))
        if known and known.files:
            self._named_before = {*known.files.entries, *known.noticed}

    def poll(self) -> list[FilesStatus]:
        self._subscription.take()
        self._needs_pass = True  # Until it has succeeded, hints have nothing to build on.
        with self._pacer.timing():
            require_folder(self._walker.top)
            listing = self._walker.walk(self._last)
        self._needs_pass = False
        return self._report(listing)

    def refresh(self, periodic: bool) -> list[FilesStatus]:
        hints = self._subscription.take()
        if self._last is None or self._needs_pass or (hints is None and not periodic):
            return self.poll()
        if hints is None:
            return self.poll() if self._pacer.due(watching=False) or not self.note else []
        if periodic and self._pacer.due(watching=not self.note):
            return self.poll()
        listing = self._walker.amend(self._last, hints)
        return self._report(listing) if listing else self.poll()

    def forget(self) -> None:
        self._needs_whole = self._needs_pass = True

    def close(self) -> None:
        self._subscription.close()

    def _report(self, listing: Listing) -> list[FilesStatus]:
        last, self._last, whole = self._last or Listing(), listing, self._needs_whole
        if listing is last and not whole:
            return []
        stirred = {
            path: stamp
            for path, stamp in yielding_gil(listing.files.items())
            if last.files.get(path) != stamp
        }
        written = {
            path: entry
            for path, entry in entries_of(self._walker.top, stirred).items()
            if path not in self._entries or not same_content(entry, self._entries[path])
        }
        gone = [path for path in yielding_gil(last.files) if path not in listing.files]
        gone += sorted(last.folders - listing.folders)
        folders = listing.folders - last.folders
        if not (whole or written or gone or folders or listing.truncated != last.truncated):
            return []
        self._entries = {
            path: written.get(path) or self._entries[path] for path in yielding_gil(listing.files)
        }
        self._needs_whole = False
        sent = self._entries if whole else written
        # Of the names known from before a restart, say which are gone and which are now ignored.
        earlier, self._named_before = {os.fsencode(name) for name in self._named_before}, set()
        earlier -= listing.files.keys()
        ignored = [path for path in sorted({*gone, *earlier}) if listing.ignores(path)]
        gone += (
            p
            for p in sorted(earlier)
            if not lexists(join(self._walker.top, p)) and p not in ignored
        )
        horizon = time.time() + BURST  # A file dated in the future would stay the latest for ever.
        dated = [
            (-at, path)
            for path, (at, _, _) in yielding_gil(self._entries.items())
            if 0 <= at < horizon
        ]
        newest = heapq.nsmallest(min(RECENT_KEPT, self._max_entries), yielding_gil(dated))
        report = FilesStatus(
            workspace=safe_text(str(self._path)),
            whole=whole,
            files=len(listing.files),
            dirs=len(listing.folders),
            truncated=listing.truncated,
            recent=tuple(RecentFile(path=readable(path), time=-at) for at, path in newest),
            burst=sum(at - newest[0][0] <= BURST for at, _ in dated),
            changed=()
            if whole
            else _texts(self._changed(last, listing, written, {*gone} - {*ignored})),
            entries=FrozenDict({readable(path): sent[path] for path in sorted(sent)}),
            folders=_texts(sorted(listing.folders if whole else folders)),
            gone=_texts(gone),
            ignored=_texts(ignored),
        )
        return [report]

    def _changed(
        self, last: Listing, listing: Listing, written: Iterable[bytes], gone: set[bytes]
    ) -> list[bytes]:
        """Newest first, then the removed. To cross the cap or be ignored no more is no change."""

        def is_change(path: bytes) -> bool:
            was_unseen = path not in last.files and (last.truncated or last.ignores(path))
            return not was_unseen or listing.files[path].mtime_ns >= last.started_ns

        newest = sorted(filter(is_change, written), key=lambda p: (-listing.files[p].mtime_ns, p))
        removed = (p for p in gone if p in last.files and not lexists(join(self._walker.top, p)))
        return newest + sorted(removed)


def _texts(paths: Iterable[bytes]) -> tuple[str, ...]:
    return tuple(map(readable, paths))


def sources(around: Surroundings) -> list[Source]:
    every, most = around.config.tick_seconds, around.config.max_entries
    return [
        FilesSource(f"files{each.suffix}", every, each.path, most, each.watcher, around.own)
        for each in around.workspaces
    ]
