"""A host's own source: a function registered with `@source`."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.sources.base import Context, LiveSource
from ambient_awareness.events import Event, RuleChecked
from ambient_awareness.events.annotations import signature_of
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.log import warn_once
from ambient_awareness.state.core.sources import RULE_SOURCE
from ambient_awareness.state.people.section import Section


@dataclass(frozen=True)
class Poll:
    """What a source is given if it requires an argument. It may keep the two functions."""

    must_resend: bool  # It is the first poll, or an event was dropped: return all that is known.
    wake: Callable[[], None]  # From any thread: asks for one more poll, at once.
    on_stop: Callable[[Callable[[], object]], object]  # Has that called after the last poll.


def _requires_argument(function: Callable[..., Any]) -> bool:
    """A parameter with a default, as in `lambda path=path: …`, keeps it."""
    try:
        with suppress(ValueError):  # A built-in with no signature.
            signature_of(function).bind()
    except TypeError:
        return True
    return False


class FunctionSource(LiveSource):
    def __init__(self, name: str, every: float, callback: Callback) -> None:
        super().__init__(name, every)
        self._callback, self._takes_poll = callback, _requires_argument(callback.function)
        self._opened, self._must_resend = ExitStack(), False

    @property
    def needs_caller(self) -> bool:
        return self._callback.needs_caller

    def poll(self, context: Context) -> Iterable[Event | Mapping[str, Any]]:
        self._must_resend |= context.is_first or context.must_resend
        poll = Poll(self._must_resend, context.wake, self._opened.callback)
        found = self._listed(self._callback(poll) if self._takes_poll else self._callback())
        self._must_resend = False  # A poll that fails has sent nothing.
        return found

    @staticmethod
    def _listed(found: Any) -> list[Event | Mapping[str, Any]]:
        if found is None:
            return []
        if isinstance(found, Event | Mapping):
            return [found]
        if isinstance(found, str | bytes) or not isinstance(found, Iterable):
            raise TypeError(
                f"expected an event, a dict, a list or None, not {type(found).__name__}"
            )
        return list(found)  # A generator that fails half way sends nothing.

    def close(self) -> None:
        try:
            self._opened.close()
        finally:
            self._callback.close()


class SectionSource(FunctionSource):
    """A section's `source`. `kinds` are those that are built in, or that some section takes."""

    def __init__(self, section: Section[Any], kinds: Container[str]) -> None:
        assert section.source
        super().__init__(section.key, section.every, Callback(section.source))
        self._kinds = kinds

    def poll(self, context: Context) -> Iterator[Event | Mapping[str, Any]]:
        for event in super().poll(context):
            if isinstance(event, Event) and event.kind not in self._kinds:
                name = type(event).__name__
                warn_once(f"the source {self.name!r} returned a {name}, which no section takes")
            yield event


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

    def poll(self, context: Context) -> list[Event]:
        text = self._callback(*self._look())
        if text and not isinstance(text, str):
            raise TypeError(f"expected a problem's text or None, not {type(text).__name__}")
        return [evolve(self._template, text=text or None)]
