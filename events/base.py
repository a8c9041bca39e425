"""What an event is: a frozen dataclass that is validated when it is built."""

import dataclasses
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import lru_cache
from typing import Any, ClassVar, Self, TypedDict, dataclass_transform
from uuid import UUID

from pydantic_core import ArgsKwargs, CoreSchema, ErrorDetails, ValidationError, core_schema

from ambient_awareness.events.annotations import annotations_of
from ambient_awareness.events.fields import Interval, Name, Stamp
from ambient_awareness.events.masking import safe_name, safe_text
from ambient_awareness.events.origin import is_ours
from ambient_awareness.events.schemas import Adapter
from ambient_awareness.events.values import Frozen, add_fields

LIBRARY = "ambient"  # The `source` of the library's own events.
RESTORED = "restored"  # That of a sample from before a restart.

_NESTING = {dict, list, tuple}
_LEFT_LAX = {"keys_schema", "default", "metadata"}  # JSON keys are always text.


class InvalidEvent(ValueError):
    """An event has a bad field. The message names the field and never repeats its value."""


@dataclass_transform(
    frozen_default=True, kw_only_default=True, field_specifiers=(dataclasses.field,)
)
class Record(Frozen):
    """Annotated fields on a subclass become a frozen, keyword-only, validated dataclass."""

    __pydantic_config__: ClassVar[Any] = {"extra": "ignore", "allow_inf_nan": False}
    _adapter: ClassVar[Adapter | None]
    _may_be_numbers: ClassVar[tuple[str, ...]] = ("user",)  # Or UUIDs. Each counts as its text.

    def __init_subclass__(cls) -> None:
        # Sharing the methods below, and building validators on first use, keeps imports short.
        add_fields(cls)
        cls._adapter = None

    def __init__(self, /, **fields: Any) -> None:
        self._fill(fields)

    @classmethod
    def _from_fields(cls, fields: Mapping[str, Any]) -> Self:
        record = object.__new__(cls)
        record._fill(fields)
        return record

    @classmethod
    def _unchecked(cls, fields: dict[str, Any]) -> Self:
        """For the library's own hot paths, which give every field and know them to be valid."""
        record = object.__new__(cls)
        object.__setattr__(record, "__dict__", fields)
        return record

    @classmethod
    def _types(cls) -> Adapter:
        if cls._adapter is None:
            cls._adapter = Adapter(cls)
        return cls._adapter

    def _respelt(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        """With `user_id` as `user`, where that is what it means."""
        return fields

    def _fill(self, fields: Mapping[str, Any]) -> None:
        if "user_id" in fields:
            fields = self._respelt(fields)
        validate = (self._adapter or self._types()).validate_python
        try:
            validate(ArgsKwargs((), fields), self_instance=self)  # type: ignore[arg-type]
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
    def __get_pydantic_core_schema__(
        cls, source: Any, schema_of: Callable[[Any], CoreSchema]
    ) -> CoreSchema:
        schema = schema_of(source)
        _make_strict(schema, cls)
        return schema


class Table(Record):
    """A table in the config, where an unknown key is an error and not a later release's."""

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: Any, schema_of: Callable[[Any], CoreSchema]
    ) -> CoreSchema:
        known = [field.name for field in dataclasses.fields(source)]

        def check(value: object) -> object:
            for key in value if isinstance(value, Mapping) else ():
                if key not in known:
                    raise ValueError(f"has the unknown key {key!r}{did_you_mean(str(key), known)}")
            return value

        schema = super().__get_pydantic_core_schema__(source, schema_of)
        return core_schema.no_info_before_validator_function(check, schema)


def _is_hosts_field(cls: type, name: str) -> bool:
    declaring = (each for each in cls.__mro__ if name in annotations_of(each))
    return not is_ours(next(declaring, cls))


class Event(Record):
    """Something that was observed or decided. Subclass it, with annotated fields, for your own.

    `kind` is the class name in snake case. `at` is in seconds since the epoch.
    """

    kind: ClassVar[str] = "event"
    observes: ClassVar[bool] = True  # Whether it makes the briefing fresher.
    _takes_user_id: ClassVar[bool] = False

    at: Stamp | None = None
    source: str | None = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" not in cls.__dict__:
            words = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", cls.__name__)
            cls.kind = words.lower()
        fields = cls.__dataclass_fields__
        if "user" in fields and "user_id" not in fields and not _is_hosts_field(cls, "user"):
            cls._takes_user_id = True
        elif cls._takes_user_id:
            cls._takes_user_id = False

    def _respelt(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        if not self._takes_user_id or (given := fields["user_id"]) is None:
            return fields
        if fields.get("user") not in (None, given):
            raise InvalidEvent(f"{self.kind}: fields 'user' and 'user_id' name different users")
        return {**fields, "user": str(given) if type(given) in (int, UUID) else given}

    def __init__(self, /, **fields: Any) -> None:
        names = (self._adapter or self._types()).argument_names
        is_plain = fields.keys() <= names and fields.get("user", "") is not None
        # `dataclasses.replace` names every field, so its `user=None` is that of a shared event.
        if not (is_plain or fields.keys() == names):
            self._refuse_mistakes(fields)
        self._fill(fields)

    @classmethod
    def _refuse_mistakes(cls, fields: Mapping[str, Any]) -> None:
        """Each of these may be a private event that would be shown to everyone."""
        for name in ("user", "user_id") if cls._takes_user_id else ("user",):
            if fields.get(name, "") is None and "user" in cls.__dataclass_fields__:
                raise InvalidEvent(
                    f"{cls.kind}: field {name!r} must name a user, and not be null; "
                    "for a shared event, leave the field out"
                )
        if unknown := cls._unknown(fields):
            name = safe_text(unknown[0], 60)
            if "user" in cls.__dataclass_fields__:
                hint = did_you_mean(name, cls._types().argument_names)
                hint = hint or " (a private event names its user in 'user')"
            elif name in ("user", "user_id"):
                hint = " (events of this kind are always shared)"
            else:
                hint = did_you_mean(name, cls._types().argument_names)
            raise InvalidEvent(f"{cls.kind}: there is no field {name!r}{hint}")

    @classmethod
    def _unknown(cls, fields: Mapping[str, Any]) -> list[str]:
        others = fields.keys() - cls._types().argument_names
        others.discard("kind")
        if not others:
            return []
        return sorted(
            str(each) for each in others if not (each == "user_id" and cls._takes_user_id)
        )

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


class Decision(Internal):
    """What the library decides on the state. The entry step refuses one from a host."""

    observes: ClassVar[bool] = False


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


def expiry_of(event: Event) -> float | None:
    """When its `ttl` runs out. A host's own field of that name says nothing."""
    ttl: float | None = getattr(event, "ttl", None)
    return None if ttl is None or _is_hosts_field(type(event), "ttl") else (event.at or 0) + ttl


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A hint to append to an error, or nothing when no known word is near."""
    import difflib

    nearest = difflib.get_close_matches(word.lower(), sorted(known), n=1)
    return f" (did you mean {nearest[0]!r}?)" if nearest else ""


def describe(fault: ErrorDetails) -> str:
    """One of pydantic's errors in a few words, without the value."""
    field = safe_text(".".join(str(part) for part in fault["loc"]), 80)
    if fault["type"] in ("missing", "missing_argument"):
        return f"field {field!r} is required"
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"field {field!r} {reason}" if field else reason


def _tidy(
    fields: Mapping[str, Any], faults: list[ErrorDetails], names: tuple[str, ...]
) -> dict[str, Any] | None:
    """Mend harmless spellings: a choice in capitals, 3.0 for 3, null for a field left out."""
    tidied, changed = dict(fields), False
    for fault in faults:
        if len(fault["loc"]) != 1 or (name := str(fault["loc"][0])) not in tidied:
            continue
        value = tidied[name]
        if value is None:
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


def _make_strict(schema: object, cls: type) -> None:
    """Stop pydantic from taking `True` or "34" as a number, while lists still become tuples.

    The schemas of other classes within it are shared, and stay as they are.
    """
    if type(schema) is list or type(schema) is tuple:
        for part in schema:
            _make_strict(part, cls)
    elif type(schema) is dict:
        kind = schema.get("type")
        if kind in ("dataclass", "named-tuple") and schema["cls"] is not cls:
            return
        if kind in ("int", "float", "bool", "str"):
            schema["strict"] = True
        if kind == "int":  # orjson writes no more than 64 bits.
            schema.setdefault("ge", -(2**63))
            schema.setdefault("le", 2**63 - 1)
        for key, part in schema.items():
            if type(part) in _NESTING and key not in _LEFT_LAX:
                _make_strict(part, cls)
