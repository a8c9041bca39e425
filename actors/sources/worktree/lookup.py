"""Finding single paths in the bytes of an index, which is never parsed whole."""

import struct
from bisect import bisect_left

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.worktree.config import config_or_fallback
from ambient_awareness.actors.sources.worktree.errors import NeedsGit
from ambient_awareness.actors.sources.worktree.index import (
    OID_SIZES,
    Entries,
    Entry,
    index_file,
    read_entries,
    read_extensions,
    read_header,
    skip_entries,
)
from ambient_awareness.actors.sources.worktree.layout import Layout

_BLOCK = 32
_MOST_PARSED = 16


class IndexLookup:
    """Entries are sorted, so it notes where each block of them starts and parses one block.

    A collapsed folder of a sparse index is one entry, whose path ends in a slash.
    Raises `NeedsGit` for a split index, which does not itself list every path.
    """

    def __init__(self, git_dir: bytes, oid_size: int) -> None:
        self._oid_size = oid_size
        self._data, self.mtime_ns = index_file(git_dir, oid_size)
        self._starts: list[int] = []
        self._before: list[bytes] = []  # the path that precedes each block
        # One edit asks a dozen times about the same few blocks.
        self._parsed: dict[int, Entries] = {}
        try:
            self._mark_blocks()
        except (struct.error, ValueError, LookupError):
            raise NeedsGit("the index is corrupt") from None

    def entry(self, path: bytes) -> Entry | None:
        found = self._first_from(path)
        return found[1] if found and found[0] == path else None

    def has_folder(self, folder: bytes) -> bool:
        """`folder` ends in a slash."""
        found = self._first_from(folder)
        return found is not None and found[0].startswith(folder)

    def _mark_blocks(self) -> None:
        self._version, self._count, at = read_header(self._data)
        path = b""
        for done in yielding_gil(range(0, self._count, _BLOCK)):
            self._starts.append(at)
            self._before.append(path)
            count = min(_BLOCK, self._count - done)
            at, path = skip_entries(self._data, self._version, self._oid_size, at, path, count)
        if b"link" in read_extensions(self._data, at, len(self._data) - self._oid_size):
            raise NeedsGit("the index is split")

    def _first_from(self, path: bytes) -> tuple[bytes, Entry] | None:
        block = bisect_left(self._before, path) - 1
        if block < 0:
            return None
        return next((found for found in self._entries_of(block) if found[0] >= path), None)

    def _entries_of(self, block: int) -> Entries:
        if (entries := self._parsed.get(block)) is None:
            if len(self._parsed) >= _MOST_PARSED:
                self._parsed = {}
            at, before = self._starts[block], self._before[block]
            count = min(_BLOCK, self._count - block * _BLOCK)
            entries, _ = read_entries(self._data, self._version, self._oid_size, at, before, count)
            self._parsed[block] = entries
        return entries


def index_lookup(layout: Layout) -> IndexLookup | None:
    """`None` for an index that is split or cannot be read."""
    try:
        return IndexLookup(layout.git_dir, OID_SIZES[config_or_fallback(layout).algorithm])
    except (NeedsGit, OSError, KeyError):
        return None
