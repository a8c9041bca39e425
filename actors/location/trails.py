"""What the locator needs of a store, and what stands in for one when there is none.

A store also keeps an agenda: for each user with a recent position, when a source has to look at
them next. So a poll costs by what has changed, and needs nobody to be in memory.
"""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from ambient_awareness.actors.location.trail import Position, Trail
from ambient_awareness.config.loading import Config
from ambient_awareness.events import Heartbeat

BATCH = 200
Topic = Literal["departures", "weather"]


@dataclass(repr=False)
class Look:
    """The source sets `next_at`, or else it looks again at its next poll. `None` is never."""

    user: str
    trail: Trail
    version: int = 0  # Of their entry in the agenda. A change meanwhile keeps them due.
    next_at: float | None = 0.0


class Trails(Protocol):
    """Any thread. Raises `OSError` or `StoreError`."""

    def read(self, user: str) -> Trail: ...

    def everyone(self) -> Iterator[tuple[str, Trail]]: ...

    def expire(self, limit: float) -> Iterator[str]:
        """Remove the visits that ended before then, and give those who are left with none."""

    def due(self, topic: Topic, by: float) -> Iterator[list[Look]]:
        """In batches."""

    def postpone(self, topic: Topic, looks: Sequence[Look]) -> None: ...


class MemoryTrails:
    """Over `max_users`, the longest silent goes, as in the state. All the rest are always due."""

    def __init__(self, config: Config) -> None:
        self._config, self._lock = config, threading.Lock()
        self._trails: dict[str, Trail] = {}

    def add(self, beat: Heartbeat, position: Position | None, now: float) -> dict[str, str]:
        """Gives what the town says of the zone and the locale."""
        with self._lock:
            trail = self._trails.pop(beat.user, Trail())
            trail, guessed = trail.after(beat, position, now, self._config.timezone)
            self._trails[beat.user] = trail
            if len(self._trails) > self._config.max_users:
                del self._trails[next(iter(self._trails))]
        return guessed or {}

    def erase(self, user: str) -> None:
        with self._lock:
            self._trails.pop(user, None)

    def read(self, user: str) -> Trail:
        with self._lock:
            return self._trails.get(user, Trail())

    def everyone(self) -> Iterator[tuple[str, Trail]]:
        with self._lock:
            return iter(list(self._trails.items()))

    def expire(self, limit: float) -> Iterator[str]:
        with self._lock:
            before = self._trails
            self._trails = kept = {user: trail.since(limit) for user, trail in before.items()}
            return iter([user for user in kept if before[user].visits and not kept[user].visits])

    def due(self, topic: Topic, by: float) -> Iterator[list[Look]]:
        yield [Look(user, trail) for user, trail in self.everyone() if trail.point]

    def postpone(self, topic: Topic, looks: Sequence[Look]) -> None:
        pass
