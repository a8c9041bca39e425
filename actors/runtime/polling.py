"""The actor around one source: it keeps polls from piling up and reports how each went."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ambient_awareness.actors.runtime.clock import Timers
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.supervision import Actor
from ambient_awareness.actors.sources.base import Context, LiveSource, Reason, Source, Unavailable
from ambient_awareness.events import Event, InvalidEvent, SourceFailed, SourcePolled
from ambient_awareness.events.core import SourceBehind
from ambient_awareness.events.log import describe
from ambient_awareness.state import State

Emit = Callable[[Event | Mapping[str, Any], str], bool]


class SourceActor(Actor):
    def __init__(
        self,
        source: Source,
        emit: Emit,
        faults: Faults,
        now: Callable[[], float],
        state: Callable[[], State],
        timers: Timers,
        leads: Callable[[], bool] = lambda: True,
    ) -> None:
        super().__init__(f"source {source.name}", faults)
        self.source, self._emit, self._now, self.state = source, emit, now, state
        self.live = source if isinstance(source, LiveSource) else None
        self._progress = threading.Condition()
        self._asked = 1  # The first poll is due at once.
        self._answered = 0
        self._waiting = self._running = Reason.FORCED
        self._succeeded = self._has_dropped = False
        self._error: str | None = None  # Of the last poll.
        self._timers, self._leads = timers, leads
        self._has_polled = False
        self.was_skipped = False  # Its last poll was left to the replica that leads.
        # Each of these is a request, by its count in `_asked`.
        self._begun = 0  # The last that a poll has taken up.
        self._woken = 0  # The first wake of those that one poll will answer.
        self._overdue = 0  # The source is behind until this one is answered.

    def poll_soon(self) -> None:
        """Any thread. However often this is called during a poll, one more follows it."""
        self._request(Reason.FORCED)

    def poll_if_idle(self, gap: float | None = None) -> None:
        # A source that is woken all the time must still get its periodic pass.
        if self.busy_since is None or self._running is Reason.WOKEN:
            self._request(Reason.PERIODIC)

    def catch_up(self, asked: float, timeout: float) -> bool | None:
        """Any thread. As `LiveSource.catch_up`."""
        return self.live.catch_up(asked, timeout, self.wake_source) if self.live else None

    def wake_source(self) -> None:
        """Any thread. Asks for a poll that need look only at what has changed."""
        if self.live and (allowed := self.live.behind_after) is not None:
            with self._progress:
                if self._woken <= self._begun:
                    self._woken = request = self._asked = self._asked + 1
                    self._timers.at(self._now() + allowed, lambda due: self.report_behind(request))
        self._request(Reason.WOKEN)

    def report_behind(self, request: int | None = None) -> None:
        """Any thread. Says so if this wake, or else the latest, has not been answered."""
        with self._progress:
            request = request or self._woken
            was_behind, self._overdue = self._is_behind, max(self._overdue, request)
            if self._is_behind and not was_behind:
                self._tell(SourceBehind(name=self.source.name))

    @property
    def _is_behind(self) -> bool:
        return self._overdue > self._answered

    def _tell(self, event: Event) -> None:
        if not self.stopped:
            self._emit(event, self.source.name)

    def _request(self, reason: Reason) -> None:
        with self._progress:
            self._asked += 1
            self._waiting = max(self._waiting, reason)
        self.wake()

    def wait_polled(self, deadline: float, patience: float) -> bool:
        """Wait for the polls asked for so far, but not for one that has run for `patience`."""
        if not self.can_be_awaited or (self.live and self.live.needs_caller):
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
            self.was_skipped = not self._leads()
            if self.was_skipped:
                self._answered, self._has_dropped = asked, self._has_polled
                self._progress.notify_all()
                return
            self._running, self._waiting = self._waiting, Reason.WOKEN
            self.busy_since, self._begun = time.monotonic(), asked
        outcome, is_worth_recording = self._poll(self._running)
        with self._progress:  # So that word of being behind cannot overtake its own end.
            if is_worth_recording or self._is_behind:
                self._tell(outcome)
            self.busy_since, self._answered = None, asked
            if self._is_behind:
                self._tell(SourceBehind(name=self.source.name))
            self._progress.notify_all()

    def _poll(self, reason: Reason) -> tuple[Event, bool]:
        """How it went, and whether to record that. A wake that came to nothing is not worth it."""
        name, unavailable = self.source.name, None
        started, succeeded_before, self._succeeded = self._now(), self._succeeded, False
        error_before, self._error = self._error, None
        context = Context(
            reason=reason,
            is_first=not self._has_polled,
            must_resend=self._has_dropped,
            state=self.state,
            now=self._now,
            wake=self.wake_source,
        )
        self._has_dropped, self._has_polled = False, True
        try:
            count = self._send(self.source.poll(context))
            self._succeeded = True
            if reason is Reason.WOKEN and succeeded_before and not count:
                return SourcePolled(at=started, name=name), False
        except Unavailable as absence:
            unavailable = str(absence) or "nothing to read"
        except BaseException as error:
            if not self.stopped:
                self._faults.report(self.name, error)
            self._error = describe(error)
            is_repeat = reason is Reason.WOKEN and self._error == error_before
            return SourceFailed(name=name, error=self._error), not is_repeat
        self._faults.recover(self.name)
        return SourcePolled(at=started, name=name, unavailable=unavailable), True

    def _send(self, events: Iterable[Event | Mapping[str, Any]]) -> int:
        """How many there were. One bad event fails the poll, and does not cost the good ones."""
        count, invalid = 0, None
        for event in events:
            count += 1
            try:
                if self.stopped or not self._emit(event, self.source.name):
                    self._has_dropped = True
            except InvalidEvent as error:
                invalid = invalid or error
        if invalid:
            raise invalid
        return count

    def stop(self) -> None:
        super().stop()
        if self.live:
            self.live.interrupt()

    def finish(self) -> None:
        if self.live:
            self.live.close()
