"""What lies around a status: the default branch, stashes, other worktrees and operations.

It is the same for both readers, and starts git only for a reftable or a long walk.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from os.path import exists, join

from ambient_awareness.actors.sources.git.command import CommandReader
from ambient_awareness.actors.sources.git.history import LONG_WALK, Drift, ahead_behind
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.git.operations import Namer, Operations, main_operation
from ambient_awareness.actors.sources.git.refs import (
    FileRefs,
    Refs,
    TableRefs,
    default_names,
    other_worktrees,
    short_name,
)
from ambient_awareness.actors.sources.git.staged import Staged, committed_with_markers, read_staged
from ambient_awareness.actors.sources.git.stashes import Head, stash_of
from ambient_awareness.actors.sources.git.status import Status
from ambient_awareness.actors.sources.worktree.cache import LastValueCache
from ambient_awareness.actors.sources.worktree.config import GitConfig
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.paths import readable
from ambient_awareness.events.git import Advance, Base, Details, Paths, Worktree

MOST_LISTED = 20
_HEADS, _ORIGIN = b"refs/heads/", b"refs/remotes/origin/"

_Walk = Callable[[bytes, bytes], Drift | None]


class DetailReader:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._files = FileRefs(layout)
        self._table: TableRefs | None = None
        self._staged: LastValueCache[Staged] = LastValueCache()
        self._last: Status | None = None
        self._base: LastValueCache[Base] = LastValueCache()
        self._upstream: LastValueCache[Drift | None] = LastValueCache()

    def add_to(
        self, status: Status, config: GitConfig, git: CommandReader | None, walk_limit: int
    ) -> None:
        """A walk over more than `walk_limit` commits is left to `git`."""
        refs: Refs = self._files
        if git and config.has_reftable:
            refs = self._table = self._table or TableRefs(self._layout, git.ask)
        with Objects(self._layout, config) as objects:
            name = partial(_name_of, refs, objects, status.upstream)
            walk = partial(self._drift, objects, git, walk_limit)
            status.advance = self._advance(status, objects, walk)
            is_uncounted = self._count_if_shallow(status, refs, walk)
            operations = tuple(Operations(self._layout, refs, name))
            status.operation = main_operation(operations)
            staged = self._staged.get(
                status.staged_ids, lambda: read_staged(self._layout, objects, status.staged_ids)
            )
            base = at = moved_from = None
            # A rebase or a bisect moves a detached head at every step.
            if status.head and (status.branch or status.operation not in ("rebase", "bisect")):
                if defaults := _default_refs(refs, config, status):
                    base = self._base.get(
                        (status.head, defaults, self._layout.shallow()),
                        lambda: _nearest(status, defaults, walk),
                    )
                if not status.branch:
                    at, moved_from = _detached(refs, status.head.encode(), name)
        status.added |= staged.added
        status.removed, status.marked = staged.removed, staged.marked
        stashes = refs.log(b"refs/stash") if refs.sha(b"refs/stash") else []
        others = list(other_worktrees(self._layout, config))
        heads = _heads(refs, others[:MOST_LISTED]) if stashes and others else []
        status.details = Details(
            upstream=short_name(status.upstream) if status.upstream else None,
            upstream_uncounted=is_uncounted,
            base=base,
            detached_at=at,
            detached_from=moved_from,
            renamed_from=_earlier_name(refs, status.branch) if status.branch else None,
            operations=operations,
            stashes=tuple(stash_of(each, heads) for each in stashes[:MOST_LISTED]),
            stash_count=len(stashes),
            worktrees=tuple(_worktree(refs, *each) for each in others[:MOST_LISTED]),
            worktree_count=len(others),
            sparse=config.flag(b"core.sparsecheckout"),
            sparse_percent=None if config.flag(b"index.sparse") else status.present,
            renamed=staged.renamed,
        )

    def _count_if_shallow(self, status: Status, refs: Refs, walk: _Walk) -> bool:
        """Sets the distance from the upstream there. True if there is one that cannot be told."""
        shallow = self._layout.shallow()
        if not (shallow and status.head and status.upstream):
            return False
        if not (theirs := refs.sha(status.upstream)):
            return False
        ours = status.head.encode()
        drift = self._upstream.get((ours, theirs, shallow), lambda: walk(ours, theirs))
        status.ahead, status.behind = (len(drift.ours), drift.behind) if drift else (None, None)
        return drift is None

    def _drift(
        self, objects: Objects, git: CommandReader | None, limit: int, ours: bytes, theirs: bytes
    ) -> Drift | None:
        drift = None
        if shallow := self._layout.shallow():  # Git counts as if the history were whole.
            git, limit = None, LONG_WALK
        if limit:
            with suppress(Exception):  # as for a missing or damaged object
                drift = ahead_behind(objects, ours, theirs, shallow, limit)
        return git.drift(ours, theirs) if drift is None and git else drift

    def _advance(self, status: Status, objects: Objects, walk: _Walk) -> tuple[str, Advance] | None:
        last, self._last = self._last, status
        if not (last and last.head and status.head) or last.head == status.head:
            return None
        old, new = last.head.encode(), status.head.encode()
        builds_on = last.branch == status.branch and last.head in {c.sha for c in status.commits}
        drift = walk(new, old) if builds_on else None
        unresolved = last.conflicted | last.marked
        marked = committed_with_markers(self._layout, objects, unresolved, old, new)
        return last.head, Advance(
            commits=len(drift.ours) if drift else None,
            marked=Paths(listed=tuple(map(readable, sorted(marked))), count=len(marked)),
        )


def _default_refs(refs: Refs, config: GitConfig, status: Status) -> dict[bytes, bytes]:
    """The default branch here and on origin, by commit. On that branch, an upstream is enough."""
    for name in default_names(refs, config):
        wanted = [_ORIGIN + name, _HEADS + name]
        if readable(name) == status.branch:
            if status.ahead is not None:
                return {}
            return {sha: wanted[0]} if (sha := refs.sha(wanted[0])) else {}
        if status.upstream == wanted[0]:
            wanted.reverse()  # Of two that agree, the last gives the name.
        if found := {sha: ref for ref in wanted if (sha := refs.sha(ref))}:
            return found
    return {}


def _nearest(status: Status, defaults: dict[bytes, bytes], walk: _Walk) -> Base:
    """The one that the branch adds least to: the other would make its commits the branch's."""
    head = (status.head or "").encode()
    drifts = {ref: drift for sha, ref in defaults.items() if (drift := walk(head, sha))}
    if not drifts:
        return Base(ref=short_name(next(iter(defaults.values()))))
    ref = min(drifts, key=lambda ref: (len(drifts[ref].ours), -drifts[ref].behind))
    ours, behind = drifts[ref]
    own = tuple(n for n, each in enumerate(status.commits) if each.sha.encode() in ours)
    return Base(ref=short_name(ref), ahead=len(ours), behind=behind, own=own)


def _detached(refs: Refs, head: bytes, name: Namer) -> tuple[str | None, str | None]:
    """Where HEAD is detached at, or else from, by the last checkout in its log."""
    for sha, _, message in refs.log(b"HEAD"):
        if message.startswith(b"checkout: moving from "):
            place = name(sha, [message.rpartition(b" ")[2]])
            return (place, None) if sha == head else (None, place)
    return None, None


def _earlier_name(refs: Refs, branch: str) -> str | None:
    """What the branch was last called, if it was renamed since HEAD came to it."""
    renamed, name = b"Branch: renamed " + _HEADS, None
    # HEAD's log is the longer one, and is seldom needed.
    if any(each.message.startswith(renamed) for each in refs.log(_HEADS + branch.encode())):
        for _, _, message in refs.log(b"HEAD"):
            if message.startswith(renamed):
                name = readable(message.removeprefix(renamed).partition(b" ")[0])
            if name or message.startswith(b"checkout: moving from "):
                break
    return name


def _name_of(
    refs: Refs, objects: Objects, upstream: bytes | None, sha: bytes, names: Sequence[bytes]
) -> str:
    prefixes = b"", b"refs/tags/", _HEADS, b"refs/remotes/"
    for ref in [*(prefix + name for name in names for prefix in prefixes), upstream or b""]:
        found = refs.sha(ref) if ref.startswith(b"refs/") and b"\0" not in ref else None
        if found and found != sha and ref.startswith(b"refs/tags/"):
            with suppress(Exception):  # An annotated tag's first line names its commit.
                found = objects.content(found).partition(b"\n")[0].removeprefix(b"object ")
        if found == sha:
            return short_name(ref)
    return short_name(sha)


def _heads(refs: Refs, others: list[tuple[bytes, bytes]]) -> list[Head]:
    named = [(None, b"HEAD"), *((readable(path), head) for path, head in others)]
    return [Head(path, refs.link(head), refs.log(head)) for path, head in named]


def _worktree(refs: Refs, path: bytes, head: bytes) -> Worktree:
    branch = refs.link(head)
    return Worktree(
        path=readable(path),
        branch=short_name(branch) if branch else None,
        missing=not exists(join(path, b".git")),
    )
