"""Advises on departures. Runs once coordinates have arrived."""

from collections.abc import Iterator

from ambient_awareness.actors.location.locator import Locator
from ambient_awareness.actors.sources.base import Context, Source
from ambient_awareness.events import Event


class DeparturesSource(Source):
    def __init__(self, locator: Locator, every: float) -> None:
        super().__init__("location:departures", every)
        self._locator = locator

    def poll(self, context: Context) -> Iterator[Event]:
        return self._locator.advise(context.state())
