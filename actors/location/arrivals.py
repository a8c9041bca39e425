"""Positions on their way from `emit` to the store, beside the heartbeats that have lost them.

A position is stored when its heartbeat is folded, and so in order with erasures. It is held only as
long as that heartbeat exists, so one that is dropped, or is a retry, leaves nothing behind.
"""

import itertools
import threading
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

from ambient_awareness.actors.location.geometry import Point
from ambient_awareness.actors.location.trail import SAME_TIME, Position, told_by
from ambient_awareness.events import Heartbeat
from ambient_awareness.events.frozen import evolve


class _Ticket:
    """It holds nothing, so that no event leads to coordinates."""


class _Place(str):
    """A heartbeat is copied on its way to the fold, but its `place` stays the same object."""

    ticket: _Ticket

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


@dataclass(repr=False)
class Sender:
    """A user, for as long as a position of theirs is on its way."""

    point: Point
    at: float
    came_at: float
    told: dict[str, int] = field(default_factory=dict)  # The `number` of each field's last report.


class Arrival(NamedTuple):
    position: Position
    sender: Sender
    number: int
    came_at: float  # By the wall clock, as erasures are.

    def is_overruled(self, name: str) -> bool:
        """Whether the app has since given its own zone or locale."""
        return self.sender.told.get(name, 0) > self.number


class Arrivals:
    """Any thread."""

    def __init__(self) -> None:
        self._held: WeakKeyDictionary[_Ticket, Arrival] = WeakKeyDictionary()
        self._senders: WeakValueDictionary[str, Sender] = WeakValueDictionary()
        self._numbers, self._lock = itertools.count(1), threading.RLock()

    def add(self, beat: Heartbeat, position: Position | None) -> Heartbeat:
        at, came_at = beat.at or 0.0, time.time()
        with self._lock:
            number, sender = next(self._numbers), self._senders.get(beat.user)
            if sender:
                sender.told |= dict.fromkeys(told_by(beat), number)
                sender.told |= {"timezone": number} if beat.local_time else {}
            if position is None:
                return beat
            if sender is None:
                sender = self._senders[beat.user] = Sender(position.point, at, came_at)
            elif at + SAME_TIME >= sender.at:
                sender.point, sender.at, sender.came_at = position.point, at, came_at
            place = _Place(beat.place)
            place.ticket = _Ticket()
            self._held[place.ticket] = Arrival(position, sender, number, came_at)
        return evolve(beat, place=place)

    def of(self, beat: Heartbeat) -> Arrival | None:
        return self._held.get(beat.place.ticket) if type(beat.place) is _Place else None

    def release(self, beat: Heartbeat) -> None:
        """A subscriber may keep the heartbeat for good."""
        if type(beat.place) is _Place:
            self._held.pop(beat.place.ticket, None)

    def sender(self, user: str) -> Sender | None:
        return self._senders.get(user)
