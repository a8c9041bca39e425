"""A few named files in a commit or a working tree, without a pass over the rest. Any thread."""

import hashlib
import os
from functools import lru_cache
from os.path import islink, join, lexists

from ambient_awareness.actors.sources.git.content import has_same_stat
from ambient_awareness.actors.sources.git.conversion import Attributes
from ambient_awareness.actors.sources.git.history import LONG_WALK, ahead_behind
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.git.status import LogEntry
from ambient_awareness.actors.sources.worktree.cache import settled_version
from ambient_awareness.actors.sources.worktree.config import config_or_fallback
from ambient_awareness.actors.sources.worktree.ignore import IgnoreRules
from ambient_awareness.actors.sources.worktree.index import SKIP_WORKTREE
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.lookup import IndexLookup, index_lookup
from ambient_awareness.actors.sources.worktree.safe_open import open_regular

_LARGEST = 8 << 20
_MOST_BASES = 5


def _objects(layout: Layout) -> Objects:
    return Objects(layout, config_or_fallback(layout))


@lru_cache(maxsize=512)
def read_commit(layout: Layout, sha: bytes) -> LogEntry:
    with _objects(layout) as objects:
        return objects.commit(sha)


@lru_cache(maxsize=256)
def blobs_at(layout: Layout, commit: bytes, paths: frozenset[bytes]) -> dict[bytes, bytes | None]:
    with _objects(layout) as objects:
        tree = objects.tree_of(commit)
        return {path: objects.find(tree, path) for path in paths}


@lru_cache(maxsize=256)
def merge_base(layout: Layout, ours: bytes, theirs: bytes) -> bytes | None:
    """`None` if they share no history, or if it takes a long walk to tell."""
    shallow = layout.shallow()
    with _objects(layout) as objects:
        if (drift := ahead_behind(objects, ours, theirs, shallow, LONG_WALK)) is None:
            return None
        if not drift.ours:
            return ours
        # Each earlier merge of their side has left a shared parent. The latest reaches the rest.
        shared = {parent for sha in drift.ours for parent in objects.commit(sha).parents}
        latest = sorted(shared - drift.ours, key=lambda sha: (-objects.commit(sha).time, sha))
        best = latest[0] if latest else None
        for sha in latest[1:_MOST_BASES]:
            apart = best and ahead_behind(objects, best, sha, shallow, LONG_WALK)
            best = sha if apart and not apart.ours else best
        return best


def ids_on_disk(file: bytes, algorithm: str) -> frozenset[bytes | None]:
    """The ids that git may give it, by its line ends. `None` for no file; empty if unknown."""
    return _ids(file, algorithm, settled_version(file))


@lru_cache(maxsize=4096)
def _ids(file: bytes, algorithm: str, version: object) -> frozenset[bytes | None]:
    if not lexists(file):
        return frozenset([None])
    try:
        if islink(file):
            data = os.readlink(file)
        else:
            with open_regular(file) as opened:
                if (size := os.fstat(opened.fileno()).st_size) > _LARGEST:
                    return frozenset()
                data = opened.read(size)
    except OSError:
        return frozenset()
    blobs = (b"blob %d\0%b" % (len(each), each) for each in {data, data.replace(b"\r\n", b"\n")})
    return frozenset(hashlib.new(algorithm, blob).hexdigest().encode() for blob in blobs)


def is_uncommitted(layout: Layout, path: bytes, committed: bytes | None) -> bool:
    """For a file that is not as committed: whether git too takes that for a change."""
    file = join(layout.root, path)
    return _is_uncommitted(layout, path, committed, layout.index_version(), settled_version(file))


@lru_cache(maxsize=2048)
def _is_uncommitted(
    layout: Layout, path: bytes, committed: bytes | None, index_version: object, version: object
) -> bool:
    config, file = config_or_fallback(layout), join(layout.root, path)
    index = _index(layout, index_version)
    entry = index.entry(path) if index else None
    if entry is None and committed is None:
        rules = IgnoreRules.outermost(layout.root, layout, config)
        return not rules.down_to(path[: path.rfind(b"/") + 1]).ignores(path, False)
    if entry is None:
        return lexists(file) or not config.flag(b"core.sparsecheckout")
    if entry.flags & SKIP_WORKTREE:
        return False
    if entry.oid.hex().encode() != committed or not lexists(file):
        return True
    if entry.size != (info := os.lstat(file)).st_size:
        return True
    # A filter is never run, so what it would make of a touched file is not known.
    is_filtered = Attributes(layout, config, lambda _: b"").filter_name(path)
    is_vouched = index and entry.mtime_ns < index.mtime_ns and has_same_stat(entry, info, config)
    return not (is_filtered or is_vouched)


@lru_cache(maxsize=2)  # A large one takes megabytes.
def _index(layout: Layout, version: object) -> IndexLookup | None:
    return index_lookup(layout)
