"""Reports a workspace's files: all of them once, and then what changed."""

import os
from collections.abc import Callable, Iterable, Iterator
from os.path import realpath
from pathlib import Path

from ambient_awareness.actors.sources.base import Context, LiveSource, Reason, Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.files.listing import Listing, Walker
from ambient_awareness.actors.sources.files.reporting import Reporter
from ambient_awareness.actors.sources.watching import Pacer, Subscription, Watcher
from ambient_awareness.actors.sources.worktree.layout import require_folder
from ambient_awareness.events.files import FilesStatus
from ambient_awareness.events.masking import safe_text
from ambient_awareness.state import State

# A tree that is met for the first time is reported at this size too, as all of it may take seconds.
FIRST_LOOK = 10_000


class FilesSource(LiveSource):
    behind_after = 2.0

    def __init__(
        self,
        name: str,
        every: float,
        path: Path,
        max_entries: int,
        watcher: Watcher | None = None,
        own: Iterable[Path] = (),
    ) -> None:
        super().__init__(name, every)
        top, self._workspace = realpath(os.fsencode(path)), safe_text(str(path))
        self._walker = Walker(top, max_entries, own)
        self._reporter = Reporter(self._workspace, top, max_entries)
        self._subscription = Subscription(self, watcher)
        self._pacer = Pacer()
        self._needs_pass = True
        self._first_look = FIRST_LOOK if max_entries > FIRST_LOOK else None

    def _resume(self, state: State) -> None:
        known, record = state.workspaces.get(self._workspace), state.sources.get(self.name)
        if known and known.files:
            read_at = (record and record.read_at) or 0
            self._reporter.resume(known.files, read_at, known.noticed)
            self._first_look = None

    def poll(self, context: Context) -> Iterator[FilesStatus]:
        if context.is_first:
            self._resume(context.state())
        if context.must_resend:
            self._reporter.forget()
        if context.must_resend or context.reason is Reason.FORCED:
            self._needs_pass = True
        yield from self._look(self._subscription.take(context.wake), context.reason)
        if self._reporter.has_unread:
            context.wake()

    def _look(self, hints: set[bytes] | None, reason: Reason) -> Iterable[FilesStatus]:
        last, periodic = self._reporter.listing, reason is Reason.PERIODIC
        if last is None or self._needs_pass:
            return self._full_pass()
        if hints is None and not periodic:  # Notifications were lost, or there are none.
            is_blind = self.note or not self._subscription.listening
            is_reading = is_blind and self._reporter.has_unread
            return self._report(last) if is_reading else self._full_pass()
        if hints is None:
            return self._full_pass() if self._pacer.due(watching=False) or not self.note else []
        if periodic and self._pacer.due(watching=not self.note):
            return self._full_pass()
        listing = self._walker.amend(last, hints)
        return self._report(listing) if listing else self._full_pass()

    def _full_pass(self) -> Iterator[FilesStatus]:
        self._needs_pass = True  # Until it has succeeded, hints have nothing to build on.
        with self._pacer.timing():
            require_folder(self._walker.top)
            listing = self._walker.walk(self._reporter.listing, self._first_look)
            if self._first_look == len(listing.files) + len(listing.folders):
                yield from self._reporter.report(listing)
                listing = self._walker.walk(listing)
        self._needs_pass, self._first_look = False, None
        yield from self._report(listing)

    def catch_up(self, timeout: float, wake: Callable[[], None]) -> bool:
        return self._subscription.catch_up(timeout, self._pacer, wake)

    def interrupt(self) -> None:
        self._walker.interrupted = True

    def close(self) -> None:
        self._subscription.close()

    def _report(self, listing: Listing) -> list[FilesStatus]:
        return [] if self._walker.interrupted else self._reporter.report(listing)


def sources(around: Surroundings) -> list[Source]:
    every, most = around.config.tick_seconds, around.config.listing_cap
    return [
        FilesSource(f"files{each.suffix}", every, each.path, most, each.watcher, around.own)
        for each in around.workspaces
    ]
