"""The queries on a memory database. The caller holds the lock and the transaction."""

import heapq
import sqlite3
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from ambient_awareness.actors.memory.schema import SPAN, indexed
from ambient_awareness.actors.memory.search import search
from ambient_awareness.actors.memory.system import DIGEST, EXCHANGE, Recollection, Reply

K = TypeVar("K", int, str)

_FIELDS = ("kind", "key", "at", "text", "reply")
_PLURALS = {"research": "research notes"}


def from_the_largest(sizes: Mapping[K, int], count: int) -> Counter[K]:
    """How many each owner gives up, so that nobody loses a memory to one who has more."""
    heap, shares = sorted((-size, owner) for owner, size in sizes.items()), Counter[K]()
    for _ in range(min(count, sum(sizes.values()))):
        size, owner = heap[0]
        shares[owner] += 1
        heapq.heapreplace(heap, (size + 1, owner))
    return shares


class Queries:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database, self._run = database, database.execute

    def _one(self, sql: str, *values: object) -> Any:
        return (self._run(sql, values).fetchone() or [None])[0]

    def owner(self, user: str) -> int:
        """A number that is never used again once the user is erased. 0 for one with no entries."""
        return self._one("SELECT id FROM owners WHERE name = ?", user) or 0

    def put(self, entry: Recollection, turn: str | None = None) -> None:
        if not (owner := self.owner(entry.user)):
            owner = self._run("INSERT INTO owners (name) VALUES (?)", [entry.user]).lastrowid or 0
        row = self._one("SELECT id FROM entries WHERE owner = ? AND key = ?", owner, entry.key)
        if row is None:
            self._run("UPDATE owners SET serial = serial + 1 WHERE id = ?", [owner])
            row = owner * SPAN + self._serial(owner)
        else:
            self._run("DELETE FROM entries WHERE id = ?", [row])
        values = [getattr(entry, field) for field in _FIELDS]
        self._run(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [row, owner, *values, turn]
        )
        terms = indexed(entry.text, entry.reply)
        self._run("INSERT INTO words (rowid, terms) VALUES (?, ?)", [row, terms])

    def put_reply(self, reply: Reply) -> None:
        where = "owner = ? AND turn = ? ORDER BY id DESC LIMIT 1"
        for asked in self._select(reply.user, where, self.owner(reply.user), reply.turn).values():
            self.put(replace(asked, reply=reply.text), reply.turn)

    def _serial(self, owner: int) -> int:
        return int(self._one("SELECT serial FROM owners WHERE id = ?", owner))

    def _select(self, user: str, where: str, *values: object) -> dict[int, Recollection]:
        rows = self._run(f"SELECT id, {', '.join(_FIELDS)} FROM entries WHERE {where}", values)
        return {
            row: Recollection(user=user, **dict(zip(_FIELDS, rest, strict=True)))
            for row, *rest in rows
        }

    def has(self, user: str, key: str) -> bool:
        return bool(self._select(user, "owner = ? AND key = ?", self.owner(user), key))

    def recall(self, query: str, user: str, limit: int) -> list[Recollection]:
        if not (owner := self.owner(user)):
            return []
        rows = search(self.database, owner, self._serial(owner), query, limit)
        return [self._select(user, "id = ?", row)[row] for row in rows]

    def exchanges(
        self, user: str, limit: int, *, after: int = 0, newest: bool = False
    ) -> dict[int, Recollection]:
        """By id, in the order in which they were said."""
        first, order = self.owner(user) * SPAN, "DESC" if newest else "ASC"
        where = f"id > ? AND id < ? AND kind = ? ORDER BY id {order} LIMIT ?"
        found = self._select(user, where, max(first, after), first + SPAN, EXCHANGE, limit)
        return dict(sorted(found.items()))

    def between(self, user: str, start: float, end: float) -> list[Recollection]:
        where = "+owner = ? AND kind = ? AND at >= ? AND at < ? ORDER BY at"
        return list(self._select(user, where, self.owner(user), EXCHANGE, start, end).values())

    def users(self) -> list[str]:
        return [name for (name,) in self._run("SELECT name FROM owners ORDER BY id")]

    def mark(self, owner: int, name: str) -> int:
        """A number that a job keeps: for an owner, or with 0 for nobody."""
        return self._one("SELECT value FROM marks WHERE owner = ? AND name = ?", owner, name) or 0

    def set_mark(self, owner: int, name: str, value: int) -> None:
        self._run("REPLACE INTO marks VALUES (?, ?, ?)", (owner, name, value))

    def counts(self) -> dict[str, int]:
        rows = self._run("SELECT kind, n FROM counts WHERE n > 0 ORDER BY n DESC, kind")
        return {kind if n == 1 else _PLURALS.get(kind, f"{kind}s"): n for kind, n in rows}

    def expire(self, words_from: float, results_from: float) -> bool:
        """Whether anything was that old."""
        old = "at < ? AND (kind IN (?, ?) AND at < ? OR kind != ? AND at < ?)"
        values = max(words_from, results_from), EXCHANGE, DIGEST, words_from, EXCHANGE, results_from
        if removed := self._run(f"DELETE FROM entries WHERE {old}", values).rowcount > 0:
            self._run("INSERT INTO words (words) VALUES ('optimize')")  # It drops deleted words.
        return removed

    def shrink(self) -> None:
        if self._one("PRAGMA freelist_count") > self._one("PRAGMA page_count") // 4:
            self._run("VACUUM")

    def trim(self, most: int) -> int:
        """How many went. A hundredth more than need be, as it takes a count of every user's."""
        if (excess := sum(self.counts().values()) - most) <= 0:
            return 0
        sizes = dict(self._run("SELECT owner, count(*) FROM entries GROUP BY owner"))
        shares = from_the_largest(sizes, excess + most // 100)
        oldest = "SELECT id FROM entries WHERE owner = ? ORDER BY at, id LIMIT ?"
        self.database.executemany(f"DELETE FROM entries WHERE id IN ({oldest})", shares.items())
        return shares.total()

    def erase(self, user: str) -> None:
        if owner := self.owner(user):
            self._run("DELETE FROM entries WHERE owner = ?", [owner])
            self._run("DELETE FROM marks WHERE owner = ?", [owner])
            self._run("DELETE FROM owners WHERE id = ?", [owner])
            # The index only marks words as deleted.
            self._run("INSERT INTO words (words) VALUES ('rebuild')")
