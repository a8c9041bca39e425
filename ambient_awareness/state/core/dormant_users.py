"""Users who have not changed since they were loaded, held as plain tuples.

The garbage collector passes over those. So loading many users sets off no full collection, which
would stop every thread of the host, and later collections cost only as much as the active users.
"""

from collections.abc import ItemsView, Iterator, ValuesView
from typing import Any

from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.state.core.exchanges import Exchange
from ambient_awareness.state.core.news_log import Cursor, Item
from ambient_awareness.state.core.users import NOBODY, User
from ambient_awareness.state.trie import Trie

_PLAIN = [
    name for name in vars(NOBODY) if name not in ("cursor", "customer_cursor", "news", "exchanges")
]


def packed(user: User) -> tuple[Any, ...]:
    """Shallow, as the collector lets go of one level of tuples in each of its passes."""
    plain = tuple(getattr(user, name) for name in _PLAIN)
    news = tuple(map(tuple, user.news))
    cursors = _packed_cursor(user.cursor), _packed_cursor(user.customer_cursor)
    return *cursors, news, plain, *((e.at, e.turn, e.text, e.reply) for e in user.exchanges)


def _packed_cursor(cursor: Cursor | None) -> tuple[Any, ...] | None:
    return cursor and (cursor.read, tuple(cursor.sections.items()), cursor.interrupts, cursor.owed)


def _cursor(read: int, sections: Any, *rest: Any) -> Cursor:
    return Cursor(read, FrozenDict(sections), *rest)


def _unpacked(value: Any) -> Any:
    if type(value) is not tuple:
        return value
    cursor, customer, news, plain, *rows = value
    return evolve(
        NOBODY,
        cursor=_cursor(*cursor),
        customer_cursor=customer and _cursor(*customer),
        news=tuple(map(Item._make, news)),
        exchanges=tuple(Exchange(*row) for row in rows),
        **dict(zip(_PLAIN, plain, strict=True)),
    )


class LoadedUsers(Trie[str, Any]):
    """Its values may be `packed`, and each is read as a `User`."""

    def get(self, key: str, default: Any = None) -> Any:
        return _unpacked(super().get(key, default))

    def items(self) -> ItemsView[str, Any]:
        return ItemsView(self)

    def values(self) -> ValuesView[Any]:
        return ValuesView(self)

    def changes_since(self, old: Trie[str, Any]) -> Iterator[tuple[str, Any]]:
        return ((name, _unpacked(each)) for name, each in super().changes_since(old))
