"""The aggregator's bounded queue."""

import threading
from collections import deque
from collections.abc import Hashable, Iterable

from ambient_awareness import events
from ambient_awareness.events import Event
from ambient_awareness.events.core import ExpiryDue, SectionStuck
from ambient_awareness.state.lateness import Dated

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
    ExpiryDue,
    SectionStuck,
    events.RemedyFinished,
    events.JobFinished,
    events.UserErased,
)
_BEAR_ON_ALL = {events.Configured, events.AlertSilenced}
_BEAR_ON_ONE = {events.Problem, events.ProblemCleared, events.AlertAcknowledged}

Barrier = threading.Event


class Mailbox:
    """Under load, reports that make no news merge. When it is full, events are dropped and counted.

    A reserve is kept for critical problems and for what the loop needs to stay correct.
    """

    def __init__(self) -> None:
        self._waiting: list[Event | Barrier] = []
        self._slots: dict[Hashable, int] = {}
        self._lock = threading.RLock()  # A signal handler may emit in the middle of an emit.
        self._urgent: set[str] = set()  # The keys of critical problems that may be waiting.
        self._untold = 0
        self.dropped = self.merged = 0

    def put(self, event: Event) -> bool:
        """Any thread. `False` when the event was dropped."""
        with self._lock:
            waiting = self._waiting
            if len(waiting) >= MERGE_FROM:
                key = event.merge_key()
                if key in self._slots:
                    held = vars(waiting[self._slots[key]])["at"]
                    if not (type(event.at) is Dated and event.at < (held or 0)):
                        waiting[self._slots[key]] = event
                    self.merged += 1
                    return True
                if len(waiting) >= CAPACITY and (
                    len(waiting) >= CAPACITY + RESERVE or not is_vital(event)
                ):
                    self.count_dropped(1)
                    return False
                if key is not None:
                    self._slots[key] = len(waiting)
            if type(event) is events.Problem and event.severity == "critical":
                self._note_urgent(event.key)
            waiting.append(event)
            return True

    def count_dropped(self, count: int, again: int = 0) -> None:
        """Any thread. The next `take` tells of them, and `again` of those that were never told."""
        with self._lock:
            self.dropped += count
            self._untold += count + again

    def _note_urgent(self, key: str) -> None:
        if len(self._urgent) >= MERGE_FROM:
            self._urgent.clear()
        self._urgent.add(key)

    def overtake(self, taken: deque[Event | Barrier]) -> None:
        """Move critical problems to the front of a long backlog, from `taken` and from here.

        What bears on them moves too, in its order, so that they end up as they would have.
        """
        if not (self._urgent and MERGE_FROM <= len(taken) <= CAPACITY + RESERVE):
            return
        with self._lock:
            keys, self._urgent = self._urgent, set()
            ahead, behind = _split(taken, keys)
            later, self._waiting = _split(self._waiting, keys)
            if later:
                self._slots.clear()
        taken.clear()
        taken += ahead + later + behind

    def begin_with(self, configured: events.Configured) -> None:
        """Move a run's settings ahead of what was emitted before it, in place of any older."""
        with self._lock:
            others = (each for each in self._waiting if type(each) is not events.Configured)
            self._waiting = [configured, *others]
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


def _split(
    items: Iterable[Event | Barrier], keys: set[str]
) -> tuple[list[Event | Barrier], list[Event | Barrier]]:
    """Those that bear on the problems with these keys, and the rest."""
    bearing: list[Event | Barrier] = []
    rest: list[Event | Barrier] = []
    for item in items:
        bears = type(item) in _BEAR_ON_ALL or (
            type(item) in _BEAR_ON_ONE and vars(item)["key"] in keys
        )
        (bearing if bears else rest).append(item)
    return bearing, rest


def is_vital(event: Event) -> bool:
    levels = (getattr(event, name, None) for name in ("severity", "status", "priority"))
    return isinstance(event, _RESERVED_FOR) or "critical" in levels
