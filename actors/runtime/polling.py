"""The actor around one source: it keeps polls from piling up and reports how each went."""

import threading
import time
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any

from ambient_awareness.actors.runtime.faults import Faults, describe
from ambient_awareness.actors.runtime.supervision import Actor
from ambient_awareness.actors.sources.base import Source, Unavailable
from ambient_awareness.events import Event, InvalidEvent, SourceFailed, SourcePolled

Emit = Callable[[Event | Mapping[str, Any], str], bool]


class Reason(IntEnum):
    """Why a source is asked. Each does the work of those before it."""

    WOKEN = 1
    PERIODIC = 2
    FORCED = 3


class SourceActor(Actor):
    def __init__(
        self, source: Source, emit: Emit, faults: Faults, now: Callable[[], float]
    ) -> None:
        super().__init__(f"source {source.name}", faults)
        self.source, self._emit, self._now = source, emit, now
        self._progress = threading.Condition()
        self._asked = 1  # The first poll is due at once.
        self._answered = 0
        self._waiting = self._running = Reason.FORCED
        self._succeeded = False
        source.wake = lambda: self._request(Reason.WOKEN)
        source.send_ahead = self._send

    def poll_soon(self) -> None:
        """Any thread. However often this is called during a poll, one more follows it."""
        self._request(Reason.FORCED)

    def poll_if_idle(self, gap: float | None = None) -> None:
        # A source that is woken all the time must still get its periodic pass.
        if self.busy_since is None or self._running is Reason.WOKEN:
            self._request(Reason.PERIODIC)

    def _request(self, reason: Reason) -> None:
        with self._progress:
            self._asked += 1
            self._waiting = max(self._waiting, reason)
        self.wake()

    def wait_polled(self, deadline: float, patience: float) -> bool:
        """Wait for the polls asked for so far, but not for one that has run for `patience`."""
        if not self.can_be_awaited or self.source.needs_caller:
            return False
        with self._progress:
            asked = self._asked
            if (since := self.busy_since) is not None:
                deadline = min(deadline, since + patience)
            return self._progress.wait_for(
                lambda: self._answered >= asked, deadline - time.monotonic()
            )

    def work(self) -> None:
        with self._progress:
            asked = self._asked
            if asked == self._answered or self.stopped:
                return
            self._running, self._waiting = self._waiting, Reason.WOKEN
            self.busy_since = time.monotonic()
        outcome = self._poll(self._running)
        if outcome and not self.stopped:
            self._emit(outcome, self.source.name)
        with self._progress:
            self.busy_since, self._answered = None, asked
            self._progress.notify_all()

    def _poll(self, reason: Reason) -> Event | None:
        """How it went; `None` for a wake that came to nothing, which is not worth recording."""
        source, name, unavailable = self.source, self.source.name, None
        started, succeeded_before, self._succeeded = self._now(), self._succeeded, False
        try:
            forced, periodic = reason is Reason.FORCED, reason is Reason.PERIODIC
            events = list(source.poll() if forced else source.refresh(periodic))
            self._send(events)
            self._succeeded = True
            if reason is Reason.WOKEN and succeeded_before and not events:
                return None
        except Unavailable as absence:
            unavailable = str(absence) or "nothing to read"
        except BaseException as error:
            if not self.stopped:
                self._faults.report(self.name, error)
            return SourceFailed(name=name, error=describe(error))
        self._faults.recover(self.name)
        return SourcePolled(at=started, name=name, unavailable=unavailable)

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

    def stop(self) -> None:
        super().stop()
        self.source.interrupt()

    def finish(self) -> None:
        self.source.close()
