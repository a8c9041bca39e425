"""Advises on departures, and saves visits now and then. Runs once coordinates have arrived."""

from collections.abc import Iterator

from ambient_awareness.actors.location.locator import Locator
from ambient_awareness.actors.sources.base import Context, Source
from ambient_awareness.events import Event

SAVE_EVERY = 900


class DeparturesSource(Source):
    def __init__(self, locator: Locator, every: float) -> None:
        super().__init__("location:departures", every)
        self._locator = locator
        self._saved_at: float | None = None

    def poll(self, context: Context) -> Iterator[Event]:
        yield from self._locator.advise(context.state())
        if self._saved_at is None:
            self._saved_at = context.now()
        elif not 0 <= context.now() - self._saved_at < SAVE_EVERY:
            self._locator.save()
            self._saved_at = context.now()
