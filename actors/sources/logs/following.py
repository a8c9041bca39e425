"""Following the files of one log. None is kept open, so each can be renamed and deleted."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import BinaryIO

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.logs.paths import Listing, Paths
from ambient_awareness.actors.sources.logs.reading import FRESH_S, PIECE, ErrorReader
from ambient_awareness.actors.sources.worktree.paths import changed_ns
from ambient_awareness.events import ErrorsLogged
from ambient_awareness.events.frozen import evolve

BACKLOG = 1 << 20
MOST_BEHIND = 8 << 20  # What is left unread beyond this is skipped.
_TURN_S = 0.05  # Of processor time, for one read of a log.
_COUNTED = 32 << 20  # The lines in more than this are estimated.
_MARK = 256
_BUFFER = 4096
_NO_FILE = "no such file yet"
_ENTRY = re.compile(rb"\n(?=[\d\[{])")
_AFTER_RENAME_S = 60  # A writer may go on with a file that was rotated.


@dataclass(eq=False)
class _File:
    path: str
    offset: int = 0
    mark: bytes = b""  # What it holds just before `offset`, unless it has been rewritten.
    version: object = None  # As it was when it was read to its end.
    renamed_at: float | None = None  # Or when it last grew after that.

    def is_in(self, file: BinaryIO) -> bool:
        file.seek(self.offset - len(self.mark))
        return file.read(len(self.mark)) == self.mark


class Follower:
    def __init__(self, name: str, paths: Paths) -> None:
        self.name, self._paths, self.reader = name, paths, ErrorReader(name)
        self._files: dict[tuple[int, int], _File] = {}  # By device and inode.
        self._former: list[_File] = []  # Those that were truncated or went. A copy may turn up.
        self._current: _File | None = None
        self._seen: object = None
        self._skipped = 0
        self._unread: str | None = None
        self._told: str | None = None
        self.fault: str | None = None

    def has_changed(self) -> bool:
        """Any thread."""
        return self._seen != _versions(self._paths.find() | self._renamed())

    def backlog(self) -> list[ErrorsLogged]:
        """Go to the end of each file, through the last of what the newest ones hold."""
        found, left, data = self._paths.find(), 2 * BACKLOG, b""
        files = _by_identity(found)
        self._files = {key: _File(path, info.st_size) for key, (path, info) in files.items()}
        for key, (path, info) in reversed(files.items()):
            left -= (share := min(left, BACKLOG, info.st_size))
            with suppress(OSError), self._paths.open(path) as file:
                self._jump(self._files[key], file, info.st_size - share)
                data = b"".join(self._advance(self._files[key], file, info.st_size)) + data
        self._current = next(reversed(self._files.values()), None)
        self._told = None if found else _NO_FILE
        written = max((info.st_mtime for _, info in files.values()), default=None)
        is_fresh = written is not None and time.time() - written < FRESH_S
        report, *outage = self.reader.backlog(data, is_fresh=is_fresh)
        return [evolve(report, at=written, unread=self._told), *outage]

    def read(self, *, is_glance: bool = False) -> bool:
        """Take in what has been added, and say whether there was any. A glance takes one piece."""
        found = self._paths.find()
        self._follow_renames(_by_identity(found))
        listing = found | self._renamed()
        self._seen, has_grown = _versions(listing), False
        faults = [each for each in found.values() if isinstance(each, OSError)]
        until = time.thread_time() + (0 if is_glance else _TURN_S)
        for key, (path, info) in _by_identity(listing).items():
            if key in self._files and self._files[key].version == _version(info):
                continue
            try:
                with self._paths.open(path) as file:
                    has_grown |= self._read_file(path, file, until)
            except FileNotFoundError:
                continue
            except OSError as error:
                faults += [error] * (path in found)
        self.fault = (faults[0].strerror or str(faults[0])).lower() if faults else None
        self._unread = self.fault or (None if found else _NO_FILE)
        return has_grown

    def report(self, *, is_idle: bool, must_send: bool) -> ErrorsLogged | None:
        report = self.reader.report(is_idle=is_idle)
        if self.reader.is_waiting:
            self._seen = None  # So that it is read again.
        if not (report or self._skipped or must_send or self._unread != self._told):
            return None
        skipped, self._skipped, self._told = self._skipped, 0, self._unread
        return evolve(report or ErrorsLogged(log=self.name), skipped=skipped, unread=self._unread)

    def _renamed(self) -> Listing:
        found: Listing = {}
        for known in list(self._files.values()):
            if known.renamed_at is not None:
                with suppress(OSError):
                    found[known.path] = os.stat(known.path)
        return found

    def _follow_renames(self, here: dict[tuple[int, int], tuple[str, os.stat_result]]) -> None:
        now = time.monotonic()
        for key, known in list(self._files.items()):
            if key in here:
                known.path, known.renamed_at = here[key][0], None
                continue
            known.renamed_at = known.renamed_at or now
            is_recent = now - known.renamed_at < _AFTER_RENAME_S
            if is_recent and (path := self._paths.renamed(known.path, key[1])):
                known.path = path
            else:
                self._former = [*self._former[-7:], self._files.pop(key)]

    def _read_file(self, path: str, file: BinaryIO, until: float) -> bool:
        info = os.fstat(file.fileno())
        key = info.st_dev, info.st_ino
        if (known := self._files.get(key)) is None:
            others = (*self._files.values(), *self._former)
            copied = next(
                (e for e in others if len(e.mark) == _MARK and e.is_in(file)), _File(path)
            )
            known = self._files[key] = _File(path, copied.offset, copied.mark)
        elif info.st_size < known.offset or not known.is_in(file):
            self._former = [*self._former[-7:], replace(known)]
            known.offset, known.mark, self._current = 0, b"", None
        began = known.offset
        is_done = self._feed(known, file, info.st_size, until)
        if info.st_size - known.offset > MOST_BEHIND:
            self._skip(known, file, info.st_size - PIECE)
            is_done = self._feed(known, file, info.st_size, until)
        if is_done:
            known.version = _version(info)
        else:
            self._seen = None
        known.renamed_at = known.renamed_at and time.monotonic()
        return known.offset != began

    def _feed(self, known: _File, file: BinaryIO, end: int, until: float) -> bool:
        """Whether it got to the end. Each file gets a piece, however late it is."""
        for piece in self._advance(known, file, end):
            if piece and self._current is not known:
                self.reader.break_off()
                self._current = known
            self.reader.feed(piece)
            if len(piece) == PIECE and time.thread_time() > until:
                return False
        return True

    def _advance(self, known: _File, file: BinaryIO, end: int) -> Iterator[bytes]:
        for piece in yielding_gil(_pieces(file, known.offset, end)):
            # Half a line waits where another file's may come between, or a writer's buffer ended.
            if len(piece) < PIECE and (len(self._files) > 1 or end % _BUFFER == 0):
                piece = piece[: piece.rfind(b"\n") + 1]
            known.offset += len(piece)
            known.mark = (known.mark + piece[-_MARK:])[-_MARK:]
            yield piece

    def _skip(self, known: _File, file: BinaryIO, to: int) -> None:
        began = known.offset
        self._jump(known, file, to)
        counted = min(known.offset - began, _COUNTED)
        pieces = yielding_gil(_pieces(file, known.offset - counted, known.offset))
        self._skipped += sum(e.count(b"\n") for e in pieces) * (known.offset - began) // counted

    def _jump(self, known: _File, file: BinaryIO, to: int) -> None:
        """To the first entry from there on, as half of a traceback would be a kind of its own."""
        if to:
            file.seek(to)
            found = _ENTRY.search(data := file.read(PIECE // 2))
            to += found.end() if found else data.find(b"\n") + 1
        file.seek(max(0, to - _MARK))
        known.offset, known.mark, self._current = to, file.read(min(to, _MARK)), None


def _pieces(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    file.seek(start)
    return (file.read(min(PIECE, end - at)) for at in range(start, end, PIECE))


def _by_identity(found: Listing) -> dict[tuple[int, int], tuple[str, os.stat_result]]:
    """The one that was last written comes last."""
    files = [(path, info) for path, info in found.items() if not isinstance(info, OSError)]
    files.sort(key=lambda each: each[1].st_mtime_ns)
    return {(info.st_dev, info.st_ino): (path, info) for path, info in files}


def _version(info: os.stat_result | OSError) -> object:
    if isinstance(info, OSError):
        return info.errno
    return info.st_ino, info.st_size, changed_ns(info)


def _versions(found: Listing) -> object:
    return {path: _version(info) for path, info in found.items()}
