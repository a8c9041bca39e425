"""Advises on departures, and saves visits now and then. Runs once coordinates have arrived."""

from collections.abc import Callable

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.events import Event
from ambient_awareness.location.locator import Locator

SAVE_EVERY = 900


class DeparturesSource(Source):
    def __init__(self, locator: Locator, every: float, now: Callable[[], float]) -> None:
        super().__init__("location:departures", every)
        self._locator, self._now = locator, now
        self._save_at = now() + SAVE_EVERY

    def poll(self) -> list[Event]:
        self.send_ahead(self._locator.advise(self.state()))
        if not 0 < self._save_at - self._now() <= SAVE_EVERY:
            self._locator.save()
            self._save_at = self._now() + SAVE_EVERY
        return []
