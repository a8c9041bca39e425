"""Reads a workspace's project again when something that was read has changed."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.here import workspace_host
from ambient_awareness.actors.sources.watching import Subscription, Watcher
from ambient_awareness.actors.sources.worktree.layout import require_folder
from ambient_awareness.events import Event
from ambient_awareness.events.masking import safe_text

if TYPE_CHECKING:
    from ambient_awareness.actors.sources.project.reader import Reading


class ProjectSource(Source):
    behind_after = 2.0

    def __init__(self, name: str, every: float, path: Path, watcher: Watcher | None = None) -> None:
        super().__init__(name, every)
        self._path = path
        self._subscription = Subscription(self, watcher)
        self._last: Reading | None = None
        self._has_told_host = False

    def poll(self) -> list[Event]:
        self._subscription.take()
        if not self._has_told_host:  # Ahead, as it holds even if the project cannot be read.
            self._has_told_host = True
            self.send_ahead([workspace_host(safe_text(str(self._path)))])
        return self._changes()

    def refresh(self, periodic: bool) -> list[Event]:
        hints = self._subscription.take()
        if periodic or hints is None or self._last is None:
            return self.poll()
        return self._changes() if self._last.disk.concerns(map(os.fsdecode, hints)) else []

    def forget(self) -> None:
        self._last, self._has_told_host = None, False

    def close(self) -> None:
        self._subscription.close()

    def _changes(self) -> list[Event]:
        from ambient_awareness.actors.sources.project.reader import read_project

        require_folder(os.fsencode(self._path))
        last = self._last
        if last and not last.disk.changed():
            return []
        self._last = None  # Should the read fail, the next poll tries again.
        self._last = read_project(self._path, os.environ)
        return [] if last and last.status == self._last.status else [self._last.status]


def sources(around: Surroundings) -> list[Source]:
    return [
        ProjectSource(f"project{each.suffix}", around.config.tick_seconds, each.path, each.watcher)
        for each in around.workspaces
    ]
