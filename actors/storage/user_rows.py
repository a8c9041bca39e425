"""The table of users in `ambient.db`. Their names and data are in cells, and nowhere else."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ambient_awareness.actors.storage import cells
from ambient_awareness.actors.storage.shelf import MOST_WOKEN, digest_of
from ambient_awareness.state import State
from ambient_awareness.state.stored_users import StoredUser, due_by

TABLES = f"""
    {cells.TABLES};
    CREATE TABLE users (digest TEXT UNIQUE, cell INTEGER, due_at REAL, words_at REAL);
    CREATE INDEX users_by_due_time ON users (due_at) WHERE due_at IS NOT NULL;
    CREATE INDEX users_by_words ON users (words_at) WHERE words_at IS NOT NULL
"""
_SELECT = "SELECT digest, CAST(data AS BLOB) FROM users LEFT JOIN cells ON cells.id = cell"


class Row(NamedTuple):
    digest: str
    stored: str


def _rows(database: sqlite3.Connection, where: str, *values: object) -> Iterator[Row]:
    for digest, data in database.execute(f"{_SELECT} {where}", values):
        yield Row(digest, cells.value_in(data or b"").decode(errors="replace"))


def read(database: sqlite3.Connection, digest: str) -> str | None:
    return next((row.stored for row in list(_rows(database, "WHERE digest = ?", digest))), None)


def newest(database: sqlite3.Connection, most: int) -> Iterator[Row]:
    """Those who were written last. With -1, all."""
    return _rows(database, "ORDER BY users.rowid DESC LIMIT ?", most)


def has_more_than(database: sqlite3.Connection, count: int) -> bool:
    return bool(database.execute("SELECT 1 FROM users LIMIT 1 OFFSET ?", [count]).fetchall())


def held_in_memory(database: sqlite3.Connection) -> Iterator[Row]:
    return _rows(database, "WHERE due_at = ?", float("-inf"))


def due(database: sqlite3.Connection, state: State, now: float) -> list[Row]:
    most, found = len(state.users) + MOST_WOKEN, dict[str, None]()
    for where, until in zip(("due_at <= ?", "words_at < ?"), due_by(state, now), strict=True):
        query = f"SELECT digest FROM users WHERE {where} ORDER BY {where.split()[0]} LIMIT ?"
        found |= {digest: None for (digest,) in database.execute(query, (until, most))}
    for name in state.users if found else ():
        found.pop(digest_of(name), None)
    return [Row(digest, read(database, digest) or "") for digest in list(found)[:MOST_WOKEN]]


def write(database: sqlite3.Connection, users: Iterable[StoredUser]) -> None:
    for user in users:
        digest = digest_of(user.name)
        row = digest, cells.put(database, user.json, _cell_of(database, digest))
        database.execute(
            "REPLACE INTO users VALUES (?, ?, ?, ?)", (*row, user.due_at, user.words_at)
        )


def remove(database: sqlite3.Connection, digest: str) -> None:
    if (cell := _cell_of(database, digest)) is not None:
        cells.free(database, cell)
    database.execute("DELETE FROM users WHERE digest = ?", [digest])


def _cell_of(database: sqlite3.Connection, digest: str) -> int | None:
    found = database.execute("SELECT cell FROM users WHERE digest = ?", [digest]).fetchone()
    return found[0] if found else None
