"""Follows a workspace's repository: by the paths that hints name, and by paced full passes."""

import os
from collections.abc import Callable, Set
from contextlib import suppress
from pathlib import Path

from ambient_awareness.actors.sources.base import Context, LiveSource, Reason, Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.git.children import Children
from ambient_awareness.actors.sources.git.recheck import NeedsFullPass
from ambient_awareness.actors.sources.git.reporting import Reporter
from ambient_awareness.actors.sources.git.repository import Repository
from ambient_awareness.actors.sources.git.status import Status
from ambient_awareness.actors.sources.watching import Pacer, Subscription, Watcher
from ambient_awareness.actors.sources.worktree.layout import discover
from ambient_awareness.events import Event


class GitSource(LiveSource):
    behind_after = 2.0

    def __init__(
        self, name: str, every: float, path: Path, max_entries: int, watcher: Watcher | None = None
    ) -> None:
        super().__init__(name, every)
        self._path = os.fsencode(path)
        self._subscription = Subscription(self, watcher)
        self._pacer = Pacer()
        self._children = Children()
        self._reporter = Reporter(path, max_entries)
        self._repository: Repository | None = None
        self._needs_pass = True  # whether only a full pass can tell how things stand
        self._modified: tuple[bytes, Set[bytes]] = b"", frozenset()  # The root, and as reported.
        if watcher:
            watcher.is_shown_modified = self._is_shown_modified

    def poll(self, context: Context) -> list[Event]:
        if context.must_resend:
            self._reporter.forget()
        if context.must_resend or context.reason is Reason.FORCED:
            self._needs_pass = True
        hints, periodic = self._subscription.take(context.wake), context.reason is Reason.PERIODIC
        watching = self._subscription.listening and self.note is None
        if self._needs_pass or (periodic and self._pacer.due(watching)):
            return self._full_pass()
        if hints is None:
            return [] if periodic and not watching else self._full_pass()
        self._needs_pass = True
        with suppress(NeedsFullPass):
            # Looked for each time: a folder may become a repository, or stop being one.
            repository = self._repository
            if repository and repository.layout == discover(self._path):
                status = repository.update(hints)
                self._needs_pass = False
                return self._report(status, repository.layout.root)
        return self._full_pass()

    def catch_up(self, timeout: float, wake: Callable[[], None]) -> bool:
        return self._subscription.catch_up(timeout, self._pacer, wake)

    def interrupt(self) -> None:
        self._children.end()

    def close(self) -> None:
        self._subscription.close()

    def _full_pass(self) -> list[Event]:
        self._needs_pass = True
        with self._pacer.timing():
            if (layout := discover(self._path)) is None:
                self._repository, self._needs_pass = None, False
                return self._reporter.report(None, None)
            if self._repository is None or self._repository.layout != layout:
                self._repository = Repository(layout, self._children)
            status = self._repository.status()
            if self._subscription.listening:
                self._repository.expect_updates()
        self._needs_pass = False
        return self._report(status, layout.root)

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
