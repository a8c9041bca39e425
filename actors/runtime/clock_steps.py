"""Noticing that the clock was stepped, before anything that is dated after it is folded."""

import time

from ambient_awareness.actors.runtime.clock import Clock
from ambient_awareness.actors.runtime.mailbox import Barrier
from ambient_awareness.events import Event
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.core import ClockStepped
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.lateness import Dated

_ON_THEIR_WAY = 2.0  # Seconds for which events that were stamped before a step may still come.


class ClockSteps:
    """Belongs to the aggregator's thread."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._total = clock, clock.stepped()
        self._last, self._until = 0.0, 0.0

    def applied(self, taken: list[Event | Barrier], folded_to: float) -> list[Event | Barrier]:
        """What was taken from the mailbox, by the clock as it is now and after word of a step."""
        stepped = self._notice(folded_to)
        if time.monotonic() < self._until:
            taken = [each if isinstance(each, Barrier) else self._restamped(each) for each in taken]
        return [stepped, *taken] if stepped else taken

    def _notice(self, folded_to: float) -> ClockStepped | None:
        """A state that is ahead of the clock shows a step that came while no loop ran."""
        total, now = self._clock.stepped(), self._clock.now()
        seconds, self._total = total - self._total, total
        if abs(seconds) < 0.5:
            if folded_to < now + 2:
                return None
            seconds = now - folded_to
        self._last, self._until = seconds, time.monotonic() + _ON_THEIR_WAY
        return ClockStepped(seconds=seconds, at=now, source=LIBRARY)

    def _restamped(self, event: Event) -> Event:
        """By the clock as it is now, if it was stamped before the last step."""
        at, now = event.at, self._clock.now()
        if at is None or (type(at) is Dated and at <= now):
            return event
        moved = at + self._last
        return evolve(event, at=min(moved, now)) if abs(moved - now) < abs(at - now) else event
