"""Reading what is added to a file, as `tail -F` does."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_LONGEST_LINE = 1 << 16  # A longer one is read in pieces.
_TAIL = 256


class Follower:
    """Follows a log that is renamed and made anew, or copied and emptied. For one thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self._tail = b""  # The last bytes that were read, to notice that they have been replaced.
        self._has_looked = self._was_missing = False

    def new_lines(self) -> Iterator[bytes]:
        """The whole lines since the last call. The first call only finds the end of the file."""
        is_first, self._has_looked = not self._has_looked, True
        try:
            latest = self._open()
        except FileNotFoundError:
            # In the middle of a rotation it is missing for a moment.
            was_missing, self._was_missing = self._was_missing, True
            if self._file is None or was_missing:
                raise
            yield from self._rest(self._file)
            return
        self._was_missing = False
        if self._file and os.path.sameopenfile(self._file.fileno(), latest.fileno()):
            latest.close()
        else:
            if self._file:
                with self._file as rotated:
                    yield from self._rest(rotated, is_final=True)
            self._file, self._tail = latest, b""
            if is_first:
                latest.seek(max(0, latest.seek(0, os.SEEK_END) - _TAIL))
                self._tail = latest.read(_TAIL)
        yield from self._rest(self._file)

    def _open(self) -> BinaryIO:
        if not stat.S_ISREG(self._path.stat().st_mode):  # To open a pipe would be to wait on it.
            raise OSError(f"{self._path} is not a regular file")
        return self._path.open("rb")

    def _rest(self, file: BinaryIO, *, is_final: bool = False) -> Iterator[bytes]:
        position, end = file.tell(), file.seek(0, os.SEEK_END)
        file.seek(position - len(self._tail))
        if file.read(len(self._tail)) != self._tail:  # It was emptied, and may have grown again.
            file.seek(0)
            self._tail = b""
        while file.tell() < end and (line := file.readline(_LONGEST_LINE)):
            if not (line.endswith(b"\n") or len(line) == _LONGEST_LINE or is_final):
                file.seek(-len(line), os.SEEK_CUR)  # Its writer has yet to finish it.
                return
            self._tail = (self._tail + line)[-_TAIL:]
            yield line
