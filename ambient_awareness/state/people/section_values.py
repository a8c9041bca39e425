"""A host section's value as JSON, with its types kept.

Plain values stand as they are, and anything else as `{"TYPE": CONTENT}`. A class is found by
its name among those that the section declares, so that a file can never name code to run.
"""

import dataclasses
import enum
import math
from collections import Counter, OrderedDict
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from ambient_awareness.events.frozen import FrozenDict

_SEQUENCES: dict[str, type] = {each.__name__: each for each in (tuple, set, frozenset)}
_MAPPINGS: dict[str, type] = {e.__name__: e for e in (dict, FrozenDict, Counter, OrderedDict)}
_WRITTEN_OUT: dict[str, Any] = {
    "int": lambda digits: int(digits, 0),
    "float": float,
    "Decimal": Decimal,
    "UUID": UUID,
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
}


def dump_value(value: Any, classes: Mapping[str, type]) -> Any:
    """Raises `TypeError` for a value of a class that is not among `classes`."""
    kind, name = type(value), type(value).__name__
    if value is None or kind in (str, bool):
        return value
    if (kind is int and abs(value) < 2**63) or (kind is float and math.isfinite(value)):
        return value
    if kind in (int, float, Decimal, UUID, datetime, date):
        # Python refuses to write an int of over 4,300 digits in decimal.
        return {name: hex(value) if kind is int else str(value)}
    if kind is timedelta:
        return {name: [value.days, value.seconds, value.microseconds]}
    if kind is list:
        return [dump_value(each, classes) for each in value]
    if _SEQUENCES.get(name) is kind:
        return {name: dump_value(list(value), classes)}
    if _MAPPINGS.get(name) is kind:
        return {name: dump_value([list(pair) for pair in value.items()], classes)}
    if classes.get(name) is kind:
        if isinstance(value, enum.Enum):
            return {name: value.name}
        if isinstance(value, tuple):
            return {name: dump_value(list(value), classes)}
        if dataclasses.is_dataclass(value):
            fields = dataclasses.fields(value)
            return {name: {f.name: dump_value(getattr(value, f.name), classes) for f in fields}}
    raise TypeError(
        f"a {name} cannot be saved: use plain values, or a dataclass, named tuple or enum "
        "that is listed in the section's `types`"
    )


def load_value(data: Any, classes: Mapping[str, type]) -> Any:
    if isinstance(data, list):
        return [load_value(each, classes) for each in data]
    if not isinstance(data, dict):
        return data
    ((name, content),) = data.items()
    if name in _WRITTEN_OUT:
        return _WRITTEN_OUT[name](content)
    if name == "timedelta":
        return timedelta(*content)
    if name in _SEQUENCES:
        return _SEQUENCES[name](load_value(content, classes))
    if name in _MAPPINGS:
        return _MAPPINGS[name](dict(load_value(content, classes)))
    kind: Any = classes[name]
    if issubclass(kind, enum.Enum):
        return kind[content]
    if issubclass(kind, tuple):
        return kind(*load_value(content, classes))
    value: Any = object.__new__(kind)
    for field in dataclasses.fields(value):
        if field.name not in content and field.default is not dataclasses.MISSING:
            each = field.default
        elif field.name not in content and field.default_factory is not dataclasses.MISSING:
            each = field.default_factory()
        else:
            each = load_value(content[field.name], classes)
        object.__setattr__(value, field.name, each)
    return value
