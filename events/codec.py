"""Events on the wire: one flat JSON object each."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import orjson
from pydantic_core import PydanticSerializationError

from ambient_awareness.events.alerts import Pain, Remediation
from ambient_awareness.events.base import Event, InvalidEvent, adapter_of
from ambient_awareness.events.masking import safe_text

UNWRITABLE = (TypeError, ValueError, PydanticSerializationError)


class UnknownKind(InvalidEvent):
    """No event class has this kind."""


@cache
def builtin_kinds() -> Mapping[str, type[Event]]:
    """Each event class in this folder that is not the base of another, in the order of names."""
    from ambient_awareness import events

    modules = [import_module(f"{events.__name__}.{m.name}") for m in iter_modules(events.__path__)]
    classes = {
        each
        for module in modules
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, Event)
    }
    bases = {base for each in classes for base in each.__bases__}
    return {each.kind: each for each in sorted(classes - bases, key=lambda each: each.__name__)}


def kinds_with(classes: Iterable[type[Event]]) -> dict[str, type[Event]]:
    """The one class of each kind. A host's replaces a built-in one, unless that runs the loop."""
    kinds = dict(builtin_kinds())
    for each in classes:
        if not (isinstance(each, type) and issubclass(each, Event)):
            raise TypeError(f"{each!r} is not a subclass of events.Event")
        if {"lat", "lon"} <= (fields := each.__dataclass_fields__).keys() and not (
            fields["lat"].default is fields["lon"].default is None
        ):
            raise ValueError(
                f"{each.__name__}: 'lat' and 'lon' are dropped on entry; default them to None"
            )
        known = kinds.get(each.kind, each)
        if known is not each and not _gives_way(known):
            raise ValueError(
                f"two event classes have the kind {each.kind!r}; "
                f"rename {each.__name__}, or give it a `kind` of its own"
            )
        kinds[each.kind] = each
    return kinds


def _gives_way(known: type[Event]) -> bool:
    """The loop runs on the events that observe nothing, and on two more that it decides.

    Give a new one of those a kind like `ambient.NAME`, which no class gets from its name.
    """
    is_built_in = known is builtin_kinds().get(known.kind)
    return is_built_in and known.observes and known not in (Pain, Remediation)


def class_of(fields: Mapping[str, Any], kinds: Mapping[str, type[Event]]) -> type[Event]:
    kind = fields.get("kind")
    if not isinstance(kind, str):
        raise InvalidEvent("field 'kind' is required" if kind is None else "'kind' must be text")
    found = kinds.get(kind) or kinds.get(kind.lower())
    if found is None:
        raise UnknownKind(f"unknown kind {safe_text(kind, 60)!r}")
    return found


def from_fields(
    fields: Mapping[str, Any], kinds: Mapping[str, type[Event]], *, is_stored: bool = False
) -> Event:
    """What `is_stored` may have a null `user`, and fields that its class has since lost."""
    found = class_of(fields, kinds)
    if not is_stored:
        found.refuse_mistakes(fields)
    return found.from_fields(fields)


def to_fields(event: Event) -> dict[str, Any]:
    """The event as a JSON-ready dict, without unset fields and never with coordinates."""
    declared = event.__dataclass_fields__
    dumped = adapter_of(type(event)).serializer.to_python(event, mode="json", warnings=False)
    return {"kind": event.kind} | {
        name: value
        for name, value in dumped.items()
        if declared[name].repr and (value is not None or declared[name].default is not None)
    }


def writable(events: Iterable[Event | dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """`to_fields` of each, leaving out a host's event that holds what JSON cannot."""
    for event in events:
        with suppress(*UNWRITABLE):
            orjson.dumps(fields := to_fields(event) if isinstance(event, Event) else dict(event))
            yield fields


def encode(event: Event) -> bytes:
    """The event as one line of JSON."""
    return orjson.dumps(to_fields(event))


def decode(data: bytes | str | Mapping[str, Any], classes: Iterable[type[Event]] = ()) -> Event:
    """Read JSON, or a dict, as a built-in event or one of `classes`. Raises `InvalidEvent`."""
    if isinstance(data, bytes | str):
        try:
            data = orjson.loads(data)
        except orjson.JSONDecodeError as error:
            raise InvalidEvent(f"not JSON: {error.msg} at column {error.colno}") from None
    if not isinstance(data, Mapping):
        raise InvalidEvent("an event must be a JSON object")
    return from_fields(data, kinds_with(classes))
