"""The base of mappings that keep their entries in parts, and still pass for a dict."""

from collections.abc import Iterator, KeysView, Mapping
from typing import Any, Self, TypeVar

from ambient_awareness.events.frozen import FrozenDict, serialized_as

K = TypeVar("K")
V = TypeVar("V")

GONE: Any = object()


class NominalDict(FrozenDict[K, V]):
    """A dict in name only, because `json` and `dataclasses.asdict` know no other mapping.

    A subclass gives `get`, `items`, `values`, `__iter__` and `__len__`, and can be made of items.
    """

    __slots__ = ()
    __pydantic_serializer__ = serialized_as(lambda entries: entries.copy())

    def __new__(cls, *parts: object) -> Self:
        self = dict.__new__(cls)
        dict.__setitem__(self, GONE, GONE)  # `json` and `|` do not ask a dict that looks empty.
        return self

    def keys(self) -> Any:
        return KeysView(self)

    def copy(self) -> dict[K, V]:
        return dict(self.items())

    def __getitem__(self, key: K) -> V:
        value: V = self.get(key, GONE)
        if value is GONE:
            raise KeyError(key)
        return value

    def __contains__(self, key: Any) -> bool:
        return self.get(key, GONE) is not GONE

    def __reversed__(self) -> Iterator[K]:
        return reversed(list(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mapping) and self.copy() == dict(other.items())

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return repr(self.copy())

    __hash__ = FrozenDict.__hash__
