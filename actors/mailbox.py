"""The aggregator's bounded queue."""

import threading
from collections.abc import Hashable

from ambient_awareness import events
from ambient_awareness.events import Event

MERGE_FROM = 1024
CAPACITY = 65_536
RESERVE = 16_384

_RESERVED_FOR = (
    events.Configured,
    events.Tick,
    events.TurnCommitted,
    events.InvestigationFinished,
    events.ProblemCleared,
    events.SourcePolled,
    events.SourceFailed,
)

Barrier = threading.Event


class Mailbox:
    """Under load, reports that make no news merge. When it is full, events are dropped and counted.

    A reserve is kept for critical problems and for what the loop needs to stay correct.
    """

    def __init__(self) -> None:
        self._waiting: list[Event | Barrier] = []
        self._slots: dict[Hashable, int] = {}
        self._lock = threading.RLock()  # A signal handler may emit in the middle of an emit.
        self._untold = 0
        self.dropped = self.merged = 0

    def put(self, event: Event) -> bool:
        """Any thread. `False` when the event was dropped."""
        with self._lock:
            waiting = self._waiting
            if len(waiting) >= MERGE_FROM:
                key = event.merge_key()
                if key in self._slots:
                    waiting[self._slots[key]] = event
                    self.merged += 1
                    return True
                if len(waiting) >= CAPACITY + RESERVE * _is_vital(event):
                    self.dropped += 1
                    self._untold += 1
                    return False
                if key is not None:
                    self._slots[key] = len(waiting)
            waiting.append(event)
            return True

    def put_first(self, event: Event) -> None:
        with self._lock:
            self._waiting.insert(0, event)
            self._slots.clear()

    def barrier(self) -> Barrier:
        """Is set once all that was put before it has been published."""
        barrier = Barrier()
        with self._lock:
            self._waiting.append(barrier)
        return barrier

    def take(self) -> list[Event | Barrier]:
        with self._lock:
            waiting, self._waiting = self._waiting, []
            self._slots.clear()
            if self._untold:
                waiting.insert(0, events.EventsDropped(count=self._untold))
                self._untold = 0
        return waiting

    def __len__(self) -> int:
        return len(self._waiting)


def _is_vital(event: Event) -> bool:
    levels = (getattr(event, name, None) for name in ("severity", "status", "priority"))
    return isinstance(event, _RESERVED_FOR) or "critical" in levels
