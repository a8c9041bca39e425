"""The queries on a memory database. The caller holds the lock and the transaction."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ambient_awareness.actors.memory.schema import SPAN, indexed
from ambient_awareness.actors.memory.search import search
from ambient_awareness.actors.memory.system import EXCHANGE, Recollection, Reply

if TYPE_CHECKING:
    import sqlite3

_FIELDS = ("kind", "key", "at", "text", "reply")
_PLURALS = {"research": "research notes"}


class Queries:
    def __init__(self, database: "sqlite3.Connection") -> None:
        self.database, self._run = database, database.execute

    def _one(self, sql: str, *values: object) -> Any:
        return (self._run(sql, values).fetchone() or [None])[0]

    def owner(self, user: str) -> int | None:
        """A number that is never used again once the user is erased."""
        owner: int | None = self._one("SELECT id FROM owners WHERE name = ?", user)
        return owner

    def put(self, entry: Recollection, turn: str | None = None) -> None:
        owner = self.owner(entry.user)
        if owner is None:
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
        if (owner := self.owner(user)) is None:
            return []
        rows = search(self.database, owner, self._serial(owner), query, limit)
        return [self._select(user, "id = ?", row)[row] for row in rows]

    def exchanges(
        self, user: str, limit: int, *, after: int = 0, newest: bool = False
    ) -> dict[int, Recollection]:
        """By id, in the order in which they were said."""
        first, order = (self.owner(user) or 0) * SPAN, "DESC" if newest else "ASC"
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

    def _remove_oldest(self, where: str, values: list[object], limit: int) -> int:
        oldest = f"SELECT id FROM entries WHERE {where} ORDER BY at LIMIT ?"
        return self._run(f"DELETE FROM entries WHERE id IN ({oldest})", [*values, limit]).rowcount

    def expire(self, before: float, *, exchanges: bool, limit: int) -> int:
        return self._remove_oldest(
            "at < ? AND (kind = ?) = ?", [before, EXCHANGE, exchanges], limit
        )

    def trim(self, most: int) -> None:
        if (excess := sum(self.counts().values()) - most) > 0:
            self._remove_oldest("1", [], excess)

    def erase(self, user: str) -> None:
        if (owner := self.owner(user)) is not None:
            self._run("DELETE FROM entries WHERE owner = ?", [owner])
            self._run("DELETE FROM marks WHERE owner = ?", [owner])
            self._run("DELETE FROM owners WHERE id = ?", [owner])
            # The index only marks words as deleted.
            self._run("INSERT INTO words (words) VALUES ('rebuild')")
