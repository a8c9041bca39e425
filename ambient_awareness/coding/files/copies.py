"""Copies of the files that a conversation has seen, against which it is told the changed lines."""

import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

from ambient_awareness.actors.sources.worktree.changed_lines import Difference, difference
from ambient_awareness.actors.sources.worktree.safe_open import open_regular
from ambient_awareness.actors.sources.worktree.secret_files import holds_secrets, is_showable
from ambient_awareness.coding.memo import Memo
from ambient_awareness.coding.others.cards import Others

MOST_FILES = 100
LARGEST = 256 << 10
_GONE = "…".encode()  # A line that has since been removed.


class Copies:
    """They lie in the conversation's folder, and go with it."""

    def __init__(self, memo: Memo, others: Others) -> None:
        self._seen, self._others = memo.seen, others

    def compare(self, path: str) -> Difference | None:
        """`None` when either version cannot be shown."""
        if path not in self._seen:
            return None
        with suppress(OSError):
            kept = self._place(path).read_bytes()
            if (now := _showable(path)) is None:
                return None
            if kept.startswith(erased := self._erased(path)):
                lines = {_digest(line): line for line in now.split(b"\n")}
                digests = kept.removeprefix(erased).split()
                return difference(b"\n".join(lines.get(e, _GONE) for e in digests), now)
            if zlib.crc32(kept) == self._seen.get(path):  # A hook may have died in between.
                return difference(kept, now)
        return None

    def erase_contents(self) -> None:
        """Only a digest of each line stays, by which a resumed conversation is told what is new."""
        for path in self._seen:
            with suppress(OSError):
                if not (kept := self._place(path).read_bytes()).startswith(b"\0"):
                    digests = b" ".join(map(_digest, kept.split(b"\n")))
                    self._others.write(self._place(path).name, self._erased(path) + digests)

    def _erased(self, path: str) -> bytes:
        return f"\0{self._seen.get(path)} ".encode()

    def keep(self, path: str) -> None:
        """The conversation has now seen this file, which git must not ignore."""
        data, known = _showable(path), self._seen.pop(path, None)
        self._seen[path] = checksum = None if data is None else zlib.crc32(data)
        with suppress(OSError):
            if len(self._seen) > MOST_FILES:
                del self._seen[oldest := next(iter(self._seen))]
                self._place(oldest).unlink(missing_ok=True)
            if data is None:
                self._place(path).unlink(missing_ok=True)
            elif checksum != known or not self._place(path).exists():
                self._others.write(self._place(path).name, data)

    def _place(self, path: str) -> Path:
        return Path(self._others.folder, hashlib.sha256(os.fsencode(path)).hexdigest()[:24])


def _digest(line: bytes) -> bytes:
    return b"%x" % (zlib.crc32(line) & 0xFFFFFF)


def _showable(path: str) -> bytes | None:
    """The content of a small file of text that is not one of secrets."""
    if holds_secrets(path):
        return None
    try:
        with open_regular(os.fsencode(path), follow=False) as file:
            data = file.read(LARGEST + 1)
    except OSError:
        return None
    return data if len(data) <= LARGEST and is_showable(data) else None
