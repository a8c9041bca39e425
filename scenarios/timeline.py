"""Each change to a briefing, with the event that caused it."""

from collections.abc import Callable
from dataclasses import dataclass

from ambient_awareness.events import Event
from ambient_awareness.scenarios.changes import Changes, all_but_ages
from ambient_awareness.scenarios.simulation import Simulation
from ambient_awareness.scenarios.watcher import Watcher
from ambient_awareness.state.people.presence import zone_of


@dataclass(frozen=True)
class Change:
    """The lines that `event` took away and added, and the whole briefing after it."""

    at: float
    event: Event
    removed: tuple[str, ...]
    added: tuple[str, ...]
    briefing: str
    zone: str  # The user's, in which the briefing tells the time.


class Timeline(Watcher):
    """Ages that merely grow are no change."""

    def __init__(
        self, user: str, on_change: Callable[[Change], object], profile: str | None = None
    ) -> None:
        self._user, self._on_change, self._profile = user, on_change, profile
        self._changes = Changes(all_but_ages)

    def look(self, simulation: Simulation, event: Event) -> None:
        briefing = simulation.briefing(self._user, self._profile)
        reading = briefing.reading
        added, removed = self._changes.to(reading)
        if removed or added:
            zone = zone_of(reading.view.page.state, reading.view.user)
            self._on_change(
                Change(simulation.now, event, (*removed,), (*added.values(),), briefing.text, zone)
            )
