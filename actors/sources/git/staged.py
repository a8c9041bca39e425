"""What the staged changes are: additions, removals, exact renames and conflict markers."""

import heapq
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from os.path import basename, join
from typing import NamedTuple

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.git.status import StagedIds
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.paths import readable
from ambient_awareness.actors.sources.worktree.safe_open import read_optional

MOST_RENAMES = 1000
MOST_SEARCHED = 200
_SEARCHED_BYTES = 16 << 20
# A row of equals signs is no marker by itself: it may underline a heading.
_MARKER = re.compile(rb"\n(?:<{7}|>{7}) ")


class Staged(NamedTuple):
    added: set[bytes]
    removed: set[bytes]
    marked: set[bytes]
    renamed: tuple[tuple[str, str], ...]


def read_staged(layout: Layout, objects: Objects, ids: StagedIds) -> Staged:
    added = {path: new for path, (old, new) in ids.items() if new and not old}
    removed = {path: old for path, (old, new) in ids.items() if old and not new}
    # Git lists the files that conflicted in the message, each after a comment sign and a tab.
    message = read_optional(join(layout.git_dir, b"MERGE_MSG"))
    conflicted = {line.partition(b"\t")[2] for line in message.split(b"\n")} & ids.keys()
    paths = sorted(conflicted) + heapq.nsmallest(MOST_SEARCHED, ids.keys() - conflicted)
    marked = _with_new_markers(layout, objects, paths, ids.__getitem__)
    return Staged(set(added), set(removed), marked, _renames(removed, added))


def committed_with_markers(
    layout: Layout, objects: Objects, paths: set[bytes], old: bytes, new: bytes
) -> set[bytes]:
    """Those of `paths` that gained markers between two commits."""

    def versions(path: bytes) -> Iterable[bytes | None]:
        return (objects.find(objects.tree_of(commit), path) for commit in (old, new))

    return _with_new_markers(layout, objects, sorted(paths)[:MOST_SEARCHED], versions)


def _with_new_markers(
    layout: Layout,
    objects: Objects,
    paths: list[bytes],
    versions: Callable[[bytes], Iterable[bytes | None]],
) -> set[bytes]:
    marked, room = set(), _SEARCHED_BYTES
    for path in yielding_gil(paths):
        # The object may be missing or damaged, and dulwich raises all sorts for that.
        with suppress(Exception):
            old, new = versions(path)
            # An object's size is known only once it is read, so the file's stands in for it.
            if new is None or (size := os.lstat(join(layout.root, path)).st_size) > room:
                continue
            room -= size
            if (markers := _markers(objects, new)) and markers > _markers(objects, old):
                marked.add(path)
    return marked


def _markers(objects: Objects, sha: bytes | None) -> int:
    text = objects.content(sha) if sha else b""
    return 0 if b"\0" in text[:8000] else len(_MARKER.findall(b"\n" + text))


def _renames(removed: dict[bytes, bytes], added: dict[bytes, bytes]) -> tuple[tuple[str, str], ...]:
    """Among files of the same content, those that kept their name are paired first."""
    sources: dict[bytes, bytes] = {}  # by the new path
    for name_of in (basename, lambda path: b"") if removed and added else ():
        waiting: dict[tuple[bytes, bytes], list[bytes]] = {}
        for path in yielding_gil(sorted(removed.keys() - sources.values(), reverse=True)):
            waiting.setdefault((removed[path], name_of(path)), []).append(path)
        for path in yielding_gil(sorted(added.keys() - sources.keys())):
            if same := waiting.get((added[path], name_of(path))):
                sources[path] = same.pop()
    return tuple((readable(sources[new]), readable(new)) for new in sorted(sources)[:MOST_RENAMES])
