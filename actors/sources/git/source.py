"""Reports a workspace's repository whenever it differs from the last report."""

import heapq
import os
from pathlib import Path

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.git.layout import discover
from ambient_awareness.actors.sources.git.repository import Repository
from ambient_awareness.actors.sources.git.status import Status, readable
from ambient_awareness.events.fields import LAST_TIME
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.workspace import Checkout, Commit, GitStatus, Paths


class GitSource(Source):
    def __init__(self, name: str, every: float, path: Path, max_entries: int) -> None:
        super().__init__(name, every)
        self._path = path
        self._max_entries = max_entries
        self._repository: Repository | None = None
        self._reported: list[Status | None] = []  # empty until there is a report to compare with

    def poll(self) -> list[GitStatus]:
        status = self._read()
        if self._reported == [status]:
            return []
        checkout = self._checkout(status) if status else None
        self._reported = [status]
        return [GitStatus(workspace=safe_text(str(self._path)), checkout=checkout)]

    def forget(self) -> None:
        self._reported = []

    def _read(self) -> Status | None:
        # Looked for each time: a folder may become a repository, or stop being one.
        layout = discover(os.fsencode(self._path))
        if layout is None:
            self._repository = None
            return None
        if self._repository is None or self._repository.layout != layout:
            self._repository = Repository(layout)
        return self._repository.status()

    def _checkout(self, status: Status) -> Checkout:
        return Checkout(
            branch=status.branch,
            head=status.head,
            ahead=status.ahead,
            behind=status.behind,
            operation=status.operation,
            staged=self._paths(status.staged),
            modified=self._paths(status.modified),
            untracked=self._paths(status.untracked),
            conflicted=self._paths(status.conflicted),
            commits=tuple(
                Commit(sha=sha, time=min(time, LAST_TIME), author=author, subject=subject)
                for sha, time, author, subject, *_ in status.commits
            ),
        )

    def _paths(self, paths: set[bytes]) -> Paths:
        first = heapq.nsmallest(self._max_entries, paths)
        return Paths(listed=tuple(map(readable, first)), count=len(paths))
