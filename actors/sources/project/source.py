"""Reads a workspace's project again when something that was read has changed."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ambient_awareness.actors.sources.base import Context, LiveSource, Reason, Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.here import workspace_host
from ambient_awareness.actors.sources.watching import Subscription, Watcher
from ambient_awareness.actors.sources.worktree.layout import require_folder
from ambient_awareness.events import Event
from ambient_awareness.events.masking import safe_text

if TYPE_CHECKING:
    from ambient_awareness.actors.sources.project.reader import Reading


class ProjectSource(LiveSource):
    behind_after = 2.0

    def __init__(self, name: str, every: float, path: Path, watcher: Watcher | None = None) -> None:
        super().__init__(name, every)
        self._path = path
        self._subscription = Subscription(self, watcher)
        self._last: Reading | None = None
        self._has_told_host = False

    def poll(self, context: Context) -> Iterator[Event]:
        if context.must_resend:
            self._last, self._has_told_host = None, False
        hints = self._subscription.take(context.wake)
        if not self._has_told_host:  # First, as it holds even if the project cannot be read.
            self._has_told_host = True
            yield workspace_host(safe_text(str(self._path)))
        if (
            context.reason is not Reason.WOKEN
            or hints is None
            or self._last is None
            or self._last.disk.concerns(map(os.fsdecode, hints))
        ):
            yield from self._changes()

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
