"""What the staged changes are: additions, removals, exact renames and conflict markers."""

import heapq
import os
import re
from collections.abc import Callable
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


class StagedReader:
    """Searches each staged version of a file once."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._verdicts: dict[tuple[bytes | None, bytes], bool] = {}

    def read(self, ids: StagedIds, objects: Objects) -> Staged:
        added = {path: new for path, (old, new) in ids.items() if new and not old}
        removed = {path: old for path, (old, new) in ids.items() if old and not new}
        return Staged(
            set(added), set(removed), self._marked(ids, objects), _renames(removed, added)
        )

    def _marked(self, ids: StagedIds, objects: Objects) -> set[bytes]:
        # Git lists the files that conflicted in the message, each after a comment sign and a tab.
        message = read_optional(join(self._layout.git_dir, b"MERGE_MSG"))
        conflicted = {line.partition(b"\t")[2] for line in message.split(b"\n")} & ids.keys()
        paths = sorted(conflicted) + heapq.nsmallest(MOST_SEARCHED, ids.keys() - conflicted)
        return self._search(paths, ids.__getitem__, objects)

    def committed_with_markers(
        self, paths: set[bytes], old: bytes, new: bytes, objects: Objects
    ) -> set[bytes]:
        """Those of `paths` that gained markers between two commits."""
        return self._search(
            sorted(paths)[:MOST_SEARCHED],
            lambda path: (objects.blob_at(old, path), objects.blob_at(new, path)),
            objects,
        )

    def _search(
        self,
        paths: list[bytes],
        versions: Callable[[bytes], tuple[bytes | None, bytes | None]],
        objects: Objects,
    ) -> set[bytes]:
        known, self._verdicts = self._verdicts, {}
        marked, room = set(), _SEARCHED_BYTES
        for path in yielding_gil(paths):
            # The object may be missing or damaged, and dulwich raises all sorts for that.
            with suppress(Exception):
                old, new = versions(path)
                # An object's size is known only once it is read, so the file's stands in for it.
                if new is None or (size := os.lstat(join(self._layout.root, path)).st_size) > room:
                    continue
                room -= size
                if (verdict := known.get((old, new))) is None:
                    markers = _markers(objects, new)
                    verdict = markers > 0 and markers > _markers(objects, old)
                self._verdicts[old, new] = verdict
                if verdict:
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
