"""Telling a file that changed from one that was only saved again."""

import os
import stat
import zlib
from collections.abc import Mapping
from os.path import join

from ambient_awareness.actors.sources.files.listing import Stamp
from ambient_awareness.actors.sources.worktree.safe_open import open_regular
from ambient_awareness.events.files import FileEntry

LARGEST_READ = 4 << 20
READ_PER_PASS = 128 << 20


def entries_of(top: bytes, stamps: Mapping[bytes, Stamp]) -> dict[bytes, FileEntry]:
    """Read the files, the smallest first, for as long as the allowance of one pass lasts."""
    entries, left = {}, READ_PER_PASS
    for path in sorted(stamps, key=lambda path: (stamps[path].size, path)):
        stamp, digest = stamps[path], None
        if stamp.size <= min(left, LARGEST_READ):
            left -= stamp.size
            digest = _digest(join(top, path), stamp)
        entries[path] = stamp.mtime_ns / 1e9, stamp.size, digest
    return entries


def _digest(path: bytes, stamp: Stamp) -> int | None:
    try:
        if stat.S_ISLNK(stamp.mode):
            return zlib.crc32(os.readlink(path))
        # Opening a device or a pipe can have effects, and files under /proc claim to be empty.
        if not (stat.S_ISREG(stamp.mode) and stamp.size):
            return 0
        with open_regular(path, follow=False) as file:
            return zlib.crc32(file.read(stamp.size))
    except OSError:
        return None
