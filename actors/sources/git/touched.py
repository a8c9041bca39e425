"""The paths that each commit touched, against its first parent."""

import itertools
from collections.abc import Callable, Iterator

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.git.output import pieces
from ambient_awareness.actors.sources.git.status import PATHS_KEPT, LogEntry
from ambient_awareness.actors.sources.worktree.errors import NeedsGit
from ambient_awareness.actors.sources.worktree.paths import readable

Touched = tuple[tuple[str, ...], int]

# `diff-tree --stdin` echoes a line that names no commit, and no path starts with a slash.
END_OF_COMMIT = b"/\n"


class Touches:
    """Adds the paths to a log, and keeps them for as long as the commit stays in it."""

    def __init__(self) -> None:
        self._known: dict[str, Touched] = {}

    def added_to(
        self,
        log: tuple[LogEntry, ...],
        shallow: frozenset[bytes],
        find: Callable[[list[str]], dict[str, Touched]],
    ) -> tuple[LogEntry, ...]:
        """`find` leaves out the commits that it cannot compare."""
        wanted = [entry.sha for entry in log if entry.sha.encode() not in shallow]
        known = {sha: self._known[sha] for sha in wanted if sha in self._known}
        if new := [sha for sha in wanted if sha not in known]:
            known |= find(new)
        self._known = known
        return tuple(
            entry._replace(paths=found[0], touched=found[1])
            if (found := known.get(entry.sha))
            else entry
            for entry in log
        )


def compare_trees(objects: Objects, shas: list[str]) -> dict[str, Touched]:
    found = {}
    for sha in shas:
        try:
            commit = objects.commit(sha.encode())
            before = objects.commit(commit.parents[0]).tree if commit.parents else None
            paths = yielding_gil(_differences(objects, before, commit.tree))
            first = tuple(map(readable, itertools.islice(paths, PATHS_KEPT)))
            found[sha] = first, len(first) + sum(1 for _ in paths)
        except NeedsGit:  # a partial clone lacks the tree
            continue
    return found


def parse_diff_tree(output: bytes, shas: list[str]) -> dict[str, Touched]:
    """The output may stop early, at a tree that a partial clone lacks."""
    found: dict[str, Touched] = {}
    at = 0
    for sha in shas:
        empty = output.startswith(END_OF_COMMIT, at)
        end = at if empty else output.find(b"\0" + END_OF_COMMIT, at) + 1
        if not (empty or end):
            break
        first: list[bytes] = []
        count = 0
        for piece in yielding_gil(pieces(output[at:end], 16_384)):
            if len(first) < PATHS_KEPT:
                first += piece.split(b"\0")[:-1]
            count += piece.count(0)
        found[sha] = tuple(map(readable, first[:PATHS_KEPT])), count
        at = end + len(END_OF_COMMIT)
    return found


def _differences(objects: Objects, before: bytes | None, after: bytes | None) -> Iterator[bytes]:
    """In git's order. Equal folders are not entered."""
    pending = [(b"", before, after)]
    while pending:
        path, before, after = pending.pop()
        if path and not path.endswith(b"/"):
            yield path
            continue
        old, new = (objects.children(tree) if tree else {} for tree in (before, after))
        for name in sorted({name for name, _ in old.items() ^ new.items()}, reverse=True):
            pending.append((path + name, old.get(name, (0, None))[1], new.get(name, (0, None))[1]))
