"""A small parser for git's index, versions 2 to 4, split and sparse too. dulwich's is slow."""

import heapq
import os
import stat
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from os.path import join
from typing import NamedTuple

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.worktree.errors import NeedsGit, Unreadable
from ambient_awareness.actors.sources.worktree.safe_open import open_regular

OID_SIZES = {"sha1": 20, "sha256": 32}
GITLINK = 0o160000
ASSUME_UNCHANGED = 0x8000
STAGE = 0x3000
# The extended flags are kept above the ordinary sixteen.
SKIP_WORKTREE = 0x4000 << 16
INTENT_TO_ADD = 0x2000 << 16
SPECIAL = ASSUME_UNCHANGED | SKIP_WORKTREE | INTENT_TO_ADD
EXTENDED = 0x4000
NAME_LENGTH = 0xFFF
_HEADER = struct.Struct(">4sII")


class Entry(NamedTuple):
    ctime_ns: int
    mtime_ns: int
    inode: int
    mode: int  # a folder's, for a collapsed folder of a sparse index
    owner: int  # the user and the group
    size: int
    oid: bytes
    flags: int


Entries = list[tuple[bytes, Entry]]


@dataclass(slots=True)
class Folder:
    files: dict[bytes, Entry] = field(default_factory=dict)
    folders: set[bytes] = field(default_factory=set)


class Index:
    """The entries by folder (`b""`, `b"src/"`), so that one folder can be checked alone."""

    def __init__(self, entries: Entries, tree: bytes | None, mtime_ns: int):
        self.tree = tree  # what a commit would hold, when git has worked that out
        self.mtime_ns = mtime_ns
        self.folders = {b"": Folder()}
        self.conflicted: set[bytes] = set()
        self.submodules: dict[bytes, str] = {}
        self.collapsed: set[bytes] = set()  # the folders whose files a sparse index does not list
        for path, entry in yielding_gil(entries):
            cut = path.rfind(b"/", 0, -1) + 1
            folder = self.folders.get(path[:cut]) or self._add_folder(path[:cut])
            if entry.mode == stat.S_IFDIR:
                self.collapsed.add(path)
                continue
            folder.files[path[cut:]] = entry
            if entry.flags & STAGE:
                self.conflicted.add(path)
            elif entry.mode == GITLINK and not entry.flags & (SKIP_WORKTREE | ASSUME_UNCHANGED):
                self.submodules[path] = entry.oid.hex()

    def entry(self, path: bytes) -> Entry | None:
        cut = path.rfind(b"/") + 1
        folder = self.folders.get(path[:cut])
        return folder.files.get(path[cut:]) if folder else None

    def under(self, top: bytes = b"") -> Iterator[tuple[bytes, Entry]]:
        pending = [top]
        while pending:
            prefix = pending.pop()
            folder = self.folders[prefix]
            pending += (prefix + name + b"/" for name in folder.folders)
            for name, entry in folder.files.items():
                yield prefix + name, entry

    def _add_folder(self, path: bytes) -> Folder:
        """With those above it. A path may be deeper than Python can recurse."""
        above = b""
        for name in path.split(b"/")[:-1]:
            self.folders[above].folders.add(name)
            above += name + b"/"
            if above not in self.folders:
                self.folders[above] = Folder()
        return self.folders[path]


def index_bytes(git_dir: bytes) -> int:
    """The size of the index, or of a larger shared part: a cheap measure of the tree's size."""
    with os.scandir(git_dir) as files:
        parts = (f for f in files if f.name == b"index" or f.name.startswith(b"sharedindex."))
        return max((part.stat().st_size for part in parts), default=0)


def index_file(git_dir: bytes, oid_size: int) -> tuple[bytes, int]:
    """Its bytes and its time. A missing one is an empty one."""
    try:
        with open_regular(join(git_dir, b"index")) as file:
            return file.read(), os.fstat(file.fileno()).st_mtime_ns
    except FileNotFoundError:
        return _HEADER.pack(b"DIRC", 2, 0) + bytes(oid_size), 0


def read_index(
    git_dir: bytes, oid_size: int, expand: Callable[[Entries], Entries] = lambda entries: entries
) -> Index:
    """The entries of a sparse index go through `expand`."""
    data, mtime_ns = index_file(git_dir, oid_size)
    entries, extensions = parse_index(data, git_dir, oid_size)
    if is_sparse(entries):
        entries = expand(entries)
    counts, _, rest = extensions.get(b"TREE", b"").partition(b"\n")
    tree = rest[:oid_size] if counts[:1] == b"\0" and counts[1:2] != b"-" else None
    return Index(entries, tree, mtime_ns)


def is_sparse(entries: Entries) -> bool:
    """By the entries, as git decides it: a split index may hold folders and not say so."""
    return any(entry.mode == stat.S_IFDIR for _, entry in yielding_gil(entries))


def parse_index(data: bytes, git_dir: bytes, oid_size: int) -> tuple[Entries, dict[bytes, bytes]]:
    """The entries in git's order, with those of a split index's shared part, and the extensions."""
    try:
        entries, extensions = _parse(data, oid_size)
        if link := extensions.get(b"link"):
            entries = _join_shared(git_dir, entries, link, oid_size)
    except (struct.error, ValueError, LookupError):
        raise Unreadable("the index is corrupt") from None
    except FileNotFoundError:
        raise Unreadable("the shared part of the index is missing") from None
    return entries, extensions


def _parse(data: bytes, oid_size: int) -> tuple[Entries, dict[bytes, bytes]]:
    version, count, at = read_header(data)
    entries, at = read_entries(data, version, oid_size, at, b"", count)
    return entries, read_extensions(data, at, len(data) - oid_size)


def read_header(data: bytes) -> tuple[int, int, int]:
    """The version, the number of entries, and the offset of the first."""
    magic, version, count = _HEADER.unpack_from(data)
    if magic != b"DIRC":
        raise ValueError
    if version not in (2, 3, 4):
        raise NeedsGit(f"the index has version {version}")
    return version, count, _HEADER.size


def read_entries(
    data: bytes, version: int, oid_size: int, at: int, path: bytes, count: int
) -> tuple[Entries, int]:
    """`count` entries from offset `at`, and where they end. `path` is the one before them."""
    fixed = struct.Struct(f">4I4x2IQI{oid_size}sH")
    entries = []
    for _ in yielding_gil(range(count)):
        start = at
        ctime, cns, mtime, mns, inode, mode, owner, size, oid, flags = fixed.unpack_from(data, at)
        at += fixed.size
        if flags & EXTENDED:
            flags |= (data[at] << 24) | (data[at + 1] << 16)
            at += 2
        if version == 4:
            strip, at = _varint(data, at)
            end = data.index(0, at)
            path, at = path[: max(len(path) - strip, 0)] + data[at:end], end + 1
        else:
            end = data.index(0, at)
            path, at = data[at:end], start + ((end - start + 8) & ~7)
        ctime, mtime = ctime * 10**9 + cns, mtime * 10**9 + mns
        entries.append((path, Entry(ctime, mtime, inode, mode, owner, size, oid, flags)))
    return entries, at


def skip_entries(
    data: bytes, version: int, oid_size: int, at: int, path: bytes, count: int
) -> tuple[int, bytes]:
    """Like `read_entries` but far faster, giving only the end and the last path."""
    flags_at = 40 + oid_size
    name = end = at
    for _ in range(count):
        name = at + flags_at + (4 if data[at + flags_at] & EXTENDED >> 8 else 2)
        if version == 4:
            strip, name = _varint(data, name)
            end = data.index(0, name)
            path, at = path[: max(len(path) - strip, 0)] + data[name:end], end + 1
        else:
            end = data.index(0, name)
            at += (end - at + 8) & ~7
    return at, path if version == 4 else data[name:end]


def read_extensions(data: bytes, at: int, end: int) -> dict[bytes, bytes]:
    found = {}
    while at < end:
        name, size = struct.unpack_from(">4sI", data, at)
        found[name], at = data[at + 8 : at + 8 + size], at + 8 + size
    if at != end:
        raise ValueError
    # An extension that starts with a capital may be skipped; any other changes the meaning.
    for name in found:
        if name not in (b"link", b"sdir") and not name[:1].isupper():
            raise NeedsGit("the index has an unknown extension")
    return found


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = data[at] & 0x7F
    while data[at] & 0x80:
        at += 1
        value = ((value + 1) << 7) | (data[at] & 0x7F)
        if value > len(data):  # No path is so long, and ever larger numbers take quadratic time.
            raise ValueError
    return value, at + 1


def _join_shared(git_dir: bytes, own: Entries, link: bytes, oid_size: int) -> Entries:
    """A split index lists only how it differs from a shared one: replaced entries, then new."""
    if not any(link[:oid_size]):
        return own
    with open_regular(join(git_dir, b"sharedindex." + link[:oid_size].hex().encode())) as file:
        shared, _ = _parse(file.read(), oid_size)
    if len(link) == oid_size:
        return _merged(shared, own)
    deleted, at = _bitmap(link, oid_size, len(shared))
    replaced, _ = _bitmap(link, at, len(shared))
    for position, (_, entry) in zip(sorted(replaced), own, strict=False):
        shared[position] = (shared[position][0], entry)
    kept = [item for position, item in yielding_gil(enumerate(shared)) if position not in deleted]
    return _merged(kept, own[len(replaced) :])


def _merged(shared: Entries, added: Entries) -> Entries:
    both = heapq.merge(shared, added, key=lambda item: (item[0], item[1].flags & STAGE))
    return list(yielding_gil(both))


def _bitmap(data: bytes, at: int, limit: int) -> tuple[set[int], int]:
    """The set bits of an EWAH bitmap, and the offset of what follows it."""
    (count,) = struct.unpack_from(">4xI", data, at)
    words = struct.unpack_from(f">{count}Q", data, at + 8)
    bits: set[int] = set()
    position = cursor = 0
    while cursor < count:
        marker = words[cursor]
        run, literals = 64 * ((marker >> 1) & 0xFFFFFFFF), marker >> 33
        if marker & 1:
            bits.update(range(position, min(position + run, limit)))
        position += run
        for word in words[cursor + 1 : cursor + 1 + literals]:
            bits.update(position + bit for bit in range(64) if word >> bit & 1)
            position += 64
        cursor += 1 + literals
    return bits, at + 12 + 8 * count
