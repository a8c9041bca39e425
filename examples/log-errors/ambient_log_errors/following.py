"""Reading what is added to a file, as `tail -F` does."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

_LONGEST_LINE = 1 << 16  # A longer one is read in pieces.
_TAIL = 256
_QUIET_LOOKS = 60  # A program may write to a rotated file until it reopens its log.


class OpenLog:
    def __init__(self, path: Path) -> None:
        if not stat.S_ISREG(path.stat().st_mode):  # To open a pipe would be to wait on it.
            raise OSError(f"{path} is not a regular file")
        self.file = path.open("rb")
        self.quiet_looks = 0
        self._tail = b""  # The last bytes that were read, to notice that they have been replaced.

    def skip_to_end(self) -> None:
        self.file.seek(max(0, self.file.seek(0, os.SEEK_END) - _TAIL))
        self._tail = self.file.read(_TAIL)

    def new_lines(self) -> Iterator[bytes]:
        file, self.quiet_looks = self.file, self.quiet_looks + 1
        position, end = file.tell(), file.seek(0, os.SEEK_END)
        file.seek(position - len(self._tail))
        if file.read(len(self._tail)) != self._tail:  # It was emptied, and may have grown again.
            file.seek(0)
            self._tail = b""
        while file.tell() < end and (line := file.readline(_LONGEST_LINE)):
            if not (line.endswith(b"\n") or len(line) == _LONGEST_LINE):
                file.seek(-len(line), os.SEEK_CUR)  # Its writer has yet to finish it.
                return
            self._tail, self.quiet_looks = (self._tail + line)[-_TAIL:], 0
            yield line


class Follower:
    """Follows a log that is renamed and made anew, or copied and emptied. For one thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._logs: list[OpenLog] = []  # Those that were rotated, and last the current one.
        self._has_looked = self._was_missing = False

    def new_lines(self) -> Iterator[bytes]:
        """The whole lines since the last call. The first call only finds the end of the file."""
        is_first, self._has_looked = not self._has_looked, True
        try:
            self._notice_rotation()
        except FileNotFoundError:
            # In the middle of a rotation it is missing for a moment.
            was_missing, self._was_missing = self._was_missing, True
            if was_missing or not self._logs:
                raise
        else:
            self._was_missing = False
        if is_first:
            self._logs[-1].skip_to_end()
        for log in self._logs:
            yield from log.new_lines()
        for log in self._logs[:-1]:
            if log.quiet_looks >= _QUIET_LOOKS:
                log.file.close()
                self._logs.remove(log)

    def _notice_rotation(self) -> None:
        current = os.fstat(self._logs[-1].file.fileno()) if self._logs else None
        if current is None or not os.path.samestat(current, self._path.stat()):
            if self._logs:
                self._logs[-1].quiet_looks = 0
            self._logs.append(OpenLog(self._path))
