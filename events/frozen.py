"""Immutable values that are cheap to copy with a change."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, get_args

from pydantic_core import CoreSchema, core_schema

K = TypeVar("K")
V = TypeVar("V")
T = TypeVar("T")


class FrozenDict(dict[K, V]):
    """A dict that refuses changes. `put` and `without` return changed copies."""

    __slots__ = ()

    def put(self, key: K, value: V) -> "FrozenDict[K, V]":
        """The key goes last, so that the first key is the one left alone the longest."""
        copy = FrozenDict(self)
        dict.pop(copy, key, None)
        dict.__setitem__(copy, key, value)
        return copy

    def replace(self, key: K, value: V) -> "FrozenDict[K, V]":
        """Like `put`, but a key that is there keeps its place."""
        copy = FrozenDict(self)
        dict.__setitem__(copy, key, value)
        return copy

    def without(self, *keys: K) -> "FrozenDict[K, V]":
        if not any(key in self for key in keys):
            return self
        copy = FrozenDict(self)
        for key in keys:
            dict.pop(copy, key, None)
        return copy

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("this mapping is read-only")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: Any, schema_of: Callable[[Any], CoreSchema]
    ) -> CoreSchema:
        key, value = get_args(source) or (Any, Any)  # pydantic 2.11 asks so of a default's class.
        plain = schema_of(dict[key, value])  # type: ignore[valid-type]
        # pydantic would not ask a subclass for its items. A wrap serializer would walk them twice.
        as_dict = core_schema.plain_serializer_function_ser_schema(dict, return_schema=plain)
        return core_schema.no_info_after_validator_function(cls, plain, serialization=as_dict)


EMPTY: FrozenDict[Any, Any] = FrozenDict()


_new, _set = object.__new__, object.__setattr__


def evolve(value: T, /, **changes: object) -> T:
    """Copy a frozen dataclass with changes, unchecked. `dataclasses.replace` is too slow a fold."""
    copy = _new(type(value))
    _set(copy, "__dict__", value.__dict__ | changes)
    return copy
