"""The actor around one source: it keeps polls from piling up and reports how each went."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from ambient_awareness.actors.faults import Faults, describe
from ambient_awareness.actors.sources.base import Source, Unavailable
from ambient_awareness.actors.supervision import Actor
from ambient_awareness.events import Event, InvalidEvent, SourceFailed, SourcePolled

Emit = Callable[[Event | Mapping[str, Any], str], bool]


class SourceActor(Actor):
    def __init__(self, source: Source, emit: Emit, faults: Faults) -> None:
        super().__init__(f"source {source.name}", faults)
        self.source, self._emit = source, emit
        self._progress = threading.Condition()
        self._asked = 1  # The first poll is due at once.
        self._answered = 0

    def poll_soon(self) -> None:
        """Any thread. However often this is called during a poll, one more follows it."""
        with self._progress:
            self._asked += 1
        self.wake()

    def poll_if_idle(self, gap: float | None = None) -> None:
        if self.busy_since is None:
            self.poll_soon()

    def wait_polled(self, deadline: float, patience: float) -> bool:
        """Wait for the polls asked for so far, but not for one that has run for `patience`."""
        if self.is_caller or self.source.needs_caller:
            return False
        with self._progress:
            asked = self._asked
            if (since := self.busy_since) is not None:
                deadline = min(deadline, since + patience)
            return self._progress.wait_for(
                lambda: self._answered >= asked, deadline - time.monotonic()
            )

    def work(self) -> None:
        asked = self._asked
        if asked == self._answered or self.stopped:
            return
        self.busy_since = time.monotonic()
        outcome = self._poll()
        if not self.stopped:
            self._emit(outcome, self.source.name)
        with self._progress:
            self.busy_since, self._answered = None, asked
            self._progress.notify_all()

    def _poll(self) -> Event:
        name, unavailable = self.source.name, None
        try:
            self._send(list(self.source.poll()))
        except Unavailable as reason:
            unavailable = str(reason) or "nothing to read"
        except BaseException as error:
            if not self.stopped:
                self._faults.report(self.name, error)
            return SourceFailed(name=name, error=describe(error))
        self._faults.recover(self.name)
        return SourcePolled(name=name, unavailable=unavailable)

    def _send(self, events: list[Event | Mapping[str, Any]]) -> None:
        """One bad event fails the poll, and does not cost the good ones."""
        invalid = None
        for event in events:
            try:
                if self.stopped or not self._emit(event, self.source.name):
                    self.source.forget()
            except InvalidEvent as error:
                invalid = invalid or error
        if invalid:
            raise invalid

    def finish(self) -> None:
        self.source.close()
