"""Immutable mappings whose update copies nothing of other users."""

from __future__ import annotations

from collections.abc import ItemsView, Iterable, Iterator, Mapping, ValuesView
from itertools import chain
from typing import Any, TypeVar, overload

from ambient_awareness.events.base import owner_of
from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.state.trie import GONE, NO_ENTRIES, Trie, changes, joined

K = TypeVar("K", bound=str)
V = TypeVar("V")
D = TypeVar("D")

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


class Owned(Mapping[K, V]):
    """Entries that are shared, or are one user's: by their `user`, or else by a `scoped` key."""

    def __init__(
        self,
        shared: FrozenDict[K, V] = EMPTY,
        by_user: Trie[str, FrozenDict[K, V]] = NO_ENTRIES,
        owners: Trie[K, str] = NO_ENTRIES,
    ) -> None:
        self._shared, self._by_user, self._owners = shared, by_user, owners

    @staticmethod
    def of_items(items: Iterable[tuple[K, V]]) -> Owned[K, V]:
        groups: dict[str | None, dict[K, V]] = {None: {}}
        for key, value in items:
            groups.setdefault(owner_in(key, value), {})[key] = value
        private = [(user, FrozenDict(each)) for user, each in groups.items() if user is not None]
        owners = Trie((key, user) for user, entries in private for key in entries)
        return Owned(FrozenDict(groups[None]), Trie(private), owners)

    def __contains__(self, key: object) -> bool:
        return key in self._shared or key in self._owners

    def __getitem__(self, key: K) -> V:
        return self.of(self._owners.get(key))[key]

    @overload
    def get(self, key: K, /) -> V | None: ...
    @overload
    def get(self, key: K, default: D, /) -> V | D: ...
    def get(self, key: K, default: object = None, /) -> object:
        """Most look-ups of the fold find nothing, for which `Mapping.get` raises and catches."""
        return self.of(self._owners.get(key)).get(key, default)

    def __iter__(self) -> Iterator[K]:
        return chain(self._shared, *self._by_user.values())

    def __len__(self) -> int:
        return len(self._shared) + len(self._owners)

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def __repr__(self) -> str:
        return repr(dict(self.items()))

    def items(self) -> ItemsView[K, V]:
        return joined([self._shared, *self._by_user.values()]).items()

    def values(self) -> ValuesView[V]:
        return joined([self._shared, *self._by_user.values()]).values()

    def of(self, user: str | None) -> FrozenDict[K, V]:
        """One user's entries, or with `None` the shared ones."""
        return self._shared if user is None else self._by_user.get(user, EMPTY)

    def has_any_of(self, user: str | None) -> bool:
        return user in self._by_user

    def visible_to(self, user: str | None) -> Iterable[V]:
        return [*self._shared.values(), *(self.of(user).values() if user is not None else ())]

    def users(self) -> Iterable[str]:
        return self._by_user

    def items_of(self, owners: Iterable[str | None]) -> Iterator[tuple[K, V]]:
        return chain.from_iterable(self.of(user).items() for user in owners)

    def put(self, key: K, value: V) -> Owned[K, V]:
        """The key goes last among its owner's."""
        user = owner_in(key, value)
        return self._with(key, user, self.of(user).put(key, value))

    def replace(self, key: K, value: V) -> Owned[K, V]:
        """Like `put`, but a key that is there keeps its place."""
        user = owner_in(key, value)
        return self._with(key, user, self.of(user).replace(key, value))

    def _with(self, key: K, user: str | None, entries: FrozenDict[K, V]) -> Owned[K, V]:
        """With these for the user's entries, of which only that of `key` has changed."""
        is_new = key not in self.of(user)
        if is_new and key in self:  # It had another owner.
            self = self.without(key)
        if user is None:
            return Owned(entries, self._by_user, self._owners)
        owners = self._owners.replace(key, user) if is_new else self._owners
        return Owned(self._shared, self._by_user.replace(user, entries), owners)

    def without(self, *keys: K) -> Owned[K, V]:
        if not any(key in self for key in keys):
            return self
        by_user, owners = self._by_user, self._owners
        for key in keys:
            if (user := owners.get(key)) is not None:
                by_user = by_user.replace(user, by_user[user].without(key) or GONE)
                owners = owners.without(key)
        return Owned(self._shared.without(*keys), by_user, owners)

    def with_owners(self, entries: Mapping[str | None, FrozenDict[K, V]]) -> Owned[K, V]:
        """With these in place of all that each of their owners had."""
        private = [(user, each) for user, each in entries.items() if user is not None]
        old = ((key, GONE) for user, _ in private for key in self.of(user))
        new = ((key, user) for user, each in private for key in each)
        return Owned(
            entries.get(None, self._shared),
            self._by_user.updated((user, each or GONE) for user, each in private),
            self._owners.updated(chain(old, new)),
        )

    def owners_changed_since(self, old: Owned[K, V]) -> list[str | None]:
        """The users whose entries have changed, and `None` if the shared ones have."""
        if self is old:
            return []
        shared = [None] if next(changes(old._shared, self._shared), None) else []
        return [*shared, *(user for user, _ in self._by_user.changes_since(old._by_user))]

    def changes_since(self, old: Owned[K, V]) -> Iterator[tuple[K, V]]:
        for user in self.owners_changed_since(old):
            found = changes(old.of(user), self.of(user))
            yield from ((key, each) for key, each in found if each is not GONE or key not in self)


NONE_OWNED: Owned[Any, Any] = Owned()
