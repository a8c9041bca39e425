"""A strategy for a class, derived from the annotations of its fields."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta, timezone
from functools import lru_cache
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from annotated_types import GroupedMetadata
from hypothesis import strategies as st
from pydantic.fields import FieldInfo

from ambient_awareness.events import Event
from ambient_awareness.events.fields import LAST_TIME, UNNAMED, IsoTime, Name, Timestamp, Zone
from ambient_awareness.events.terminal import as_shown
from ambient_awareness.scenarios.simulation import DEFAULT_START, read_start
from ambient_awareness.scenarios.testing.texts import any_text, mostly, names, users

Strategy = st.SearchStrategy[Any]

_IDENTIFIERS = ("name", "key", "id", "turn", "workspace")
_MAX_ITEMS = 3
_MAX_DEPTH = 6
_START, _ = read_start(DEFAULT_START)
_OFFSETS = [UTC, *(timezone(timedelta(hours=hours)) for hours in (1, 5.75, -12, 14))]
_MOMENTS = st.datetimes(
    datetime(1971, 1, 1), datetime(2200, 1, 1), timezones=st.sampled_from(_OFFSETS)
)
# These field types check more than their annotations can say. Each is known by its validator.
_BY_VALIDATOR: list[tuple[object, Strategy]] = [
    (get_args(Zone)[-1], st.sampled_from(["UTC", "Europe/Malta", "Pacific/Apia", "-09:30"])),
    (get_args(IsoTime)[-1], _MOMENTS.map(datetime.isoformat)),
    (
        get_args(Timestamp)[-1],
        mostly(st.floats(_START - 3600, _START + 86_400), st.floats(0, LAST_TIME)),
    ),
]
_PLAIN: dict[object, Strategy] = {
    Any: st.none() | st.booleans() | st.integers(-9, 9) | any_text,
    datetime: _MOMENTS,
    date: _MOMENTS.map(datetime.date),
}


def converted(strategy: Strategy, convert: Callable[[Any], Any]) -> Strategy:
    """Like `map`, but a failing example is shown as its value, and not as a call of `convert`."""

    @st.composite
    def generated(draw: st.DrawFn) -> Any:
        return convert(draw(strategy))

    return generated()


@lru_cache(maxsize=512)
def instances_of(cls: type[Any], depth: int = 0) -> Strategy:
    """Values of a dataclass. Those that its own checks refuse are drawn again."""
    if depth > _MAX_DEPTH:
        return st.nothing()  # A class that holds itself has to end.
    hints = get_type_hints(cls, include_extras=True)
    fields = {field.name: field for field in dataclasses.fields(cls) if field.init}
    left_out = {"at", "source"} if issubclass(cls, Event) and not depth else set()
    if left_out and {"lat", "lon"} <= fields.keys():
        left_out |= {"lat", "lon"}
    if fields.get("event_id") in dataclasses.fields(Event):  # Two alike would count as one.
        left_out.add("event_id")
    drawn = {}
    for name, field in fields.items():
        if name not in left_out:
            marks = [field.default] if isinstance(field.default, FieldInfo) else []
            drawn[name] = _values(hints[name], name, depth, marks)
            # Defaults are the values that the code meets most, and they shrink well.
            if not marks and field.default not in (dataclasses.MISSING, None, UNNAMED):
                drawn[name] = st.just(field.default) | drawn[name]

    def build(values: tuple[object, ...]) -> object:
        given = dict(zip(drawn, values, strict=True))
        if issubclass(cls, Event) and given.get("user", "") is None:
            del given["user"]  # That is how a shared event is written.
        try:
            return cls(**given)
        except ValueError:
            return None

    return converted(st.tuples(*drawn.values()), build).filter(lambda built: built is not None)


def _values(hint: Any, name: str, depth: int, marks: Sequence[object] = ()) -> Strategy:
    """`name` is the field's, and `marks` are the constraints from `Annotated`."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        return _values(arguments[0], name, depth, [*arguments[1:], *marks])
    if origin in (Union, UnionType):
        choices = sorted(arguments, key=lambda each: each is not type(None))
        return st.one_of([_values(each, name, depth, marks) for each in choices])
    if origin is Literal:
        return st.sampled_from(arguments)
    if hint is type(None):
        return st.none()
    marks = list(_unpacked(marks))
    for validator, strategy in _BY_VALIDATOR:
        if validator in marks:
            return strategy
    if hint in (int, float):
        return _numbers(hint, marks)
    if hint is str:
        return _texts(name, marks)
    if hint in _PLAIN:
        return _PLAIN[hint]
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return instances_of(hint, depth + 1)
    if isinstance(hint, type) and issubclass(hint, tuple) and hasattr(hint, "_fields"):
        parts = get_type_hints(hint, include_extras=True)
        return st.builds(hint, **{key: _values(each, key, depth) for key, each in parts.items()})
    if origin is tuple and arguments and arguments[-1] is not ...:
        return st.tuples(*(_values(each, name, depth) for each in arguments))
    least = _limit(marks, "min_length", 0)
    sizes = {
        "min_size": least,
        "max_size": min(_limit(marks, "max_length", math.inf), least + _MAX_ITEMS),
    }
    if isinstance(origin, type) and issubclass(origin, Mapping):
        key, value = arguments or (str, Any)
        return st.dictionaries(_values(key, "key", depth), _values(value, "", depth), **sizes)
    if origin in (list, tuple, set, frozenset, Sequence):
        items = _values(arguments[0] if arguments else Any, name, depth)
        lists = st.lists(items, unique=origin in (set, frozenset), **sizes)
        return lists if origin is Sequence else lists.map(origin)
    return st.from_type(hint)


def _unpacked(marks: Iterable[object]) -> Iterator[object]:
    for mark in marks:
        if isinstance(mark, FieldInfo):
            yield from _unpacked(mark.metadata)
        elif isinstance(mark, GroupedMetadata):
            yield from _unpacked(mark)
        else:
            yield mark


def _limit(marks: Sequence[object], name: str, default: Any = None) -> Any:
    found = (getattr(mark, name, None) for mark in reversed(marks))
    return next((each for each in found if each is not None), default)


def _numbers(kind: type, marks: Sequence[object]) -> Strategy:
    # Without bounds, integers stay within the 64 bits that the codec can write.
    widest = 2**63 - 1 if kind is int else 1e300
    low, high = _limit(marks, "ge", -widest), _limit(marks, "le", widest)
    if (above := _limit(marks, "gt")) is not None:
        low = math.floor(above) + 1 if kind is int else math.nextafter(above, math.inf)
    if (below := _limit(marks, "lt")) is not None:
        high = math.ceil(below) - 1 if kind is int else math.nextafter(below, -math.inf)
    if step := _limit(marks, "multiple_of"):
        steps = st.integers(math.ceil(max(low / step, -1e9)), math.floor(min(high / step, 1e9)))
        return steps.map(lambda count: kind(count * step))
    nearest = min(max(0, low), high)
    if kind is int:
        low, high, nearest = math.ceil(low), math.floor(high), math.ceil(nearest)
        return mostly(st.integers(nearest, min(nearest + 5, high)), st.integers(low, high))
    return mostly(st.floats(nearest, min(nearest + 100, high)), st.floats(low, high))


def _texts(name: str, marks: Sequence[object]) -> Strategy:
    if pattern := _limit(marks, "pattern"):
        return st.from_regex(pattern, fullmatch=True)
    is_name = name in _IDENTIFIERS or get_args(Name)[-1] in marks
    texts = users if name == "user" else names if is_name else any_text
    least, most = _limit(marks, "min_length", 0), _limit(marks, "max_length")
    if not least and most is None:
        return texts
    # The entry step spells out a lone surrogate, which would make the text too long, and takes
    # out a terminal's sequences, which would make it too short.
    shown = texts.map(lambda text: as_shown(text.encode(errors="replace").decode()))
    return shown.map(lambda text: text.ljust(least, "x")[:most])
