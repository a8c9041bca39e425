"""Commits, trees and blobs, through dulwich's object store."""

import os
import re
import stat
from collections.abc import Container, Iterator
from itertools import takewhile
from os.path import join
from typing import TYPE_CHECKING, Self

from ambient_awareness.actors.sources.git.status import LogEntry
from ambient_awareness.actors.sources.worktree.config import GitConfig
from ambient_awareness.actors.sources.worktree.errors import NeedsGit
from ambient_awareness.actors.sources.worktree.index import OID_SIZES
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.paths import readable

if TYPE_CHECKING:
    from dulwich.object_store import DiskObjectStore

_Children = dict[bytes, tuple[int, bytes]]


class Objects:
    """Opens the store on first use, so a pass that needs no object opens no pack. Ids are hex."""

    def __init__(self, layout: Layout, config: GitConfig) -> None:
        self.algorithm = config.algorithm
        self.oid_size = OID_SIZES[config.algorithm]
        self._path = os.fsdecode(join(layout.common_dir, b"objects"))
        self._store: DiskObjectStore | None = None
        self._searched: dict[bytes, _Children] = {}  # Many paths share their first folders.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._store is not None:
            self._store.close()

    def content(self, sha: bytes) -> bytes:
        from dulwich.object_format import get_object_format
        from dulwich.object_store import DiskObjectStore
        from dulwich.objects import ObjectID

        if self._store is None:
            object_format = get_object_format(self.algorithm)
            self._store = DiskObjectStore(self._path, object_format=object_format)
        try:
            return self._store.get_raw(ObjectID(sha))[1]
        except KeyError:
            raise NeedsGit(f"object {readable(sha[:12])} is missing") from None

    def commit(self, sha: bytes) -> LogEntry:
        return _parse_commit(sha, self.content(sha))

    def tree_of(self, commit: bytes) -> bytes:
        return self.content(commit).partition(b"\n")[0].removeprefix(b"tree ")

    def children(self, tree: bytes) -> _Children:
        """The mode and id of each name in a tree. A folder's name ends in a slash."""
        from dulwich.objects import parse_tree

        found = {}
        for name, mode, sha in parse_tree(self.content(tree), self.oid_size):
            if stat.S_ISREG(mode):  # old trees hold modes such as 664
                mode = 0o100755 if mode & 0o100 else 0o100644
            found[name + b"/" if stat.S_ISDIR(mode) else name] = (mode, bytes(sha))
        return found

    def find(self, tree: bytes | None, path: bytes) -> bytes | None:
        """The id of what a tree has at a path. A folder's path ends in a slash."""
        for name in re.findall(rb"[^/]+/?", path):
            if tree is None:
                return None
            if tree not in self._searched:
                self._searched[tree] = self.children(tree)
            tree = self._searched[tree].get(name, (0, None))[1]
        return tree

    def differences(self, before: bytes | None, after: bytes | None) -> Iterator[bytes]:
        """The paths at which two trees differ, in git's order. Equal folders are not entered."""
        pending = [(b"", before, after)]
        while pending:
            path, before, after = pending.pop()
            if path and not path.endswith(b"/"):
                yield path
                continue
            old, new = (self.children(tree) if tree else {} for tree in (before, after))
            for name in sorted({name for name, _ in old.items() ^ new.items()}, reverse=True):
                pending.append(
                    (path + name, old.get(name, (0, None))[1], new.get(name, (0, None))[1])
                )

    def files(self, tree: bytes, skipped: Container[bytes]) -> _Children:
        """Every path in a tree that is outside the `skipped` folders, with its mode and id."""
        found, pending = {}, [(b"", tree)]
        while pending:
            prefix, tree = pending.pop()
            for name, child in self.children(tree).items():
                if not name.endswith(b"/"):
                    found[prefix + name] = child
                elif prefix + name not in skipped:
                    pending.append((prefix + name, child[1]))
        return found


def _parse_commit(sha: bytes, raw: bytes) -> LogEntry:
    """Lenient, as git is: real histories hold commits with malformed names and dates."""
    head, _, message = raw.partition(b"\n\n")
    fields = [line.partition(b" ")[::2] for line in head.split(b"\n")]
    last = dict(fields)
    stamp = last.get(b"committer", b"").rpartition(b">")[2].split()[:1]
    encoding = readable(last.get(b"encoding", b"utf-8"))
    paragraph = takewhile(bool, (line.rstrip() for line in message.strip().split(b"\n")))
    return LogEntry(
        sha=sha.decode(),
        parents=tuple(value for key, value in fields if key == b"parent"),
        time=int(stamp[0]) if stamp and stamp[0].isdigit() else 0,
        author=_decode(last.get(b"author", b"").partition(b"<")[0].strip(), encoding),
        subject=_decode(b" ".join(paragraph), encoding),
    )


def _decode(text: bytes, encoding: str) -> str:
    try:
        return readable(text.decode(encoding).encode())
    except (LookupError, ValueError):
        return readable(text)
