"""Reports a workspace's files: all of them once, and then what changed."""

import os
from collections.abc import Iterable, Iterator
from os.path import realpath
from pathlib import Path

from ambient_awareness.actors.sources.base import Context, Reason, Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.files.listing import Listing, Walker
from ambient_awareness.actors.sources.files.reporting import Reporter
from ambient_awareness.actors.sources.watching import WatchedSource, Watcher
from ambient_awareness.actors.sources.worktree.layout import require_folder
from ambient_awareness.events import Event
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.workspace import FilesStatus
from ambient_awareness.state import State

# A tree that is met for the first time is reported at this size too, as all of it may take seconds.
FIRST_LOOK = 10_000


class FilesSource(WatchedSource):
    def __init__(
        self,
        name: str,
        every: float,
        path: Path,
        max_files: int,
        watcher: Watcher | None = None,
        own: Iterable[Path] = (),
    ) -> None:
        super().__init__(name, every, watcher)
        top, self._workspace = realpath(os.fsencode(path)), safe_text(str(path))
        self._walker = Walker(top, max_files, own)
        self._reporter = Reporter(self._workspace, top)
        self._first_look = FIRST_LOOK if max_files > FIRST_LOOK else None

    def poll(self, context: Context) -> Iterator[Event]:
        if context.is_first:
            self._resume(context.state())
        if context.must_resend:
            self._reporter.forget()
        hints = self._subscription.take(context.wake)
        is_reading = context.reason is Reason.WOKEN and self._reporter.has_unread
        if hints is None and is_reading and not self._hears_all:
            hints = set()  # This is the wake below, which needs no full pass.
        yield from self._look(context, hints)
        if self._reporter.has_unread:
            context.wake()

    def interrupt(self) -> None:
        self._walker.interrupted = True

    def _resume(self, state: State) -> None:
        known, record = state.workspaces.get(self._workspace), state.sources.get(self.name)
        if known and known.files:
            read_at = (record and record.read_at) or 0
            self._reporter.resume(known.files, read_at, known.history)
            self._first_look = None

    def _full_pass(self) -> Iterator[FilesStatus]:
        require_folder(self._walker.top)
        listing = self._walker.walk(self._reporter.listing, self._first_look)
        if self._first_look == len(listing.files) + len(listing.folders):
            yield from self._report(listing)
            listing = self._walker.walk(listing)
        self._first_look = None
        yield from self._report(listing)

    def _update(self, hints: set[bytes]) -> list[FilesStatus] | None:
        last = self._reporter.listing
        listing = last and self._walker.amend(last, hints)
        return self._report(listing) if listing else None

    def _report(self, listing: Listing) -> list[FilesStatus]:
        return [] if self._walker.interrupted else self._reporter.report(listing)


def sources(around: Surroundings) -> list[Source]:
    every, most = around.config.tick_seconds, around.config.listing_cap
    return [
        FilesSource(f"files{each.suffix}", every, each.path, most, each.watcher, around.own)
        for each in around.workspaces
    ]
