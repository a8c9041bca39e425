"""Frozen dataclasses that share their methods.

`dataclass` compiles six methods for each frozen class, which took a fifth of a cold start.
"""

import dataclasses
from typing import Any, dataclass_transform

from ambient_awareness.events.annotations import annotations_of


@dataclasses.dataclass(frozen=True, init=False, repr=False, eq=False)
class _Marked:
    """Its subclasses count as frozen dataclasses."""


class Frozen(_Marked):
    """The shared methods. A subclass gets its fields from `add_fields`."""

    def __setattr__(self, name: str, value: object) -> None:
        raise dataclasses.FrozenInstanceError(f"cannot assign to field {name!r}")

    def __delattr__(self, name: str) -> None:
        raise dataclasses.FrozenInstanceError(f"cannot delete field {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and self.__dict__ == other.__dict__

    def __hash__(self) -> int:
        return hash(frozenset(self.__dict__.items()))

    def __repr__(self) -> str:
        shown = (
            f"{field.name}={value!r}"
            for field in dataclasses.fields(self)
            if field.repr and (value := getattr(self, field.name)) is not None
        )
        return f"{type(self).__name__}({', '.join(shown)})"


def add_fields(cls: type[Frozen]) -> None:
    """Make a keyword-only dataclass of it, with no code generated.

    `dataclass` writes methods for each frozen class, so it is given a plain stand-in to read.
    """
    annotations = annotations_of(cls)
    defaults = {name: getattr(cls, name) for name in annotations if hasattr(cls, name)}
    defaults |= {k: v for k, v in vars(cls).items() if isinstance(v, dataclasses.Field)}
    # With no docstring, `dataclass` would work out a signature for one.
    body = {"__annotations__": annotations, "__module__": cls.__module__, "__doc__": "-"}
    stand_in: Any = type(cls.__name__, (), body | defaults)
    dataclasses.dataclass(stand_in, kw_only=True, init=False, repr=False, eq=False)
    for name, default in defaults.items():
        if isinstance(default, dataclasses.Field) and default.default is dataclasses.MISSING:
            delattr(cls, name)
        elif isinstance(default, dataclasses.Field):
            setattr(cls, name, default.default)
    fields: dict[str, Any] = {}
    for each in (*cls.__mro__[:0:-1], stand_in):
        fields |= getattr(each, "__dataclass_fields__", {})
    cls.__dataclass_fields__ = fields


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Value(Frozen):
    """A subclass is a frozen dataclass. Unlike a `Record`, it is not validated when it is built."""

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        dataclasses.dataclass(cls, frozen=True, kw_only=kw_only, repr=False, eq=False)
