"""The one way in, live and in replay: validate, stamp, name places, mask credentials."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from ambient_awareness.events.base import Decision, Event, InvalidEvent, Record
from ambient_awareness.events.clock import ClockStepped
from ambient_awareness.events.codec import from_fields, kinds_with
from ambient_awareness.events.facts import Fact
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.events.masking import MASK, names_a_secret, safe_text
from ambient_awareness.events.presence import Heartbeat
from ambient_awareness.events.sections import SectionStuck
from ambient_awareness.events.settings import Configured

LIBRARY_ONLY = (Decision, ClockStepped, Configured, SectionStuck)
_VALIDATING = vars(Record)["__init__"]
_PLAIN = frozenset({type(None), bool, int, float})


# Names, keys and states come again and again, and looking one up is quicker than scanning it.
@lru_cache(maxsize=4096)
def _is_harmless(text: str) -> bool:
    return safe_text(text) == text


class Entry:
    """Turns what a host or a file gives into an event that is safe to fold. Any thread."""

    def __init__(self, classes: Iterable[type[Event]] = ()) -> None:
        self.kinds = kinds_with(classes)
        self.locate: Callable[[Heartbeat], Heartbeat] = lambda heartbeat: heartbeat

    def admit(
        self, given: Event | Mapping[str, Any], now: float, source: str | None = None
    ) -> Event:
        """Take a host's event. Raises `InvalidEvent`, or its subclass `UnknownKind`."""
        event = self.validate(given)
        if isinstance(event, LIBRARY_ONLY):
            raise InvalidEvent(f"{event.kind}: only the library makes this kind")
        # A time in the future would make every age after it wrong.
        if event.at is None or event.at > now or (source and not event.source):
            at = now if event.at is None else min(event.at, now)
            event = evolve(event, at=at, source=event.source or source)
        return _scrubbed(self.locate(event) if isinstance(event, Heartbeat) else event)

    def read(self, given: Event | Mapping[str, Any]) -> Event:
        """Validate and scrub an event of any kind, leaving its time as it is."""
        return _scrubbed(self.validate(given))

    def validate(self, given: Event | Mapping[str, Any]) -> Event:
        if type(given) is dict:
            event = from_fields(given, self.kinds)
        elif isinstance(given, Event):
            # A `@dataclass` on the host's class replaces the constructor that validates.
            checked = _VALIDATING is type(given).__init__
            event = given if checked else given._from_fields(vars(given))
        elif isinstance(given, Mapping):
            return self.validate(dict(given))
        else:
            raise InvalidEvent(f"expected an event or a dict, not {type(given).__name__}")
        return event


def _scrubbed(event: Event) -> Event:
    if "lat" in event.__dict__ and "lon" in event.__dict__:
        event = evolve(event, lat=None, lon=None)
    changes = _scrubbed_fields(event)
    if type(event) is Fact and event.text and names_a_secret(event.name):
        changes["text"] = MASK
    return evolve(event, **changes) if changes else event


def _scrubbed_fields(record: object) -> dict[str, object]:
    changes = {}
    for name, value in record.__dict__.items():
        if value is None or (kind := type(value)) is float or kind is int:
            continue
        if kind is str and len(value) < 200 and _is_harmless(value):
            continue
        if (clean := _scrub(value)) is not value:
            changes[name] = clean
    return changes


def _is_plain_table(table: Mapping[Any, Any]) -> bool:
    for key, each in table.items():
        if not (type(each) in _PLAIN and type(key) is str and len(key) < 200 and _is_harmless(key)):
            return False
    return True


def _scrub(value: Any) -> Any:
    """The value with all its text made safe; the same object when it was safe already."""
    kind = type(value)
    if kind is str:
        clean: Any = safe_text(value)
    elif (
        kind in _PLAIN
        or (kind is FrozenDict and _is_plain_table(value))
        or (kind is tuple and all(type(each) in _PLAIN for each in value))
    ):
        return value
    elif kind in (tuple, list, set, frozenset):
        clean = kind(map(_scrub, value))
    elif kind in (FrozenDict, dict):
        clean = kind(
            {
                _scrub(key): MASK if type(each) is str and names_a_secret(key) else _scrub(each)
                for key, each in value.items()
            }
        )
    elif isinstance(value, tuple) and hasattr(value, "_make"):
        clean = value._make(map(_scrub, value))
    elif dataclasses.is_dataclass(value) and hasattr(value, "__dict__"):
        changes = _scrubbed_fields(value)
        return evolve(value, **changes) if changes else value
    else:
        return value
    return value if clean == value else clean
