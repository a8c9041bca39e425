"""The queries on `memory.db`. The caller holds the lock and the transaction.

Names and words lie only in cells. Every other column has numbers, or hashes. Those of words are
made with the owner's salt, which lies in the cell of their name.
"""

import heapq
import os
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeVar

import orjson

from ambient_awareness.actors.memory.index_terms import hashed, index_terms
from ambient_awareness.actors.memory.queries import Queries, Rows
from ambient_awareness.actors.memory.system import Message, Owner, Recollection, Reply
from ambient_awareness.actors.memory.whole import Batch, batches
from ambient_awareness.actors.storage import cells
from ambient_awareness.actors.storage.database import ask_for_rewrite
from ambient_awareness.actors.storage.shelf import digest_of

K = TypeVar("K", int, str)

# An entry's row in `terms` is its owner's id times this, plus its serial. So one user's rows are
# one range, and a search never reads another's.
SPAN = 1 << 32

_OWNERS = "SELECT memory_owners.id, serial, data FROM memory_owners JOIN cells ON cells.id = cell"
_ENTRIES = "SELECT serial, kind, at, data FROM memories JOIN cells ON cells.id = cell"
_MATCHES = """SELECT rowid FROM terms WHERE terms MATCH ? AND rowid BETWEEN ? AND ?
    ORDER BY rowid DESC LIMIT ?"""


def from_the_largest(sizes: Mapping[K, int], count: int) -> Counter[K]:
    """How many each owner gives up, so that nobody loses a memory to one who has more."""
    heap, shares = sorted((-size, owner) for owner, size in sizes.items()), Counter[K]()
    for _ in range(min(count, sum(sizes.values()))):
        size, owner = heap[0]
        shares[owner] += 1
        heapq.heapreplace(heap, (size + 1, owner))
    return shares


@lru_cache(maxsize=64)
def _for_sqlite(sql: str) -> str:
    return re.sub(r"%\((\w+)\)s", r":\1", sql.replace("{}", ""))


def _in_cell(data: bytes) -> Any:
    try:
        return orjson.loads(cells.value_in(data))
    except (ValueError, TypeError):
        raise sqlite3.DatabaseError("a cell cannot be read") from None


def _owner(id: int, serial: int, data: bytes) -> Owner:
    name, salt = _in_cell(data)
    return Owner(id, name, serial, bytes.fromhex(salt))


class FileQueries(Queries):
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database, self._run = database, database.execute

    def read(self, sql: str, **values: object) -> Rows:
        return self._run(_for_sqlite(sql), values).fetchall()

    def change(self, sql: str, **values: object) -> None:
        self.read(sql, **values)

    def owner(self, user: str) -> Owner | None:
        row = self._run(f"{_OWNERS} WHERE digest = ?", [digest_of(user)]).fetchone()
        return _owner(*row) if row else None

    def owner_numbered(self, id: int) -> Owner | None:
        row = self._run(f"{_OWNERS} WHERE memory_owners.id = ?", [id]).fetchone()
        return _owner(*row) if row else None

    def _owner_for(self, user: str, serial: int = 0) -> Owner:
        if owner := self.owner(user):
            return owner
        salt = os.urandom(16)
        row = digest_of(user), serial, cells.put(self.database, orjson.dumps([user, salt.hex()]))
        added = self._run("INSERT INTO memory_owners (digest, serial, cell) VALUES (?, ?, ?)", row)
        return Owner(added.lastrowid or 0, user, serial, salt)

    def add(self, message: Message) -> Owner:
        self._put(owner := self._owner_for(message.user), *message)
        return owner

    def add_reply(self, reply: Reply) -> None:
        if owner := self.owner(reply.user):
            where = "WHERE owner = ? AND turn = ? ORDER BY serial DESC LIMIT 1"
            turn = hashed(owner.salt, reply.turn)
            if row := self._run(f"{_ENTRIES} {where}", (owner.id, turn)).fetchone():
                serial, kind, at, data = row
                key, text, _, _ = _in_cell(data)
                self._remove_one(owner, serial)
                self._insert(owner, serial, kind, at, key, text, reply.text, reply.turn)

    def put(self, owner: Owner, entry: Recollection) -> None:
        if current := self.owner_numbered(owner.id):
            self._put(current, entry, None)

    def _put(self, owner: Owner, entry: Recollection, turn: str | None) -> None:
        if serial := self._serial_of(owner, entry.key):
            self._remove_one(owner, serial)
        else:
            serial = owner.serial + 1
            self._run("UPDATE memory_owners SET serial = ? WHERE id = ?", (serial, owner.id))
        self._insert(owner, serial, entry.kind, entry.at, entry.key, entry.text, entry.reply, turn)

    def _insert(self, owner: Owner, serial: int, kind: str, at: float, *private: Any) -> None:
        key, text, reply, turn = private
        hashes = hashed(owner.salt, key), None if turn is None else hashed(owner.salt, turn)
        row = owner.id, serial, kind, at, *hashes, cells.put(self.database, orjson.dumps(private))
        self._run("INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        terms = " ".join(index_terms(owner.salt, f"{text} {reply or ''}"))
        self._run(
            "INSERT INTO terms (rowid, hashes) VALUES (?, ?)", (owner.id * SPAN + serial, terms)
        )

    def _serial_of(self, owner: Owner, key: str) -> int:
        query = "SELECT serial FROM memories WHERE owner = :owner AND key = :key"
        return self._number(query, owner=owner.id, key=hashed(owner.salt, key))

    def has(self, owner: Owner, key: str) -> bool:
        return bool(self._serial_of(owner, key))

    def select(self, owner: Owner, where: str, **values: object) -> dict[int, Recollection]:
        rows = self.read(f"{_ENTRIES} WHERE owner = :owner AND {where}", owner=owner.id, **values)
        return {
            serial: Recollection(user=owner.name, kind=kind, at=at, key=key, text=text, reply=reply)
            for serial, kind, at, data in rows
            for key, text, reply, _ in [_in_cell(data)]
        }

    def newest(self, owner: Owner, groups: list[list[str]], most: int) -> list[list[int]]:
        span = owner.id * SPAN, owner.id * SPAN + owner.serial
        return [
            [row % SPAN for (row,) in self._run(_MATCHES, (" ".join(terms), *span, most))]
            for terms in groups
        ]

    def remove(self, where: str, **values: object) -> None:
        query = f"SELECT owner * {SPAN} + serial, cell FROM memories WHERE {where}"
        for row, cell in sorted(self.read(query, **values)):
            cells.free(self.database, cell)
            self._run("DELETE FROM terms WHERE rowid = ?", [row])
            self._run("DELETE FROM memories WHERE owner = ? AND serial = ?", divmod(row, SPAN))

    def _remove_one(self, owner: Owner, serial: int) -> None:
        self.remove("owner = :owner AND serial = :serial", owner=owner.id, serial=serial)

    def trim_all(self, most: int) -> int:
        """As `trim`, where all users share the room."""
        if (excess := sum(self.counts().values()) - most) <= 0:
            return 0
        sizes = dict(self._run("SELECT owner, count(*) FROM memories GROUP BY owner"))
        shares = from_the_largest(sizes, excess + most // 100)
        for owner, count in shares.items():
            self.keep_newest(owner, sizes[owner] - count)
        return shares.total()

    def erase(self, user: str) -> None:
        """Their terms now mean nothing, and wait for `sweep`: the index may merge at any write."""
        found = "SELECT id, cell FROM memory_owners WHERE digest = :digest"
        for owner, own_cell in self.read(found, digest=digest_of(user)):
            held = self.read("SELECT cell FROM memories WHERE owner = :owner", owner=owner)
            for (cell,) in (*held, (own_cell,)):
                cells.free(self.database, cell)
            self._run("DELETE FROM memories WHERE owner = ?", [owner])
            self._run("DELETE FROM memory_marks WHERE owner = ?", [owner])
            self._run("DELETE FROM memory_owners WHERE id = ?", [owner])
            self._run("INSERT INTO unswept VALUES (?)", [owner])

    def sweep(self) -> None:
        for (owner,) in self.read("SELECT owner FROM unswept"):
            span = owner * SPAN, (owner + 1) * SPAN
            self._run("DELETE FROM terms WHERE rowid >= ? AND rowid < ?", span)
            self._run("DELETE FROM unswept WHERE owner = ?", [owner])

    def drop_removed_terms(self) -> None:
        """The index only marks them, and while their salt is there, a word could be guessed."""
        self._run("INSERT INTO terms (terms) VALUES ('optimize')")

    def shrink(self) -> None:
        self.sweep()
        pages, unused, size = (
            self._number(f"PRAGMA {each}") for each in ("page_count", "freelist_count", "page_size")
        )
        if unused + self._number("SELECT total(size) FROM free_cells") / size > pages / 4:
            self._run("DELETE FROM cells WHERE id IN (SELECT id FROM free_cells)")
            self._run("DELETE FROM free_cells")
            ask_for_rewrite(self.database)

    def dump(self) -> Iterator[Batch]:
        def owners() -> Iterator[Owner]:
            return (_owner(*row) for row in self._run(f"{_OWNERS} ORDER BY memory_owners.id"))

        marks = "SELECT name, value FROM memory_marks WHERE owner = ?"
        return batches(
            owners=((each.name, each.serial) for each in owners()),
            entries=(
                (each.name, *row, *_in_cell(data))
                for each in owners()
                for *row, data in self._run(f"{_ENTRIES} WHERE owner = ?", [each.id])
            ),
            marks=((each.name, *row) for each in owners() for row in self._run(marks, [each.id])),
            calls=self.read("SELECT * FROM model_calls"),
        )

    def load(self, batch: Batch) -> None:
        for user, serial in batch.owners:
            self._owner_for(user, serial)
        for user, *entry in batch.entries:
            self._insert(self._owner_for(user), *entry)
        for user, name, value in batch.marks:
            self.set_mark(self._owner_for(user), name, value)
        self.database.executemany("REPLACE INTO model_calls VALUES (?, ?, ?)", batch.calls)
