"""A host's own source: a function registered with `@source`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.sources.base import Source
from ambient_awareness.events import Event, RuleChecked
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.subjects.sources import RULE_SOURCE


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


class RuleSource(FunctionSource):
    """A function registered with `@rule`. `look` gives its arguments: the state and the time."""

    def __init__(
        self,
        template: RuleChecked,
        every: float,
        callback: Callback,
        look: Callable[[], tuple[object, float]],
    ) -> None:
        super().__init__(RULE_SOURCE + template.key, every, callback)
        self._template, self._look = template, look

    def poll(self) -> list[Event]:
        text = self._callback(*self._look())
        if text and not isinstance(text, str):
            raise TypeError(f"expected a problem's text or None, not {type(text).__name__}")
        return [evolve(self._template, text=text or None)]
