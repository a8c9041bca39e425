"""Walks over commits: the latest ones, and how far two branches have drifted apart."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.git.status import COMMITS_KEPT, PATHS_KEPT, LogEntry
from ambient_awareness.actors.sources.worktree.errors import NeedsGit
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.paths import readable

LONG_WALK = 2_000  # commits, past which git is faster
_OURS, _THEIRS, _BOTH = 1, 2, 3
# Dates can run backwards, so a walk goes this many commits past where it could stop.
_SLACK = 20


class Drift(NamedTuple):
    ours: frozenset[bytes]  # the commits that only our side reaches
    behind: int


class Log:
    """The latest commits as one reader sees them. Each is compared with its parent only once."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._version: object = None
        self._commits: tuple[LogEntry, ...] = ()

    def read(
        self,
        head: bytes,
        walk: Callable[[bytes], list[LogEntry]],
        add_paths: Callable[[list[LogEntry]], Iterable[LogEntry]],
    ) -> tuple[LogEntry, ...]:
        """`add_paths` leaves out the commits that it cannot compare."""
        shallow = self._layout.shallow()
        if self._version != (head, shallow):
            log = walk(head)
            known = {(c.sha, c.parents): c for c in self._commits if c.touched is not None}
            wanted = (each for each in log if each.sha.encode() not in shallow)
            if new := [each for each in wanted if (each.sha, each.parents) not in known]:
                known |= {(each.sha, each.parents): each for each in add_paths(new)}
            self._commits = tuple(known.get((each.sha, each.parents), each) for each in log)
            self._version = head, shallow
        return self._commits


class _Walk:
    """A queue of commits, newest first. A shallow clone's oldest commits have no parents."""

    def __init__(self, objects: Objects, shallow: frozenset[bytes]) -> None:
        self.commit = cache(objects.commit)
        self.queue: list[tuple[int, int, bytes]] = []
        self._shallow = shallow
        self._order = itertools.count()

    def push(self, sha: bytes) -> None:
        heapq.heappush(self.queue, (-self.commit(sha).time, next(self._order), sha))

    def pop(self) -> tuple[bytes, LogEntry]:
        sha = heapq.heappop(self.queue)[2]
        commit = self.commit(sha)
        return sha, commit._replace(parents=()) if sha in self._shallow else commit


def latest_commits(objects: Objects, head: bytes, shallow: frozenset[bytes]) -> list[LogEntry]:
    """In the order of `git log`."""
    walk, seen = _Walk(objects, shallow), {head}
    found: list[LogEntry] = []
    walk.push(head)
    while walk.queue and len(found) < COMMITS_KEPT:
        _, commit = walk.pop()
        found.append(commit)
        for parent in commit.parents:
            if parent not in seen:
                seen.add(parent)
                walk.push(parent)
    return found


def with_paths(objects: Objects, commits: list[LogEntry]) -> Iterator[LogEntry]:
    for commit in commits:
        with suppress(NeedsGit):  # A partial clone may lack the trees.
            before = objects.tree_of(commit.parents[0]) if commit.parents else None
            paths = yielding_gil(objects.differences(before, objects.tree_of(commit.sha.encode())))
            first = tuple(map(readable, itertools.islice(paths, PATHS_KEPT)))
            yield commit._replace(paths=first, touched=len(first) + sum(1 for _ in paths))


def ahead_behind(
    objects: Objects, ours: bytes, theirs: bytes, shallow: frozenset[bytes], limit: int | None
) -> Drift | None:
    """What only `ours` reaches, and only `theirs`.

    `None` past `limit` commits, and where the history that a shallow clone lacks could change it.
    """
    if ours == theirs:
        return Drift(frozenset(), 0)
    walk, sides = _Walk(objects, shallow), {ours: _OURS, theirs: _THEIRS}
    walk.push(ours)
    walk.push(theirs)
    oldest, slack = float("inf"), _SLACK
    while walk.queue and slack:
        if limit is not None and len(sides) > limit:
            return None
        sha, commit = walk.pop()
        if sides[sha] != _BOTH:
            oldest = min(oldest, commit.time)
        for parent in commit.parents:
            known = sides.get(parent, 0)
            if known | sides[sha] != known:
                sides[parent] = known | sides[sha]
                walk.push(parent)
        # A shared commit that is no older than a one-sided one may yet turn out to reach it.
        settled = all(sides[sha] == _BOTH and -time < oldest for time, _, sha in walk.queue)
        slack = slack - 1 if settled else _SLACK
    if cuts := shallow & sides.keys():
        # Any commit that does not descend from a cut may lie behind it, and so be shared.
        one_sided = {sha for sha, side in sides.items() if side != _BOTH}
        children = defaultdict(list)
        for sha in sides.keys() - cuts:
            for parent in walk.commit(sha).parents:
                children[parent].append(sha)
        if not all(one_sided <= _descendants(cut, children) for cut in cuts):
            return None
    own = frozenset(sha for sha, side in sides.items() if side == _OURS)
    return Drift(own, list(sides.values()).count(_THEIRS))


def _descendants(sha: bytes, children: dict[bytes, list[bytes]]) -> set[bytes]:
    found: set[bytes] = set()
    pending = [sha]
    while pending:
        new = set(children.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found
