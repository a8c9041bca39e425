"""Immutable mappings whose update copies nothing of other users.

They are written here, and not taken from `immutables` or `rpds`, for two things that those lack:
an order that is the same in every process, and finding what changed without visiting every entry.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any, Generic, Self, TypeVar
from zlib import crc32

from ambient_awareness.events.base import owner_of
from ambient_awareness.events.frozen import EMPTY, FrozenDict

K = TypeVar("K", bound=str)
V = TypeVar("V")

GONE: Any = object()

_SCOPED = "\x1f"
_NOTHING: dict[Any, Any] = {}


def changes(old: Mapping[Any, V], new: Mapping[Any, V]) -> Iterator[tuple[Any, V]]:
    """Each key that went, with `GONE`, and each whose value is not the very same object."""
    if old is not new:
        yield from ((key, GONE) for key in old.keys() - new.keys())
        yield from ((key, each) for key, each in new.items() if each is not old.get(key, GONE))


class Trie(Mapping[K, V], Generic[K, V]):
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
        copy = object.__new__(type(self))
        copy._root = _with(self._root, first, _with(branch, second, changed or GONE) or GONE)
        copy._size = self._size + len(changed) - len(leaf)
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


NO_USERS: Trie[Any, Any] = Trie()


def scoped(key: str, user: str | None) -> str:
    """A private thing is known by its user and its key. A shared one keeps its key as it is."""
    return key if user is None else f"{_SCOPED}{len(user)}:{user}:{key}"


def unscoped(key: str) -> tuple[str, str | None]:
    length, _, rest = key[1:].partition(":")
    if not (key.startswith(_SCOPED) and length.isdecimal()):
        return key, None
    return rest[int(length) + 1 :], rest[: int(length)]


def owner_in(key: str, value: object) -> str | None:
    if (user := getattr(value, "user", GONE)) is GONE:
        return unscoped(key)[1]
    return None if user is None else owner_of(value)


class Owned(FrozenDict[K, V]):
    """Entries that are shared, or belong to one user: by their `user`, or else by a `scoped` key.

    While all are shared it is a plain dict, and as quick. `_Mixed` takes over from there.
    """

    __slots__ = ()
    _by_user: Trie[str, FrozenDict[K, V]] = NO_USERS
    _owners: Trie[K, str] = NO_USERS

    @staticmethod
    def of_items(items: Iterable[tuple[K, V]]) -> Owned[K, V]:
        groups: dict[str | None, dict[K, V]] = {None: {}}
        for key, value in items:
            groups.setdefault(owner_in(key, value), {})[key] = value
        private = [(user, FrozenDict(each)) for user, each in groups.items() if user is not None]
        owners = Trie((key, user) for user, entries in private for key in entries)
        return _joined(groups[None], Trie(private), owners)

    def of(self, user: str | None) -> Mapping[K, V]:
        """One user's entries, or with `None` the shared ones."""
        return self if user is None else EMPTY

    def has_any_of(self, user: str | None) -> bool:
        return False

    def visible_to(self, user: str | None) -> Iterable[V]:
        return self.values()

    def put(self, key: K, value: V) -> Owned[K, V]:
        return self._changed(key, value, to_end=True)

    def replace(self, key: K, value: V) -> Owned[K, V]:
        return self._changed(key, value, to_end=False)

    def _changed(self, key: K, value: V, to_end: bool) -> Owned[K, V]:
        user = owner_in(key, value)
        if user is None and type(self) is Owned:
            copy = Owned(self)
            if to_end:
                dict.pop(copy, key, None)
            dict.__setitem__(copy, key, value)
            return copy
        if key in self and self._owners.get(key) != user:
            self = self.without(key)
        entries = FrozenDict(self.of(user))
        entries = entries.put(key, value) if to_end else entries.replace(key, value)
        if user is None:
            return _joined(entries, self._by_user, self._owners)
        owners = self._owners if key in self._owners else self._owners.replace(key, user)
        return _joined(self.of(None), self._by_user.replace(user, entries), owners)

    def without(self, *keys: K) -> Owned[K, V]:
        if not any(key in self for key in keys):
            return self
        by_user, owners = self._by_user, self._owners
        for key in keys:
            if (user := owners.get(key)) is not None:
                by_user = by_user.replace(user, by_user[user].without(key) or GONE)
                owners = owners.without(key)
        return _joined(FrozenDict(self.of(None)).without(*keys), by_user, owners)

    def changes_since(self, old: Owned[K, V]) -> Iterator[tuple[K, V]]:
        pairs = [(old.of(None), self.of(None))]
        pairs += ((old.of(u), self.of(u)) for u, _ in self._by_user.changes_since(old._by_user))
        for before, after in pairs:
            yield from (e for e in changes(before, after) if e[1] is not GONE or e[0] not in self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Owned.of_items, (list(self.items()),)


class _Mixed(Owned[K, V]):
    """It is a dict in name only: every way of reading it goes to its three parts."""

    _shared: Mapping[K, V]

    def of(self, user: str | None) -> Mapping[K, V]:
        return self._shared if user is None else self._by_user.get(user, EMPTY)

    def has_any_of(self, user: str | None) -> bool:
        return user is not None and bool(self.of(user))

    def visible_to(self, user: str | None) -> Iterable[V]:
        return [*self._shared.values(), *(self.of(user).values() if user is not None else ())]

    def get(self, key: K, default: Any = None) -> Any:
        return self.of(self._owners.get(key)).get(key, default)

    def items(self) -> Any:
        parts = (self._shared, *self._by_user.values())
        return [item for entries in parts for item in entries.items()]

    def values(self) -> Any:
        return [each for part in (self._shared, *self._by_user.values()) for each in part.values()]

    def keys(self) -> Any:
        return self.copy().keys()

    def copy(self) -> dict[K, V]:
        return dict(self.items())

    def __getitem__(self, key: K) -> V:
        return self.of(self._owners.get(key))[key]

    def __contains__(self, key: Any) -> bool:
        return self.get(key, GONE) is not GONE

    def __iter__(self) -> Iterator[K]:
        keys: list[K] = self.keys()
        return iter(keys)

    def __reversed__(self) -> Iterator[K]:
        return reversed(self.copy())

    def __len__(self) -> int:
        return len(self._shared) + len(self._owners)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mapping) and self.copy() == dict(other.items())

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return repr(self.copy())

    __hash__ = FrozenDict.__hash__  # type: ignore[assignment]


def _joined(
    shared: Mapping[K, V], by_user: Trie[str, FrozenDict[K, V]], owners: Trie[K, str]
) -> Owned[K, V]:
    if not owners:
        return Owned(shared)
    mixed: _Mixed[K, V] = _Mixed()
    mixed._shared, mixed._by_user, mixed._owners = shared, by_user, owners
    return mixed


NONE_OWNED: Owned[Any, Any] = Owned()
