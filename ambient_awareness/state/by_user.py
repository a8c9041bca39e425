"""Immutable mappings whose update copies nothing of other users."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, TypeVar

from ambient_awareness.events.base import owner_of
from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.state.nominal_dict import NominalDict
from ambient_awareness.state.trie import GONE, NO_ENTRIES, Trie, changes

K = TypeVar("K", bound=str)
V = TypeVar("V")

_SCOPED = "\x1f"


def scoped(key: str, user: str | None) -> str:
    """A private thing is known by its user and its key. A shared one keeps its key as it is."""
    return key if user is None else f"{_SCOPED}{len(user)}:{user}:{key}"


def unscoped(key: str) -> tuple[str, str | None]:
    length, _, rest = key[1:].partition(":")
    if not (key.startswith(_SCOPED) and length.isdecimal()):
        return key, None
    return rest[int(length) + 1 :], rest[: int(length)]


def owned(name: str, user: str | None) -> str:
    """Like `scoped`, in the form that stores have for goals, tasks, commitments and interrupts."""
    return f"{len(user)}:{user}:{name}" if user else f":{name}"


def owner_in(key: str, value: object) -> str | None:
    if (user := getattr(value, "user", GONE)) is GONE:
        return unscoped(key)[1]
    return None if user is None else owner_of(value)


class Owned(FrozenDict[K, V]):
    """Entries that are shared, or belong to one user: by their `user`, or else by a `scoped` key.

    While all are shared it is a plain dict, and as quick. `_Mixed` takes over from there.
    """

    __slots__ = ()
    _by_user: Trie[str, FrozenDict[K, V]] = NO_ENTRIES
    _owners: Trie[K, str] = NO_ENTRIES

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

    def users(self) -> Iterable[str]:
        return self._by_user

    def items_of(self, owners: Iterable[str | None]) -> Iterator[tuple[K, V]]:
        return chain.from_iterable(self.of(user).items() for user in owners)

    def owners_changed_since(self, old: Owned[K, V]) -> list[str | None]:
        """The users whose entries have changed, and `None` if the shared ones have."""
        if self is old:
            return []
        shared = [None] if next(changes(old.of(None), self.of(None)), None) else []
        return [*shared, *(user for user, _ in self._by_user.changes_since(old._by_user))]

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


class _Mixed(NominalDict[K, V], Owned[K, V]):
    """Every way of reading it goes to its three parts."""

    def __init__(
        self,
        shared: Mapping[K, V] | Iterable[tuple[K, V]],  # `dataclasses.asdict` gives only items.
        by_user: Trie[str, FrozenDict[K, V]] = NO_ENTRIES,
        owners: Trie[K, str] = NO_ENTRIES,
    ) -> None:
        self._shared: Mapping[K, V] = shared if isinstance(shared, dict) else dict(shared)
        self._by_user, self._owners = by_user, owners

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

    def __iter__(self) -> Iterator[K]:
        return chain(self._shared, *self._by_user.values())

    def __len__(self) -> int:
        return len(self._shared) + len(self._owners)


def _joined(
    shared: Mapping[K, V], by_user: Trie[str, FrozenDict[K, V]], owners: Trie[K, str]
) -> Owned[K, V]:
    return _Mixed(shared, by_user, owners) if owners else Owned(shared)


NONE_OWNED: Owned[Any, Any] = Owned()
