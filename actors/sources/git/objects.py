"""Commits, trees and blobs, through dulwich's object store."""

import os
import stat
from collections.abc import Container
from os.path import join
from typing import TYPE_CHECKING, NamedTuple

from ambient_awareness.actors.sources.git.status import LogEntry
from ambient_awareness.actors.sources.worktree.errors import NeedsGit
from ambient_awareness.actors.sources.worktree.index import OID_SIZES
from ambient_awareness.actors.sources.worktree.paths import readable

if TYPE_CHECKING:
    from dulwich.object_store import DiskObjectStore


class CommitObject(NamedTuple):
    tree: bytes
    parents: tuple[bytes, ...]
    entry: LogEntry


class Objects:
    """Opens the store on first use, so a pass that needs no object opens no pack. Ids are hex."""

    def __init__(self, common_dir: bytes, algorithm: str) -> None:
        self.algorithm = algorithm
        self.oid_size = OID_SIZES[algorithm]
        self._path = os.fsdecode(join(common_dir, b"objects"))
        self._store: DiskObjectStore | None = None

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
            self._store = None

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

    def commit(self, sha: bytes) -> CommitObject:
        return parse_commit(sha, self.content(sha))

    def children(self, tree: bytes) -> dict[bytes, tuple[int, bytes]]:
        """The mode and id of each name in a tree. A folder's name ends in a slash."""
        from dulwich.objects import parse_tree

        found = {}
        for name, mode, sha in parse_tree(self.content(tree), self.oid_size):
            if stat.S_ISREG(mode):  # old trees hold modes such as 664
                mode = 0o100755 if mode & 0o100 else 0o100644
            found[name + b"/" if stat.S_ISDIR(mode) else name] = (mode, bytes(sha))
        return found

    def blob_at(self, commit: bytes, path: bytes) -> bytes | None:
        *folders, name = path.split(b"/")
        sha: bytes | None = self.commit(commit).tree
        for part in (*(folder + b"/" for folder in folders), name):
            sha = self.children(sha).get(part, (0, None))[1] if sha else None
        return sha

    def files(self, tree: bytes, skipped: Container[bytes]) -> dict[bytes, tuple[int, bytes]]:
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


def parse_commit(sha: bytes, raw: bytes) -> CommitObject:
    """Lenient, as git is: real histories hold commits with malformed names and dates."""
    head, _, message = raw.partition(b"\n\n")
    fields = [line.partition(b" ")[::2] for line in head.split(b"\n")]
    last = dict(fields)
    stamp = last.get(b"committer", b"").rpartition(b">")[2].split()[:1]
    encoding = readable(last.get(b"encoding", b"utf-8"))
    paragraph = []
    for line in message.strip().split(b"\n"):
        if not line.strip():
            break
        paragraph.append(line.rstrip())
    entry = LogEntry(
        sha=sha.decode(),
        time=int(stamp[0]) if stamp and stamp[0].isdigit() else 0,
        author=_decode(last.get(b"author", b"").partition(b"<")[0].strip(), encoding),
        subject=_decode(b" ".join(paragraph), encoding),
    )
    return CommitObject(last[b"tree"], tuple(v for k, v in fields if k == b"parent"), entry)


def _decode(text: bytes, encoding: str) -> str:
    try:
        return readable(text.decode(encoding).encode())
    except (LookupError, ValueError):
        return readable(text)
