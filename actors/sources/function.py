"""A host's own source: a function registered with `@source`."""

from collections.abc import Iterable, Mapping
from typing import Any

from ambient_awareness.actors.callbacks import Callback
from ambient_awareness.actors.sources.base import Source
from ambient_awareness.events import Event


class FunctionSource(Source):
    def __init__(self, name: str, every: float, callback: Callback) -> None:
        super().__init__(name, every)
        self._callback = callback

    @property
    def needs_caller(self) -> bool:
        return self._callback.needs_caller

    def poll(self) -> Iterable[Event | Mapping[str, Any]]:
        found = self._callback()
        if found is None:
            return []
        if isinstance(found, Event | Mapping):
            return [found]
        if isinstance(found, str | bytes) or not isinstance(found, Iterable):
            raise TypeError(
                f"expected an event, a dict, a list or None, not {type(found).__name__}"
            )
        return found

    def close(self) -> None:
        self._callback.close()
