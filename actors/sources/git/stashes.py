"""The stashes. All worktrees share one list, and git does not note which of them made each."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ambient_awareness.actors.sources.git.refs import SHA, Move
from ambient_awareness.actors.sources.worktree.paths import readable
from ambient_awareness.events.git import Stash
from ambient_awareness.events.masking import MAX_TEXT, safe_text

_STASH = re.compile(rb"WIP on ([^:]+): .*|On ([^:]+): (.*)|(.*)")
_LEFT = re.compile(rb"(?:checkout: moving from |Branch: renamed refs/heads/)(\S+)")
_DETACHED = b"(no branch)"


class Head(NamedTuple):
    """A worktree's HEAD."""

    worktree: str | None  # None for this one
    ref: bytes | None
    log: list[Move]


def stash_of(move: Move, heads: Sequence[Head]) -> Stash:
    """A stash that was given no message has that of the commit below it, which would mislead."""
    parts = _STASH.match(move.message[:MAX_TEXT])
    assert parts
    branch = parts[1] or parts[2]
    makers = [head.worktree for head in heads if branch and _was_on(head, branch, move.time)]
    return Stash(
        sha=move.sha.decode(),
        branch=readable(branch) if branch and branch != _DETACHED else None,
        message=safe_text(readable(parts[3] or parts[4] or b""), 500),
        worktree=next(filter(None, makers), None),
        worktree_unsure=len(makers) > 1,
    )


def _was_on(head: Head, branch: bytes, time: int) -> bool:
    """At any moment of that second."""
    if head.log and head.log[-1].time > time:  # The worktree was added later.
        return False
    places = [head.ref.removeprefix(b"refs/heads/") if head.ref else _DETACHED]
    for move in head.log:
        if move.time < time:
            break
        if left := _LEFT.match(move.message):
            place = _DETACHED if SHA.fullmatch(left[1]) else left[1]
            places = [place] if move.time > time else [*places, place]
    return branch in places
