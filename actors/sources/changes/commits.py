"""Each move of a workspace's HEAD, dated by when it happened here."""

from collections.abc import Iterator
from itertools import groupby, islice, zip_longest

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.base import Context
from ambient_awareness.actors.sources.changes.diffs import diff, in_commit, listed
from ambient_awareness.actors.sources.git.history import LONG_WALK, ahead_behind
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.git.refs import FileRefs
from ambient_awareness.actors.sources.worktree.config import config_or_fallback
from ambient_awareness.actors.sources.worktree.errors import NeedsGit
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.paths import readable
from ambient_awareness.events import Change
from ambient_awareness.events.git import Commit
from ambient_awareness.renderers.escaping import legible
from ambient_awareness.state.durations import HOUR

_MOST_EARLIER, _MOST_COMMITS = 5, 10
_SEEN_WITHIN = 60  # A log that says otherwise was written with a false date.


def head_moves(
    layout: Layout, label: str, old: str | None, head: Commit, context: Context
) -> Iterator[Change]:
    """The move from `old`. With none, those of the last hour that the state lacks."""
    now, new = context.now(), head.sha.encode()
    # A stash, for one, logs a move to where HEAD already is.
    runs = groupby(FileRefs(layout).log(b"HEAD"), key=lambda move: move.sha)
    log = [(sha, float([*run][-1].time)) for sha, run in islice(runs, _MOST_EARLIER + 1)]
    if not log or log[0][0] != new:
        log = [(new, now if old else head.time)]
    moves: list[tuple[bytes | None, bytes, float]] = []
    if old:
        moves.append((old.encode(), new, log[0][1] if now - log[0][1] < _SEEN_WITHIN else now))
    else:
        told = [(each.at or 0, each.evidence) for each in context.state().changes]
        for (sha, at), (before, _) in zip_longest(log, log[1:], fillvalue=(b"", 0.0)):
            is_told = any(when >= at and f" to {sha[:7].decode()}" in text for when, text in told)
            if is_told or not 0 <= now - at < HOUR:
                break
            moves.append((before or None, sha, at))
    with Objects(layout, config_or_fallback(layout)) as objects:
        for start, end, at in reversed(moves[:_MOST_EARLIER]):
            try:
                what, rows = _describe(objects, layout, start, end)
            except (NeedsGit, OSError):
                what, rows = f"moved to commit {end[:7].decode()}", []
            ids = f"HEAD moved from {readable((start or b'nothing')[:7])} to {end[:7].decode()}"
            yield Change(what=label + what, at=at, evidence="\n".join([ids, *rows]))


def _describe(
    objects: Objects, layout: Layout, old: bytes | None, new: bytes
) -> tuple[str, list[str]]:
    head, shallow = objects.commit(new), layout.shallow()
    old = old or (head.parents[0] if head.parents and new not in shallow else None)
    drift = ahead_behind(objects, new, old, shallow, LONG_WALK) if old else None
    came = drift.ours if drift else {new}
    if old and (not drift or (drift.behind and came)):
        verb = "moved to commit"
    elif drift and drift.behind:
        verb = f"back {drift.behind} commit{'s' * (drift.behind > 1)}, to"
    else:
        verb = f"{len(came)} commits, the latest" if len(came) > 1 else "commit"
    trees = objects.differences(old and objects.tree_of(old), objects.tree_of(new))
    paths = [readable(each) for each in yielding_gil(trees)]
    commits = sorted(map(objects.commit, came), key=lambda each: -each.time)[:_MOST_COMMITS]
    rows = [f"{each.sha[:7]} {each.author}: {legible(each.subject, 200)}" for each in commits]
    what = f'{verb} {head.sha[:7]} "{legible(head.subject, 50)}"'
    what += f" ({listed(paths)})" if paths else ""
    return what, rows + diff(layout.root, paths, in_commit(objects, old), in_commit(objects, new))
