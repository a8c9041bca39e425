"""What an event is: a frozen dataclass that is validated when it is built."""

import dataclasses
import difflib
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, ClassVar, Self, TypedDict, TypeVar, dataclass_transform
from uuid import UUID

from pydantic import ConfigDict, GetCoreSchemaHandler, TypeAdapter, ValidationError
from pydantic_core import ArgsKwargs, CoreSchema, ErrorDetails

from ambient_awareness.events.annotations import annotations_of
from ambient_awareness.events.fields import Interval, Name, Stamp
from ambient_awareness.events.masking import safe_name, safe_text
from ambient_awareness.events.origin import is_ours
from ambient_awareness.events.values import Frozen, add_fields

T = TypeVar("T")

LIBRARY = "ambient"  # The `source` of the library's own events.
RESTORED = "restored"  # That of a sample from before a restart.

UNKNOWN_KEY = "unexpected_keyword_argument"  # The type of pydantic's error.


class InvalidEvent(ValueError):
    """An event has a bad field. The message names the field and never repeats its value."""


def _once_for_each_type(make: Callable[[Any], T]) -> Callable[[Any], T]:
    return cache(make)  # On `cache` itself, mypy takes a class with `__hash__` for unhashable.


@_once_for_each_type
def adapter_of(hint: Any) -> TypeAdapter[Any]:
    """Made on first use, so that a command pays only for the types that it meets."""
    return TypeAdapter(hint)


@dataclass_transform(
    frozen_default=True, kw_only_default=True, field_specifiers=(dataclasses.field,)
)
class Record(Frozen):
    """Annotated fields on a subclass become a frozen, keyword-only, validated dataclass."""

    __pydantic_config__: ClassVar[ConfigDict] = {"extra": "ignore", "allow_inf_nan": False}
    _may_be_numbers: ClassVar[tuple[str, ...]] = ("user", "event_id")  # Or UUIDs. Each as its text.

    def __init_subclass__(cls) -> None:
        add_fields(cls)

    def __init__(self, /, **fields: Any) -> None:
        self._fill(fields)

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        """Validate data from outside, whatever constructor the class has."""
        record = object.__new__(cls)
        cls._fill(record, cls._respelt(dict(fields)))
        return record

    @classmethod
    def _respelt(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return fields

    def _fill(self, fields: dict[str, Any]) -> None:
        validator = adapter_of(type(self)).validator
        try:
            validator.validate_python(ArgsKwargs((), fields), self_instance=self)
            return
        except ValidationError as error:
            faults = error.errors()
        # Raised outside the handler, so that no chained exception holds the values.
        tidied = _tidy(fields, faults, self._may_be_numbers)
        if tidied is None:
            raise self._invalid(faults)
        self._fill(tidied)

    def _invalid(self, faults: list[ErrorDetails]) -> ValueError:
        name = getattr(self, "kind", type(self).__name__)
        return InvalidEvent(f"{name}: {describe(faults[0])}")

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        """Stop pydantic from taking `True` or "34" as a number, while lists still become tuples."""
        schema = handler(source)
        for part in _parts_of(schema, cls):
            if part["type"] in ("int", "float", "bool", "str"):
                part["strict"] = True
            if part["type"] == "int":  # orjson writes no more than 64 bits.
                part.setdefault("ge", -(2**63))
                part.setdefault("le", 2**63 - 1)
        return schema


class Table(Record):
    """A table in the config, where an unknown key is an error and not a later release's."""

    __pydantic_config__: ClassVar[ConfigDict] = {"extra": "forbid", "allow_inf_nan": False}


def _is_hosts_field(cls: type, name: str) -> bool:
    declaring = (each for each in cls.__mro__ if name in annotations_of(each))
    return not is_ours(next(declaring, cls))


class Event(Record):
    """Something that was observed or decided. Subclass it, with annotated fields, for your own.

    `kind` is the class name in snake case. `at` is in seconds since the epoch. With an
    `event_id`, it counts once however often it is sent.
    """

    kind: ClassVar[str] = "event"
    observes: ClassVar[bool] = True  # Whether it makes the briefing fresher.
    takes_user_id: ClassVar[bool] = False  # As another spelling of `user`.

    at: Stamp | None = None
    source: str | None = None
    event_id: Name | None = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" not in cls.__dict__:
            words = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", cls.__name__)
            cls.kind = words.lower()
        fields = cls.__dataclass_fields__
        cls.takes_user_id = (
            "user" in fields and "user_id" not in fields and not _is_hosts_field(cls, "user")
        )

    def __init__(self, /, **fields: Any) -> None:
        keys = _keys_of(type(self))
        is_plain = fields.keys() <= keys and fields.get("user", "") is not None
        # `dataclasses.replace` names every field, so its `user=None` is that of a shared event.
        if not (is_plain or fields.keys() == keys):
            self.refuse_mistakes(fields)
            fields = self._respelt(fields)
        self._fill(fields)

    @classmethod
    def _respelt(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """With `user_id` as `user`, where that is what it means."""
        if not cls.takes_user_id or (given := fields.get("user_id")) is None:
            return fields
        if fields.get("user") not in (None, given):
            raise InvalidEvent(f"{cls.kind}: fields 'user' and 'user_id' name different users")
        return fields | {"user": str(given) if type(given) in (int, UUID) else given}

    @classmethod
    def refuse_mistakes(cls, fields: Mapping[str, Any]) -> None:
        """Each of these may be a private event that would be shown to everyone."""
        has_user = "user" in cls.__dataclass_fields__
        for name in ("user", "user_id") if cls.takes_user_id else ("user",):
            if has_user and fields.get(name, "") is None:
                raise InvalidEvent(
                    f"{cls.kind}: field {name!r} must name a user, and not be null; "
                    "for a shared event, leave the field out"
                )
        if unknown := cls.unknown_among(fields):
            name = safe_text(unknown[0], 60)
            hint = did_you_mean(name, _keys_of(cls))
            if has_user:
                hint = hint or " (a private event names its user in 'user')"
            elif name in ("user", "user_id"):
                hint = " (events of this kind are always shared)"
            raise InvalidEvent(f"{cls.kind}: there is no field {name!r}{hint}")

    @classmethod
    def unknown_among(cls, fields: Mapping[str, Any]) -> list[str]:
        known = _known_to(cls)
        return [] if known.issuperset(fields) else sorted(map(str, fields.keys() - known))

    def merge_key(self) -> Hashable | None:
        """Under load, a report replaces a waiting one with the same key. `None` never merges."""
        return None


class Ownable(Event):
    """With a `user`, also spelt `user_id`, it and all that follows from it are theirs alone."""

    user: Name | None = None


class Expiring(Ownable):
    """It is dropped after `ttl` seconds. With `public`, the `customer` profile shows it."""

    ttl: Interval | None = None
    public: bool | None = None


class Sample(Event):
    """A report that makes no news, so that only the latest matters."""

    def merge_key(self) -> Hashable | None:
        return self.kind, owner_of(self)


class Internal(Event):
    """The library's own: from its loop, its turns or its workspace sources, and not a host."""

    observes = False


class WorkspaceReport(Internal):
    """What one of the library's sources sees in a workspace."""

    observes = True

    workspace: str


class Decision(Internal):
    """What the library decides on the state. The entry step refuses one from a host."""


class UserMoved(Internal):
    """A user has passed between the store and memory. No host or subscriber hears of it."""

    user: Name


_as_name = lru_cache(maxsize=4096)(safe_name)


def owner_of(event: object) -> str | None:
    """Whom an event is private to. A host's class may name them by a number or a UUID."""
    user = event.get("user") if type(event) is dict else getattr(event, "user", None)
    return None if user is None else _as_name(str(user))


class Owner(TypedDict, total=False):
    user: str


def owned_by(user: str | None) -> Owner:
    """The `user` argument of an event that follows from something private, or from nothing so."""
    return {} if user is None else {"user": user}


def is_public(entry: object) -> bool:
    """Whether the `customer` profile may show it. A host's own field `public` says nothing."""
    return getattr(entry, "public", False) is True and not _is_hosts_field(type(entry), "public")


def id_of(event: Event) -> str | None:
    """What a retry of it would be known by. A host's own field `event_id` says nothing."""
    if event.event_id is None or _is_hosts_field(type(event), "event_id"):
        return None
    return event.event_id


def expiry_of(event: Event) -> float | None:
    """When its `ttl` runs out. A host's own field of that name says nothing."""
    ttl: float | None = getattr(event, "ttl", None)
    return None if ttl is None or _is_hosts_field(type(event), "ttl") else (event.at or 0) + ttl


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A hint to append to an error, or nothing when no known word is near."""
    nearest = difflib.get_close_matches(word.lower(), sorted(known), n=1)
    return f" (did you mean {nearest[0]!r}?)" if nearest else ""


def describe(fault: ErrorDetails) -> str:
    """One of pydantic's errors in a few words, without the value."""
    path = [str(part) for part in fault["loc"]]
    if fault["type"] in ("missing", "missing_argument"):
        reason = "is required"
    elif fault["type"] == UNKNOWN_KEY:
        reason = f"has the unknown key {safe_text(path.pop(), 60)!r}"
    else:
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
        reason = reason.replace("valid tuple", "list")
    return f"field {safe_text('.'.join(path), 80)!r} {reason}" if path else reason


def _tidy(
    fields: Mapping[str, Any], faults: list[ErrorDetails], names: tuple[str, ...]
) -> dict[str, Any] | None:
    """Mend harmless spellings: a choice in capitals, 3.0 for 3, null for a field left out."""
    tidied, changed = dict(fields), False
    for fault in faults:
        if len(fault["loc"]) != 1 or (name := str(fault["loc"][0])) not in tidied:
            continue
        value = tidied[name]
        if value is None and fault["type"] != UNKNOWN_KEY:
            del tidied[name]
        elif fault["type"] == "literal_error" and isinstance(value, str) and value != value.lower():
            tidied[name] = value.lower()
        elif fault["type"] == "int_type" and isinstance(value, float) and value.is_integer():
            tidied[name] = int(value)
        elif name in names and fault["type"] == "string_type" and type(value) in (int, UUID):
            tidied[name] = str(value)
        else:
            continue
        changed = True
    return tidied if changed else None


def _parts_of(schema: object, cls: type) -> Iterator[dict[str, Any]]:
    """Each part of a class's schema, but for those of other classes, which are shared."""
    if isinstance(schema, list | tuple):
        for each in schema:
            yield from _parts_of(each, cls)
    elif isinstance(schema, dict):
        if schema.get("type") in ("dataclass", "named-tuple") and schema["cls"] is not cls:
            return
        if "type" in schema:
            yield schema
        for key, each in schema.items():
            if key not in ("keys_schema", "default", "metadata"):  # JSON keys are always text.
                yield from _parts_of(each, cls)


@_once_for_each_type
def _known_to(cls: type[Event]) -> frozenset[str]:
    return _keys_of(cls) | ({"kind", "user_id"} if cls.takes_user_id else {"kind"})


@_once_for_each_type
def _keys_of(cls: type) -> frozenset[str]:
    """What a class takes: its fields, their aliases and each `InitVar`."""
    keys = set()
    for part in _parts_of(adapter_of(cls).core_schema, cls):
        if part["type"] == "dataclass-field":
            alias = part.get("validation_alias", [])  # A name, a path, or a choice of paths.
            is_choice = all(isinstance(each, list) for each in alias)
            paths = [[alias]] if isinstance(alias, str) else alias if is_choice else [alias]
            keys |= {part["name"], *(path[0] for path in paths)}
    return frozenset(keys)
