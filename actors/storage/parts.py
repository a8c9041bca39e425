"""The files of a recording: the current one, and the numbered parts before it."""

import gzip
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ambient_awareness.link.locks import try_lock

SIGNATURE = b'{"scenario":1,"recorded":true'
_MAX_PARTS = 100


def parts_pattern(path: str | bytes) -> str:
    """A regular expression for a recording's path and its parts'. Group 1 is a part's number."""
    folder, name = os.path.split(os.fsdecode(path))
    stem, suffix = _split(name)
    return rf"{re.escape(os.path.join(folder, stem))}(?:\.([0-9]{{4,}}))?{re.escape(suffix)}"


def _split(name: str) -> tuple[str, str]:
    """Where a part's number goes: `day.jsonl.gz` gives `day` and `.jsonl.gz`."""
    stem = re.sub(r"(\.\w+)?(\.gz)?\Z", "", name, count=1) or name
    return stem, name[len(stem) :]


class Parts:
    """`day.jsonl` is being written; `day.0001.jsonl` is the oldest part before it.

    A recording that is already there becomes a part. Any other file is never overwritten.
    """

    def __init__(self, path: Path, keep: int, limit: float) -> None:
        if path.exists() and not path.is_file():
            raise FileExistsError(f"{path}: a recording must be a regular file")
        path = path.resolve()
        self.path, self._keep, self._budget = path, keep, keep * limit
        self._stem, self._suffix = _split(path.name)
        self._descriptor: int | None = None
        self.size = 0  # Before compression.
        if os.fstat(self._open()).st_size:
            if not is_recording(path):
                self.close()
                raise FileExistsError(f"{path}: it exists and is not a recording")
            self.rotate()

    def _open(self) -> int:
        if self._descriptor is None:
            flags = os.O_CREAT | os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
            self._descriptor = os.open(self.path, flags, 0o600)
            if not try_lock(self._descriptor):
                self.close()
                raise FileExistsError(f"{self.path}: another instance is recording to it")
        return self._descriptor

    def notice_removal(self) -> None:
        """Start anew when the file was deleted or emptied, as a log rotator does."""
        if self.size and not (self.path.exists() and self.path.stat().st_size):
            self.close()
            self.size = 0

    def append(self, chunks: Iterable[bytes]) -> None:
        """All of it or none, so that a full disk leaves no half line."""
        descriptor = self._open()
        end, size = os.fstat(descriptor).st_size, self.size
        try:
            for data in chunks:
                # Each write is a gzip member of its own, and so is readable at once.
                rest = memoryview(gzip.compress(data, 6) if self._suffix.endswith(".gz") else data)
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
                size += len(data)
        except Exception:
            with suppress(OSError):
                os.ftruncate(descriptor, end)
            raise
        self.size = size

    def _part(self, number: int) -> Path:
        return self.path.with_name(f"{self._stem}.{number:04}{self._suffix}")

    def _numbered(self) -> list[tuple[int, Path]]:
        pattern = re.compile(parts_pattern(self.path.name))
        matches = ((pattern.fullmatch(each.name), each) for each in self.path.parent.iterdir())
        return sorted((int(match[1]), each) for match, each in matches if match and match[1])

    def files(self) -> list[Path]:
        self._part(0).unlink(missing_ok=True)  # A draft that a crash has left.
        paths = [*(each for _, each in self._numbered()), self.path]
        return [each for each in paths if is_recording(each)]

    def rewrite(self, path: Path, lines: Iterable[bytes], is_wanted: Callable[[], bool]) -> None:
        """A crash leaves the old content or the new. `is_wanted` is asked after the last line."""
        draft = self._part(0)  # A name that the workspace's sources know as ours.
        try:
            draft.touch(0o600)
            with _opener(draft)(draft, "wb") as file:
                size = sum(map(file.write, lines))
            if is_wanted():
                if path == self.path:
                    self.close()
                draft.replace(path)
                self.size = size if path == self.path else self.size
        finally:
            draft.unlink(missing_ok=True)
            self._open()

    def rotate(self) -> None:
        numbered = self._numbered()
        number = numbered[-1][0] + 1 if numbered else 1
        newest = self._part(number)
        self.close()
        with suppress(FileNotFoundError):
            self.path.rename(newest)
        self.size = 0
        ours = [each for _, each in numbered if is_recording(each)]
        # Short parts, as a crash loop leaves them, do not push out the ones before.
        total = 0
        for count, each in enumerate(reversed([*ours, newest]), 1):
            with suppress(FileNotFoundError):
                total += each.stat().st_size
                if count > self._keep and (total > self._budget or count > _MAX_PARTS):
                    each.unlink()
        self._open()

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)


def _opener(path: Path) -> Callable[[Path, str], Any]:
    return gzip.open if path.suffix == ".gz" else open


def lines_in(path: Path) -> Iterator[bytes]:
    """Up to where it was cut off, if it was."""
    with _opener(path)(path, "rb") as file, suppress(EOFError):
        yield from file


def is_recording(path: Path) -> bool:
    try:
        with _opener(path)(path, "rb") as file:
            return bool(file.read(len(SIGNATURE)) == SIGNATURE)
    except (OSError, EOFError, zlib.error):
        return False
