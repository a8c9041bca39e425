"""A large immutable mapping whose update copies little.

It is written here, and not taken from `immutables` or `rpds`, for two things that those lack:
an order that is the same in every process, and finding what changed without visiting every entry.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any, Self, TypeVar, get_args
from zlib import crc32

from pydantic_core import CoreSchema, core_schema

from ambient_awareness.state.nominal_dict import GONE as GONE
from ambient_awareness.state.nominal_dict import NominalDict

K = TypeVar("K", bound=str)
V = TypeVar("V")

_NOTHING: dict[Any, Any] = {}


def changes(old: Mapping[Any, V], new: Mapping[Any, V]) -> Iterator[tuple[Any, V]]:
    """Each key that went, with `GONE`, and each whose value is not the very same object."""
    if old is not new:
        yield from ((key, GONE) for key in old.keys() - new.keys())
        yield from ((key, each) for key, each in new.items() if each is not old.get(key, GONE))


class Trie(NominalDict[K, V]):
    """Its entries lie in up to 4,096 small dicts, and an update copies one and the path to it."""

    __slots__ = ("_root", "_size")

    def __init__(self, items: Iterable[tuple[K, V]] = ()) -> None:
        self._root: dict[int, dict[int, dict[K, V]]] = {}
        for key, value in items:
            first, second = _path(key)
            self._root.setdefault(first, {}).setdefault(second, {})[key] = value
        self._size = sum(map(len, self._leaves()))

    def _leaves(self) -> Iterator[dict[K, V]]:
        return chain.from_iterable(branch.values() for branch in self._root.values())

    def get(self, key: K, default: Any = None) -> Any:
        if not (self._size and isinstance(key, str)):
            return default
        first, second = _path(key)
        return self._root.get(first, _NOTHING).get(second, _NOTHING).get(key, default)

    def __iter__(self) -> Iterator[K]:
        return chain.from_iterable(self._leaves())

    def __len__(self) -> int:
        return self._size

    def __reduce__(self) -> tuple[Any, ...]:
        return Trie, (list(self.items()),)

    def items(self) -> Any:
        return [item for leaf in self._leaves() for item in leaf.items()]

    def values(self) -> Any:
        return [value for leaf in self._leaves() for value in leaf.values()]

    def replace(self, key: K, value: V) -> Self:
        """A `value` of `GONE` removes the key."""
        first, second = _path(key)
        branch = self._root.get(first, _NOTHING)
        leaf = branch.get(second, _NOTHING)
        changed = _with(leaf, key, value)
        copy = self.__new__(type(self))
        copy._root = _with(self._root, first, _with(branch, second, changed or GONE) or GONE)
        copy._size = self._size + len(changed) - len(leaf)
        return copy

    def updated(self, items: Iterable[tuple[K, V]]) -> Self:
        """`replace` for many keys at once."""
        given = Trie(items)
        if not given:
            return self
        copy = self.__new__(type(self))
        copy._root, copy._size = dict(self._root), self._size
        for first, leaves in given._root.items():
            branch = dict(self._root.get(first, _NOTHING))
            for second, changed in leaves.items():
                leaf = branch.get(second, _NOTHING)
                branch[second] = {k: v for k, v in (leaf | changed).items() if v is not GONE}
                copy._size += len(branch[second]) - len(leaf)
            copy._root[first] = {second: leaf for second, leaf in branch.items() if leaf}
        return copy

    def without(self, *keys: K) -> Self:
        for key in keys:
            self = self.replace(key, GONE) if key in self else self
        return self

    def changes_since(self, old: Trie[K, V]) -> Iterator[tuple[K, V]]:
        for first, branch in changes(old._root, self._root):
            before = old._root.get(first, _NOTHING)
            for second, leaf in changes(before, _NOTHING if branch is GONE else branch):
                yield from changes(before.get(second, _NOTHING), _NOTHING if leaf is GONE else leaf)

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: Any, schema_of: Callable[[Any], CoreSchema]
    ) -> CoreSchema:
        key, value = get_args(source)
        plain = schema_of(dict[key, value])  # type: ignore[valid-type]
        as_dict = core_schema.wrap_serializer_function_ser_schema(
            lambda trie, dump: dump(dict(sorted(trie.items()))), schema=plain
        )
        return core_schema.no_info_after_validator_function(
            lambda entries: cls(entries.items()), plain, serialization=as_dict
        )


@lru_cache(maxsize=1024)
def _path(key: str) -> tuple[int, int]:
    code = crc32(key.encode("utf-8", "replace"))
    return code & 63, code >> 6 & 63


def _with(entries: dict[Any, Any], key: object, value: object) -> dict[Any, Any]:
    copy = entries.copy()
    copy[key] = value
    if value is GONE:
        del copy[key]
    return copy


NO_ENTRIES: Trie[Any, Any] = Trie()
