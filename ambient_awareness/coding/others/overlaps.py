"""Where else the files that a conversation has edited are changed: on a ref, or in a worktree."""

import os
import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from os.path import basename, join
from typing import NamedTuple

from ambient_awareness.actors.sources.git.refs import (
    FileRefs,
    default_names,
    other_worktrees,
    short_name,
    upstream_of,
)
from ambient_awareness.actors.sources.git.single_files import (
    blobs_at,
    ids_on_disk,
    is_uncommitted,
    merge_base,
    read_commit,
)
from ambient_awareness.actors.sources.worktree.cache import FileVersions, LastValueCache
from ambient_awareness.actors.sources.worktree.config import config_or_fallback
from ambient_awareness.actors.sources.worktree.layout import Layout, layout_at, or_none
from ambient_awareness.actors.sources.worktree.paths import readable

MOST_WORKTREES = 8  # those that git was last used in
FILES_A_CALL = 32  # Working files past these are looked at in turns, but all after any change.
_ABANDONED_S = 14 * 24 * 3600
_OWN_COMMITS = 50
# How HEAD's log tells of a commit that was made here, and not only visited.
_MADE = re.compile(rb"commit|cherry-pick|revert|am\b|[^:]*\((?!start|finish|abort)|.*: Merge made")


class Overlap(NamedTuple):
    """Its texts are not escaped. `version` changes when it is worth telling again."""

    name: str
    place: str
    worktree: str | None
    version: str
    latest: str = ""  # The ref's latest commit, in short.


def overlaps(project: str, edited: Collection[str]) -> list[Overlap]:
    """`edited` are paths from `project`, the top of a worktree. Any thread; it never raises."""
    if not edited:
        return []
    names = frozenset(edited)
    survey = _last(project, names).get(None, lambda: _Survey(project, names), _Survey.is_current)
    return list(survey.found)


@lru_cache(maxsize=64)
def _last(project: str, names: frozenset[str]) -> "LastValueCache[_Survey]":
    return LastValueCache()


class _Survey:
    """One look at the repository, which stands until a file that it read changes."""

    def __init__(self, project: str, names: frozenset[str]) -> None:
        self.found: list[Overlap] = []
        self._git_files, self._working_files = FileVersions(), FileVersions()
        with suppress(Exception):  # dulwich raises all sorts for a damaged repository
            self._paths = frozenset(map(os.fsencode, names))
            root = os.path.realpath(os.fsencode(project))
            if layout := or_none(layout_at, root):
                self._look(layout)
            else:
                self._git_files.note(join(root, b".git"))

    def is_current(self) -> bool:
        return self._git_files.are_current() and self._working_files.are_current(FILES_A_CALL)

    def _look(self, layout: Layout) -> None:
        for name in (b"config", b"packed-refs", b"worktrees"):
            self._git_files.note(join(layout.common_dir, name))
        self._layout, self._config = layout, config_or_fallback(layout)
        self._refs = refs = FileRefs(layout, self._git_files.note)
        self._written_here = cache(self._read_written_here)
        if not (head := refs.sha(b"HEAD")):
            return
        self._head, branch = head, refs.link(b"HEAD")
        # What the branch once was and has left, as by an amend or a rebase, is not to be merged.
        self._left = {move.sha for move in refs.log(branch or b"HEAD")}
        targets = self._targets(branch)
        first: dict[tuple[bytes, bytes | None], bytes] = {}
        for ref, tip in targets.items():
            with suppress(Exception):
                for change in self._committed(tip, []):
                    first.setdefault(change, ref)
        for (path, blob), ref in first.items():
            version = (blob or b"deleted").decode()
            latest = f"{targets[ref][:7].decode()} {read_commit(layout, targets[ref]).subject}"
            self.found.append(Overlap(os.fsdecode(path), short_name(ref), None, version, latest))
        for other, its_head in self._worktrees():
            with suppress(Exception):
                place, folder = readable(basename(other.root)), os.fsdecode(other.root)
                for path in sorted(set(self._changed_in(other, its_head, targets))):
                    self._git_files.note(join(other.root, b".git"))  # It may be deleted.
                    self.found.append(Overlap(os.fsdecode(path), place, folder, "changed"))

    def _targets(self, branch: bytes | None) -> dict[bytes, bytes]:
        """The commit of each ref that this checkout will have to merge with."""
        found: dict[bytes, bytes] = {}
        for name in default_names(self._refs, self._config):
            wanted = b"refs/heads/" + name, b"refs/remotes/origin/" + name
            if found := {ref: tip for ref in wanted if (tip := self._refs.sha(ref))}:
                break
        upstream = branch and upstream_of(self._config, branch.removeprefix(b"refs/heads/"))
        if upstream and (tip := self._refs.sha(upstream)):
            found[upstream] = tip
        return found

    def _worktrees(self) -> list[tuple[Layout, bytes]]:
        listed = other_worktrees(self._layout, self._config)
        found = [(other, head) for path, head in listed if (other := or_none(layout_at, path))]
        found.sort(key=lambda each: each[0].index_version() or (), reverse=True)
        return sorted(found[:MOST_WORKTREES], key=lambda each: each[0].root)

    def _changed_in(
        self, other: Layout, head: bytes, targets: dict[bytes, bytes]
    ) -> Iterator[bytes]:
        if not (tip := self._refs.sha(head)):
            return
        if time.time() - read_commit(self._layout, tip).time < _ABANDONED_S:
            yield from (path for path, _ in self._committed(tip, targets.values()))
        # During a checkout, its files are those of a commit that its HEAD does not name yet.
        if other.has(b"index.lock") or not other.has(b"index"):
            for name in (b"index", b"index.lock"):
                self._git_files.note(join(other.git_dir, name))
            return
        for path, blob in self._blobs(tip).items():
            ids = self._on_disk(other, path)
            if not ids or blob in ids or self._is_ours(path, ids):
                continue
            # In the middle of a merge, it has a target's version uncommitted.
            merging = targets.values() if other.has(b"MERGE_HEAD") else ()
            if not any(self._blobs(each)[path] in ids for each in merging):
                self._working_files.note(join(other.git_dir, b"index"))
                if is_uncommitted(other, path, blob):
                    yield path

    def _committed(
        self, tip: bytes, targets: Collection[bytes]
    ) -> Iterator[tuple[bytes, bytes | None]]:
        """The files that `tip` changes, and to what, apart from what it has from `targets`."""
        if tip in self._left:
            return
        changes = set(self._blobs(tip).items())
        for side in (self._head, *targets):
            changes -= self._blobs(side).items()
            if not (changes and (base := merge_base(self._layout, side, tip))):
                return
            changes -= self._blobs(base).items()
        yield from (each for each in sorted(changes) if not self._is_ours(each[0], {each[1]}))

    def _is_ours(self, path: bytes, ids: Collection[bytes | None]) -> bool:
        if not self._on_disk(self._layout, path).isdisjoint(ids):
            return True
        return any((path, each) in self._written_here() for each in ids)

    def _read_written_here(self) -> set[tuple[bytes, bytes | None]]:
        """Versions that this checkout committed. They come back in a squash, under another id."""
        made = [move.sha for move in self._refs.log(b"HEAD") if _MADE.match(move.message)]
        found: set[tuple[bytes, bytes | None]] = set()
        for sha in made[:_OWN_COMMITS]:
            with suppress(Exception):  # It has no parent, or has been pruned.
                parent = read_commit(self._layout, sha).parents[0]
                found |= self._blobs(sha).items() - self._blobs(parent).items()
        return found

    def _blobs(self, commit: bytes) -> dict[bytes, bytes | None]:
        return blobs_at(self._layout, commit, self._paths)

    def _on_disk(self, layout: Layout, path: bytes) -> frozenset[bytes | None]:
        self._working_files.note(file := join(layout.root, path))
        return ids_on_disk(file, self._config.algorithm)
