"""Telling a file that changed from one that was only saved again."""

import os
import stat
import zlib
from collections.abc import Mapping
from os.path import join

from ambient_awareness.actors.sources.files.listing import Stamp, stamp_of
from ambient_awareness.actors.sources.worktree.safe_open import open_regular
from ambient_awareness.events.workspace import FileEntry

LARGEST_READ = 4 << 20
READ_PER_PASS = 128 << 20


def unread_entry(stamp: Stamp) -> FileEntry:
    return stamp.mtime, stamp.size, None


def worth_reading(stamps: Mapping[bytes, Stamp]) -> list[bytes]:
    """The smallest first, for as long as the allowance of one pass lasts."""
    paths, left = [], READ_PER_PASS
    for path in sorted(stamps, key=lambda path: stamps[path].size):
        if (size := stamps[path].size) > min(left, LARGEST_READ):
            break
        left -= size
        paths.append(path)
    return paths


def read_entry(top: bytes, path: bytes, stamp: Stamp) -> FileEntry:
    return stamp.mtime, stamp.size, _digest(join(top, path), stamp)


def _digest(path: bytes, stamp: Stamp) -> int | None:
    mode, size = stamp.mode, stamp.size
    try:
        if stat.S_ISLNK(mode):
            return zlib.crc32(os.readlink(path))
        # Opening a device or a pipe can have effects, and files under /proc claim to be empty.
        if not (stat.S_ISREG(mode) and size):
            return 0
        with open_regular(path, follow=False) as file:
            digest = zlib.crc32(file.read(size))
            # If it was written meanwhile, that change must still show in the next pass.
            return digest if stamp_of(os.fstat(file.fileno())) == stamp else None
    except OSError:
        return None
