"""A large immutable mapping whose update copies little.

It is written here, and not taken from `immutables` or `rpds`, for two things that those lack:
an order that is the same in every process, and finding what changed without visiting every entry.
"""

from __future__ import annotations

from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, ValuesView
from itertools import chain
from typing import Any, Self, TypeVar, get_args
from zlib import crc32

from pydantic_core import CoreSchema, core_schema

K = TypeVar("K", bound=str)
V = TypeVar("V")

GONE: Any = object()  # In place of the value of a key that is removed.
_NOTHING: dict[Any, Any] = {}


def changes(old: Mapping[Any, V], new: Mapping[Any, V]) -> Iterator[tuple[Any, V]]:
    """Each key that went, with `GONE`, and each whose value is not the very same object."""
    if old is not new:
        yield from ((key, GONE) for key in old.keys() - new.keys())
        yield from ((key, each) for key, each in new.items() if each is not old.get(key, GONE))


def joined(parts: Iterable[Mapping[K, V]]) -> dict[K, V]:
    whole: dict[K, V] = {}
    for part in parts:
        whole.update(part)
    return whole


class Trie(Mapping[K, V]):
    """Its entries lie in up to 4,096 small dicts, and an update copies one and the path to it."""

    def __init__(self, items: Iterable[tuple[K, V]] = ()) -> None:
        self._root: dict[int, dict[int, dict[K, V]]] = {}
        self._size = 0
        for key, value in items:
            first, second = _path(key)
            leaf = self._root.setdefault(first, {}).setdefault(second, {})
            self._size += key not in leaf
            leaf[key] = value

    @classmethod
    def _from_root(cls, root: dict[int, dict[int, dict[K, V]]], size: int) -> Self:
        trie = cls()
        trie._root, trie._size = root, size
        return trie

    def _leaves(self) -> Iterator[dict[K, V]]:
        return chain.from_iterable(branch.values() for branch in self._root.values())

    def get(self, key: K, default: Any = None) -> Any:
        if not (self._size and isinstance(key, str)):
            return default
        first, second = _path(key)
        return self._root.get(first, _NOTHING).get(second, _NOTHING).get(key, default)

    def __contains__(self, key: Any) -> bool:
        return self.get(key, GONE) is not GONE

    def __getitem__(self, key: K) -> V:
        value: V = self.get(key, GONE)
        if value is GONE:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[K]:
        return chain.from_iterable(self._leaves())

    def __len__(self) -> int:
        return self._size

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def __repr__(self) -> str:
        return repr(dict(self.items()))

    def items(self) -> ItemsView[K, V]:
        return joined(self._leaves()).items()

    def values(self) -> ValuesView[V]:
        return joined(self._leaves()).values()

    def replace(self, key: K, value: V) -> Self:
        """A `value` of `GONE` removes the key."""
        first, second = _path(key)
        branch = self._root.get(first, _NOTHING)
        leaf = branch.get(second, _NOTHING)
        changed = _with(leaf, key, value)
        root = _with(self._root, first, _with(branch, second, changed or GONE) or GONE)
        return self._from_root(root, self._size + len(changed) - len(leaf))

    def updated(self, items: Iterable[tuple[K, V]]) -> Self:
        """`replace` for many keys at once."""
        given: Trie[K, V] = Trie(items)
        if not given:
            return self
        root, size = dict(self._root), self._size
        for first, leaves in given._root.items():
            branch = dict(root.get(first, _NOTHING))
            for second, changed in leaves.items():
                leaf = branch.get(second, _NOTHING)
                branch[second] = {k: v for k, v in (leaf | changed).items() if v is not GONE}
                size += len(branch[second]) - len(leaf)
            root[first] = branch
            for second in [second for second in leaves if not branch[second]]:
                del branch[second]
        return self._from_root(root, size)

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
