"""From a repository's status to an event that carries what changed."""

import heapq
import os
from pathlib import Path

from ambient_awareness.actors.sources.git.status import LogEntry, Status
from ambient_awareness.actors.sources.worktree.paths import readable
from ambient_awareness.events import Event
from ambient_awareness.events.fields import LAST_TIME
from ambient_awareness.events.git import KIND_LISTS, PATH_LISTS, Checkout, Commit, GitStatus, Paths
from ambient_awareness.events.masking import safe_text


class Reporter:
    def __init__(self, path: Path, max_entries: int) -> None:
        self._path, self._max_entries = path, max_entries
        self._workspace = safe_text(str(path))
        self._reported: tuple[Status | None, bytes | None] | None = None
        self._listed: dict[str, set[bytes]] = {}

    def forget(self) -> None:
        self._reported = None

    def report(self, status: Status | None, root: bytes | None) -> list[Event]:
        """`status` is kept to compare the next with, so it must not be changed afterwards."""
        if self._reported == (status, root):
            return []
        before = self._reported[0] if self._reported and self._reported[1] == root else None
        self._reported = status, root
        if status is None or root is None:
            return [GitStatus(workspace=self._workspace)]
        known = {entry.sha for entry in before.commits} if before else set()
        log = tuple(entry.sha for entry in status.commits)
        inside = os.path.relpath(os.path.realpath(os.fsencode(self._path)), root)
        checkout = Checkout(
            branch=status.branch,
            head=status.head,
            ahead=status.ahead,
            behind=status.behind,
            operation=status.operation,
            prefix="" if inside == b"." else readable(inside).replace(os.sep, "/") + "/",
            commits=tuple(_commit(entry) for entry in status.commits if entry.sha not in known),
            details=None if before and before.details == status.details else status.details,
            **{name: self._paths(name, status, before) for name in PATH_LISTS + KIND_LISTS},
        )
        moved = before is not None and before.commits != status.commits
        since, advance = status.advance or (None, None)
        return [
            GitStatus(
                workspace=self._workspace,
                whole=before is None,
                checkout=checkout,
                log=log if moved else None,
                advance=advance if before and before.head == since else None,
            )
        ]

    def _paths(self, name: str, status: Status, before: Status | None) -> Paths:
        paths: set[bytes] = getattr(status, name)
        if before and paths == getattr(before, name):
            return Paths(count=len(paths))
        old = self._listed[name] if before else set()
        fits = len(paths) <= self._max_entries
        new = self._listed[name] = paths if fits else set(heapq.nsmallest(self._max_entries, paths))
        return Paths(
            listed=tuple(map(readable, sorted(new - old))),
            gone=tuple(map(readable, sorted(old - new))),
            count=len(paths),
        )


def _commit(entry: LogEntry) -> Commit:
    return Commit(
        sha=entry.sha,
        time=min(max(entry.time, 0), LAST_TIME),
        author=safe_text(entry.author, 200),
        subject=safe_text(entry.subject, 500),
        paths=entry.paths,
        touched=entry.touched,
    )
