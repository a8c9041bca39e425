"""From one listing and the next to an event that carries what changed."""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from os.path import dirname, join, lexists

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.files.contents import read_entry, unread_entry, worth_reading
from ambient_awareness.actors.sources.files.listing import Listing, Stamp
from ambient_awareness.actors.sources.files.newest import Newest
from ambient_awareness.actors.sources.files.outline import Tree
from ambient_awareness.actors.sources.worktree.paths import changed_ns, readable
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.workspace import FileEntry, FilesStatus, Outline
from ambient_awareness.state.workspace.file_history import same_content

RECENT_KEPT = 20
READ_AT_ONCE = 5000  # Of files that are only being met. The others are read in later reports.
_SLACK = 1.0  # Seconds by which a file system's clock may lag.
_UNKNOWN = Stamp()  # It equals that of no file.


class Reporter:
    def __init__(self, workspace: str, top: bytes) -> None:
        self._workspace, self._top = workspace, top
        self.listing: Listing | None = None  # The last that was reported.
        self._entries: dict[bytes, FileEntry] = {}
        self._unread: list[bytes] = []
        self._newest, self._tree = Newest(RECENT_KEPT), Tree()
        self._outline: Outline | None = None
        self._needs_whole = True
        self._stored: FilesStatus | None = None
        self._stored_at = 0.0
        self._noticed: Collection[str] = ()

    @property
    def has_unread(self) -> bool:
        return bool(self._unread)

    def resume(self, files: FilesStatus, at: float, noticed: Collection[str]) -> None:
        """What was known before a restart, and when it last held. Reports go on from there."""
        self._stored, self._stored_at, self._noticed = files, at, noticed
        self._needs_whole = False

    def forget(self) -> None:
        self._needs_whole = True

    def report(self, listing: Listing) -> list[FilesStatus]:
        is_first = self.listing is None and self._stored is None
        last = self._as_stored(self._stored, listing) if self._stored else self.listing or Listing()
        if listing is not last and listing.replaced is not None:
            last = replace(last, files=listing.replaced)
        stirred, removed = _differences(last, listing)
        written = self._written(stirred, last)
        self._keep(written, removed)
        self.listing = listing
        whole, self._needs_whole, self._stored = self._needs_whole, False, None
        if whole:
            sent = self._entries
        elif listing is last:
            sent = self._read_more(listing)
        else:
            sent = written
        is_reshaped = listing.folders is not last.folders
        gone = [*removed, *(sorted(last.folders - listing.folders) if is_reshaped else ())]
        folders = listing.folders - last.folders if is_reshaped else ()
        outline = self._tree.outline()
        is_outlined, self._outline = whole or outline != self._outline, outline
        if not (is_outlined or sent or gone or folders or listing.truncated != last.truncated):
            return []
        unlisted = {*gone, *map(os.fsencode, self._noticed)}
        ignored = [p for p in sorted(unlisted) if p not in listing.files and listing.ignores(p)]
        changed = [] if whole else self._changed(last, listing, written, {*removed} - {*ignored})
        if is_first:  # A reader may have been briefed while the walk went on.
            now = time.time()
            changed = [p for p, each in written.items() if listing.started < each[0] <= now]
        self._noticed = ()
        report = FilesStatus(
            workspace=self._workspace,
            whole=whole,
            files=len(listing.files),
            dirs=len(listing.folders),
            truncated=listing.truncated,
            recent=self._newest.recent,
            burst=self._newest.burst,
            changed=_texts(changed),
            folders=_texts(sorted(listing.folders if whole else folders)),
            gone=_texts(gone),
            ignored=_texts(ignored),
            changed_at=FrozenDict(self._times(changed, last, listing)),
            outline=outline if is_outlined else None,
            reshaped_at=self._reshaped_at(listing) if whole else None,
        )
        # Left unvalidated, the entries are shared with the state and not copied.
        entries = FrozenDict((readable(path), each) for path, each in yielding_gil(sent.items()))
        return [evolve(report, entries=entries)]

    def _reshaped_at(self, listing: Listing) -> float:
        latest = 0.0
        for folder in yielding_gil([b"", *listing.folders]):
            with suppress(OSError):
                latest = max(latest, os.lstat(os.path.join(self._top, folder)).st_mtime)
        return latest

    def _keep(self, written: dict[bytes, FileEntry], removed: list[bytes]) -> None:
        before = {path: self._entries.get(path) for path in yielding_gil([*written, *removed])}
        for path, old in yielding_gil(before.items()):
            if old is None or path not in written:
                self._tree.change(path, is_there=old is None)
        for path in removed:
            del self._entries[path]
        self._entries |= written
        if before:
            self._newest.update(self._entries, before)

    def _as_stored(self, stored: FilesStatus, listing: Listing) -> Listing:
        """The listing before the restart. Its entries are taken up, so that reports go on."""
        last = Listing(listing.files.copy(), truncated=stored.truncated, started=self._stored_at)
        unmatched = dict(yielding_gil(stored.entries.items()))
        entries, unread, touched = {}, {}, set()
        for path, stamp in yielding_gil(listing.files.items()):
            entry = unmatched.pop(readable(path), None)
            if entry is None and (entry := stored.entries.get(name := _name(path))):
                unmatched.pop(name, None)
                # Names that are masked may share one entry, which then fits only one of them.
                if stamp.mtime < self._stored_at and entry[:2] != (stamp.mtime, stamp.size):
                    entry = unread_entry(stamp)
            if entry:
                entries[path] = entry
            if not (entry and stamp.is_as_in(entry, self._stored_at - _SLACK)):
                touched.add(path)
                del last.files[path]
            elif entry[2] is None:
                unread[path] = stamp
        gone = {name.encode(): entry for name, entry in unmatched.items()}
        entries |= gone
        listing.amended = touched.union(gone)
        last.files |= dict.fromkeys(entries.keys() & listing.amended, _UNKNOWN)
        self._keep(entries, [])
        self._unread = worth_reading(unread)
        names = set(stored.folders)
        last.folders = {path for path in yielding_gil(listing.folders) if _name(path) in names}
        last.folders |= {name.encode() for name in names - set(map(_name, last.folders))}
        return last

    def _written(self, stirred: dict[bytes, Stamp], last: Listing) -> dict[bytes, FileEntry]:
        entries = {path: unread_entry(stamp) for path, stamp in yielding_gil(stirred.items())}
        is_meeting, room, known = last.truncated or not last.entered, READ_AT_ONCE, self._entries
        for path in yielding_gil(worth_reading(stirred)):
            if is_meeting and path not in known and (room := room - 1) < 0:
                self._unread.append(path)
            else:
                entries[path] = read_entry(self._top, path, stirred[path])
        return {p: each for p, each in entries.items() if not same_content(each, known.get(p))}

    def _read_more(self, listing: Listing) -> dict[bytes, FileEntry]:
        last = slice(-READ_AT_ONCE // 5, None)
        paths, read = self._unread[last], {}
        del self._unread[last]
        for path in paths:
            if (stamp := listing.files.get(path)) and self._entries[path][2] is None:
                read[path] = self._entries[path] = read_entry(self._top, path, stamp)
        return read

    def _changed(
        self, last: Listing, listing: Listing, written: Iterable[bytes], gone: set[bytes]
    ) -> list[bytes]:
        """Newest first, then the removed. To cross the cap or be ignored no more is no change."""

        def is_change(path: bytes) -> bool:
            if path in last.files or listing.files[path].mtime >= last.started:
                return True
            return not (last.truncated or last.ignores(path))

        newest = sorted(filter(is_change, written), key=lambda p: (-listing.files[p].mtime, p))
        removed = (p for p in gone if p in last.files and not self._is_there(p, listing))
        return newest + sorted(removed)

    def _is_there(self, path: bytes, listing: Listing) -> bool:
        """Whether a file that left the listing is still one, and not only behind a new symlink."""
        if path + b"/" in listing.folders or any(each in listing.files for each in _above(path)):
            return False
        return lexists(join(self._top, path))

    def _times(
        self, paths: Iterable[bytes], last: Listing, listing: Listing
    ) -> Iterable[tuple[str, float]]:
        """A file that was moved here keeps its own time, and one that was removed has none."""

        @cache
        def moved_at(folder: bytes, is_sure: bool) -> float:
            """When it, or a folder above it, was moved here since the last pass. 0 if none was."""
            if not folder:
                return 0.0
            with suppress(OSError):
                found = os.stat(join(self._top, folder))
                is_renamed = folder + b"/" not in last.folders and found.st_ctime > found.st_mtime
                if is_renamed or (is_sure and found.st_ctime >= last.started - _SLACK):
                    return found.st_ctime
            return moved_at(dirname(folder), is_sure)

        for path in paths:
            if (stamp := listing.files.get(path)) is None:
                yield readable(path), _last_altered(dirname(join(self._top, path)))
            # One that is older than the last pass can only have come with its folder.
            elif (
                moved := moved_at(dirname(path), stamp.ctime < last.started - _SLACK)
            ) > stamp.ctime:
                yield readable(path), moved
            elif abs(stamp.ctime - stamp.mtime) > 0.01:
                yield readable(path), stamp.ctime


def _differences(last: Listing, listing: Listing) -> tuple[dict[bytes, Stamp], list[bytes]]:
    """The files that are new or have another stamp, and those that have left."""
    old, new = last.files, listing.files
    paths = () if listing is last else None if listing.amended is None else sorted(listing.amended)
    stirred = {
        path: new[path]
        for path in yielding_gil(new if paths is None else paths)
        if path in new and old.get(path) != new[path]
    }
    left = yielding_gil(old if paths is None else paths)
    return stirred, [path for path in left if path in old and path not in new]


def _name(path: bytes) -> str:
    """As the state has it."""
    return safe_text(readable(path))


def _above(path: bytes) -> Iterator[bytes]:
    """Its folders within the workspace, the nearest first."""
    while path := dirname(path):
        yield path


def _last_altered(folder: bytes) -> float:
    """When a name last came or went in it, or in the nearest folder above that is still there."""
    try:
        return changed_ns(os.stat(folder)) / 1e9
    except OSError:
        return _last_altered(dirname(folder)) if dirname(folder) != folder else 0.0


def _texts(paths: Iterable[bytes]) -> tuple[str, ...]:
    return tuple(map(readable, paths))
