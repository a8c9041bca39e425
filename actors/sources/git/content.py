"""Whether a file differs from its index entry: by `lstat` if that can tell, else by hashing."""

import hashlib
import os
import stat
import time
from os.path import join, lexists

from ambient_awareness.actors.sources.git.conversion import Attributes, LineEnds, is_crlf_text
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.worktree.config import GitConfig
from ambient_awareness.actors.sources.worktree.errors import NeedsGit
from ambient_awareness.actors.sources.worktree.index import SKIP_WORKTREE, Entry, Index
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.lookup import IndexLookup
from ambient_awareness.actors.sources.worktree.paths import changed_ns, signature_of
from ambient_awareness.actors.sources.worktree.safe_open import open_regular

Verdicts = dict[bytes, tuple[object, bool]]

_LOW_32 = 0xFFFFFFFF
_CHUNK = 1 << 20
_LARGEST_CONVERTED = 64 << 20
# A file written again within its file system's clock step keeps its times.
_SETTLED_NS = 2 * 10**9


def has_same_stat(entry: Entry, info: os.stat_result, config: GitConfig) -> bool:
    """For a file of the entry's size: whether all else that git is set to compare is the same."""
    if not entry.size or entry.mtime_ns != info.st_mtime_ns:
        return False
    # Git for Windows records no inode.
    is_same = entry.inode in (0, info.st_ino & _LOW_32) and (
        entry.ctime_ns == info.st_ctime_ns or not config.flag(b"core.trustctime", True)
    )
    return is_same or config.get(b"core.checkstat") == b"minimal"


class Comparison:
    """One pass. It takes the last pass's `verdicts`, so a touched file is hashed only once."""

    def __init__(
        self,
        layout: Layout,
        config: GitConfig,
        index: Index | IndexLookup,
        objects: Objects,
        known: Verdicts,
    ) -> None:
        self.verdicts: Verdicts = {}
        self._known = known
        self._root = layout.root
        self._objects = objects
        self._attributes = Attributes(layout, config, self.stored_rules)
        self._index = index
        self._index_time = index.mtime_ns - index.mtime_ns % 10**9
        self._mode_bits = config.mode_bits
        self._symlinks = config.flag(b"core.symlinks", True)
        self._config = config

    def stored_rules(self, path: bytes) -> bytes:
        """Git reads a file of rules from the index when a sparse checkout has left it out."""
        entry = self._index.entry(path)
        if entry and entry.flags & SKIP_WORKTREE and not lexists(join(self._root, path)):
            return self._objects.content(entry.oid.hex().encode())
        return b""

    def differs(self, path: bytes, entry: Entry, info: os.stat_result) -> bool:
        if stat.S_ISLNK(entry.mode):
            stands_in = not self._symlinks and stat.S_ISREG(info.st_mode)
            if not (stands_in or stat.S_ISLNK(info.st_mode)):
                return True
        elif (entry.mode ^ info.st_mode) & self._mode_bits:
            return True
        if entry.size != info.st_size & _LOW_32:
            # Git writes a size of 0 for an entry whose times it could not trust.
            return bool(entry.size) or self._content_differs(path, entry, info)
        vouched = entry.mtime_ns < self._index_time and has_same_stat(entry, info, self._config)
        return not vouched and self._content_differs(path, entry, info)

    def _content_differs(self, path: bytes, entry: Entry, info: os.stat_result) -> bool:
        if not info.st_size:
            return self._hash(b"") != entry.oid
        if stat.S_ISLNK(info.st_mode):
            return self._hash(os.readlink(join(self._root, path))) != entry.oid
        line_ends = self._attributes.line_ends(path)
        key = signature_of(info), entry.oid, line_ends
        known_key, verdict = self._known.get(path, (None, False))
        if known_key != key:
            try:
                verdict = self._hash_file(path, entry, info.st_size, line_ends) != entry.oid
            except (FileNotFoundError, PermissionError):
                return True
        if time.time_ns() - changed_ns(info) > _SETTLED_NS:
            self.verdicts[path] = (key, verdict)
        return verdict

    def _hash_file(self, path: bytes, entry: Entry, size: int, line_ends: LineEnds) -> bytes:
        with open_regular(join(self._root, path), follow=False) as file:
            data = file.read(min(size, _CHUNK))
            if line_ends == "kept" or (line_ends == "auto" and b"\0" in data):
                digest = hashlib.new(self._objects.algorithm, b"blob %d\0" % size + data)
                while chunk := file.read(_CHUNK):
                    digest.update(chunk)
                return digest.digest()
            if size > _LARGEST_CONVERTED:
                raise NeedsGit("a very large file needs its line ends converted")
            data += file.read(size - len(data))
        if line_ends == "text" or (is_crlf_text(data) and not self._stored_with_crlf(entry)):
            data = data.replace(b"\r\n", b"\n")
        return self._hash(data)

    def _stored_with_crlf(self, entry: Entry) -> bool:
        return is_crlf_text(self._objects.content(entry.oid.hex().encode()))

    def _hash(self, data: bytes) -> bytes:
        return hashlib.new(self._objects.algorithm, b"blob %d\0" % len(data) + data).digest()
