"""Handing git an index that it can read without writing anything.

Git stores trees whenever it expands or collapses a sparse index, and it renews the shared part of
a split index on every read. No option stops either, so it gets a plain copy of such an index.
"""

import hashlib
import os
import stat
import struct
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os.path import exists, join
from typing import BinaryIO, NamedTuple

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.git.sparse import all_absent, expand
from ambient_awareness.actors.sources.worktree.cache import LastValueCache
from ambient_awareness.actors.sources.worktree.config import GitConfig
from ambient_awareness.actors.sources.worktree.errors import NeedsGit, Unreadable
from ambient_awareness.actors.sources.worktree.index import (
    EXTENDED,
    NAME_LENGTH,
    Entries,
    is_sparse,
    parse_index,
)
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.paths import signature
from ambient_awareness.actors.sources.worktree.safe_open import open_regular

# The extension that marks a sparse index is empty, and only one of 44 bytes at most follows it.
_SPARSE_MARK = b"sdir\0\0\0\0"
_TAIL_BYTES = 4096
# In a copy, one file of this name stands for all that is in a collapsed folder.
_PLACEHOLDER = b"(collapsed)"


class SafeIndex(NamedTuple):
    path: str  # for GIT_INDEX_FILE
    descriptors: tuple[int, ...] = ()  # what git must inherit for that path to work
    version: object = None
    placeholders: frozenset[bytes] = frozenset()


class _Copy(NamedTuple):
    data: bytes
    collapsed: list[bytes]


def no_index(layout: Layout) -> SafeIndex:
    """Git takes a missing index for an empty one."""
    return SafeIndex(os.fsdecode(join(layout.git_dir, b"no-such-index")))


class SafeIndexes:
    """Keeps its last copy until the index changes. No file stays open between reads."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._copy: LastValueCache[_Copy] = LastValueCache()

    @contextmanager
    def open(self, config: GitConfig, head_tree: Callable[[], bytes | None]) -> Iterator[SafeIndex]:
        """Where `head_tree` gives `None`, the copy lists every file and has no placeholders."""
        path = join(self._layout.git_dir, b"index")
        try:
            file = open_regular(path)
        except FileNotFoundError:
            yield no_index(self._layout)
            return
        except OSError as error:
            raise Unreadable(f"the index cannot be opened: {error.strerror}") from error
        with file:
            version, sparse = signature(file.fileno()), _may_be_sparse(file)
            if not sparse and not _is_split(file, self._layout.git_dir):
                # Git gets the very file that was checked: a sparse one may replace it any moment.
                yield (_inherited(file) or SafeIndex(os.fsdecode(path)))._replace(version=version)
                return
            tree = head_tree() if sparse else None
            copy = self._copy.get(
                (version, tree),
                lambda: self._plain_copy(file, config, tree),
                valid=lambda last: all_absent(self._layout.root, last.collapsed),
            )
            mtime_ns = os.fstat(file.fileno()).st_mtime_ns
        placeholders = frozenset(folder + _PLACEHOLDER for folder in copy.collapsed)
        with _scratch_index(copy.data, mtime_ns) as index:
            yield index._replace(version=(version, placeholders), placeholders=placeholders)

    def _plain_copy(self, file: BinaryIO, config: GitConfig, head_tree: bytes | None) -> _Copy:
        layout = self._layout
        file.seek(0)
        try:
            with Objects(layout, config) as objects:
                entries, extensions = parse_index(file.read(), layout.git_dir, objects.oid_size)
                if is_sparse(entries):
                    entries, extensions = expand(entries, layout.root, objects, head_tree), {}
        except NeedsGit as reason:
            raise Unreadable(f"{reason}, and git would write to read this index") from reason
        collapsed = {
            path: each.oid for path, each in yielding_gil(entries) if stat.S_ISDIR(each.mode)
        }
        # These two only save git time.
        kept = {name: data for name, data in extensions.items() if name in (b"TREE", b"UNTR")}
        if collapsed:
            kept[b"TREE"] = _cached_trees(collapsed)
        return _Copy(_encode(entries, kept, config.algorithm), list(collapsed))


def _may_be_sparse(file: BinaryIO) -> bool:
    """By the file itself, since the config need not agree with it."""
    file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
    return _SPARSE_MARK in file.read()


def _is_split(file: BinaryIO, git_dir: bytes) -> bool:
    """Shared parts outlive their use, so the index must also name one."""
    prefix = b"sharedindex."
    shared = {name.removeprefix(prefix) for name in os.listdir(git_dir) if name.startswith(prefix)}
    if not shared:
        return False
    file.seek(0)
    data, at = file.read(), 0
    while (at := data.find(b"link", at) + 1) > 0:
        start = at + 7  # past the extension's name and size
        if any(data[start : start + size].hex().encode() in shared for size in (20, 32)):
            return True
    return False


def _encode(entries: Entries, extensions: dict[bytes, bytes], algorithm: str) -> bytes:
    """An index of version 3."""
    digest = hashlib.new(algorithm)
    fixed = struct.Struct(f">4I4x2IQI{digest.digest_size}sH")
    data = bytearray(struct.pack(">4sII", b"DIRC", 3, len(entries)))
    for path, (ctime, mtime, inode, mode, owner, size, oid, flags) in yielding_gil(entries):
        if stat.S_ISDIR(mode):
            path, mode = path + _PLACEHOLDER, 0o100644
        start, extended = len(data), flags >> 16
        flags = flags & 0xFFFF & ~(EXTENDED | NAME_LENGTH) | min(len(path), NAME_LENGTH)
        times = *divmod(ctime, 10**9), *divmod(mtime, 10**9)
        data += fixed.pack(*times, inode, mode, owner, size, oid, flags | EXTENDED * bool(extended))
        if extended:
            data += extended.to_bytes(2)
        data += path
        data += bytes(8 - (len(data) - start) % 8)
    for name, content in extensions.items():
        data += struct.pack(">4sI", name, len(content)) + content
    digest.update(data)
    data += digest.digest()
    return bytes(data)


def _cached_trees(collapsed: dict[bytes, bytes]) -> bytes:
    """Says which tree each placeholder stands for. Git skips a folder whose tree is HEAD's."""
    below: dict[bytes, set[bytes]] = {}
    for folder in yielding_gil(collapsed):
        parent = b""
        for name in folder.split(b"/")[:-1]:
            below.setdefault(parent, set()).add(name)
            parent += name + b"/"
    records, pending = [], [(b"", b"")]
    while pending:
        folder, name = pending.pop()
        if folder in collapsed:
            records.append(name + b"\x001 0\n" + collapsed[folder])
        else:  # A count of -1 says that this folder's own tree is not known.
            records.append(name + b"\0-1 %d\n" % len(below[folder]))
            pending += ((folder + child + b"/", child) for child in below[folder])
    return b"".join(records)


def _inherited(file: BinaryIO) -> SafeIndex | None:
    """An open file as a child can name it, on systems that have such names."""
    if sys.platform == "win32":
        return None
    number = file.fileno()
    path = f"/dev/fd/{number}"
    # In the child, the first three numbers are its pipes.
    return SafeIndex(path, (number,)) if number > 2 and exists(path) else None


@contextmanager
def _scratch_index(data: bytes, mtime_ns: int) -> Iterator[SafeIndex]:
    """It has the real index's time, by which git tells whose recorded times it may trust."""
    if file := _memory_file():
        with file:
            if index := _inherited(file):
                file.write(data)
                file.flush()
                os.utime(file.fileno(), ns=(mtime_ns, mtime_ns))
                yield index
                return
    with tempfile.TemporaryDirectory(prefix="ambient-") as folder:
        with open(path := join(folder, "index"), "wb") as file:
            file.write(data)
        os.utime(path, ns=(mtime_ns, mtime_ns))
        yield SafeIndex(path)


def _memory_file() -> BinaryIO | None:
    if sys.platform != "linux":
        return None
    try:
        return os.fdopen(os.memfd_create("index"), "wb")
    except (AttributeError, OSError):  # Some builds of Python, and some sandboxes, lack the call.
        return None
