"""Follows a workspace's repository: by the paths that hints name, and by paced full passes."""

import os
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from ambient_awareness.actors.sources.base import Context, Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.git.children import Children
from ambient_awareness.actors.sources.git.recheck import NeedsFullPass
from ambient_awareness.actors.sources.git.reporting import Reporter
from ambient_awareness.actors.sources.git.repository import Repository
from ambient_awareness.actors.sources.git.status import Status
from ambient_awareness.actors.sources.watching import WatchedSource, Watcher
from ambient_awareness.actors.sources.worktree.layout import discover
from ambient_awareness.events import Event


class GitSource(WatchedSource):
    def __init__(
        self, name: str, every: float, path: Path, max_entries: int, watcher: Watcher | None = None
    ) -> None:
        super().__init__(name, every, watcher)
        self._path = os.fsencode(path)
        self._children = Children()
        self._reporter = Reporter(path, max_entries)
        self._repository: Repository | None = None
        self._modified: tuple[bytes, Set[bytes]] = b"", frozenset()  # The root, and as reported.
        if watcher:
            watcher.is_shown_modified = self._is_shown_modified

    def poll(self, context: Context) -> list[Event]:
        if context.must_resend:
            self._reporter.forget()
        return list(self._look(context, self._subscription.take(context.wake)))

    def interrupt(self) -> None:
        self._children.end()

    def _full_pass(self) -> list[Event]:
        if (layout := discover(self._path)) is None:
            self._repository = None
            return self._reporter.report(None, None)
        if self._repository is None or self._repository.layout != layout:
            self._repository = Repository(layout, self._children)
        status = self._repository.status()
        if self._watcher:
            self._repository.index()  # So that the next edit need not wait for it.
        return self._report(status, layout.root)

    def _update(self, hints: set[bytes]) -> list[Event] | None:
        # Looked for each time: a folder may become a repository, or stop being one.
        if (repository := self._repository) and repository.layout == discover(self._path):
            with suppress(NeedsFullPass):
                return self._report(repository.update(hints), repository.layout.root)
        return None

    def _report(self, status: Status, root: bytes) -> list[Event]:
        self._modified = os.path.join(root, b""), status.modified
        return self._reporter.report(status, root)

    def _is_shown_modified(self, path: bytes) -> bool:
        root, modified = self._modified
        return path.removeprefix(root) in modified


def sources(around: Surroundings) -> list[Source]:
    every, most = around.config.tick_seconds, around.config.max_entries
    return [
        GitSource(f"git{each.suffix}", every, each.path, most, each.watcher)
        for each in around.workspaces
    ]
