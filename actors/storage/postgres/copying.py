"""`ambient.db`, the spool and the erasures, into a database and out of one.

Each function gives how many things it copied. The folder is a scratch one, which it may change.
"""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import orjson

from ambient_awareness.actors.storage import cells, database, erasures, spool, user_rows
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.erasures import ANYONE, MAX_KEPT
from ambient_awareness.actors.storage.old_users import OldUsers
from ambient_awareness.actors.storage.postgres import spool as shared_spool
from ambient_awareness.actors.storage.postgres import writing
from ambient_awareness.actors.storage.postgres.database import Session
from ambient_awareness.actors.storage.private_files import replace_privately
from ambient_awareness.actors.storage.rows import SET_ASIDE, Rows, set_users_aside, write_rows
from ambient_awareness.actors.storage.shelf import digest_of
from ambient_awareness.actors.storage.spool_folders import waiting
from ambient_awareness.events import Event
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State
from ambient_awareness.state.restoring import after_loss
from ambient_awareness.state.snapshot import differences, dump_part, load_state
from ambient_awareness.state.stored_users import StoredUser, name_in
from ambient_awareness.state.upcast import stamp

T = TypeVar("T")

POSITION = 1  # The whole copy is the database's first write.
_AT_ONCE = 200
_USERS = """SELECT digest, CAST(data AS BLOB), due_at, words_at
    FROM users LEFT JOIN cells ON cells.id = cell ORDER BY users.rowid"""


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, _AT_ONCE)):
        yield batch


def _streamed(session: Session, query: str) -> Iterator[tuple[Any, ...]]:
    session.queue(f"DECLARE copied NO SCROLL CURSOR FOR {query}")
    while rows := session.run(f"FETCH {_AT_ONCE} FROM copied")[0]:
        yield from rows
    session.run("CLOSE copied")


def state_in(folder: Path, session: Session) -> int:
    """Counts the users. What cannot be read is set aside in the folder, as a start would do."""
    with closing(database.connect(folder)) as file, file:
        copied = _write_users(session, _users_in(file))
        file.execute("DELETE FROM users")  # Or `Rows` would read those who stay in memory.
        old = OldUsers(file)
        rows = Rows(file, (), lambda *_: None)
        rows.mend(file)
        old.shared = rows.state or State()
        copied += _write_users(session, old)
        state = old.shared
        if rows.damaged:
            text = "the store had damaged rows, so what they held is missing"
            state = after_loss(state, text, state.now)
        if rows.state and not state.runs:  # As in 0.1.0. A replica restores only after a run.
            state = evolve(state, runs=((os.urandom(8).hex(), 0),))
        sections = file.execute("SELECT key, value FROM state WHERE field = 'custom'")
        custom = (("custom", key, orjson.loads(value)) for key, value in sections)
        writing.write_shared(session, [*writing.shared_changes(State(), state), *custom], POSITION)
    return copied


def _users_in(file: sqlite3.Connection) -> Iterator[StoredUser]:
    for digest, data, due_at, words_at in file.execute(_USERS):
        stored = cells.value_in(data or b"").decode(errors="replace")
        if (name := name_in(stored)) is not None and digest_of(name) == digest:
            yield StoredUser(name, stored.encode(), due_at, words_at)
        else:
            set_users_aside(file, [user_rows.Row(digest, stored)], ())


def _write_users(session: Session, users: Iterable[StoredUser]) -> int:
    copied = 0
    for batch in _batches(users):
        writing.write_users(session, batch, POSITION)
        session.run("")
        copied += len(batch)
    return copied


def state_out(session: Session, folder: Path) -> int:
    rows = session.run("SELECT field, key, value FROM {}state")[0]
    values = [(field, key, orjson.loads(value)) for field, key, value in rows]
    custom = [row for row in values if row[0] == "custom"]
    state = load_state({field: value for field, _, value in values if field != "custom"})
    shared = ((f, key, dump_part(f, value)) for f, key, value in differences(State(), state))
    users = _streamed(
        session, "SELECT name, value, due_at, words_at FROM {}users ORDER BY position"
    )
    with closing(database.connect(folder)) as file, file:
        write_rows(file, chain([(field, "", n) for field, n in stamp().items()], shared, custom))
        user_rows.write(file, (StoredUser(n, value.encode(), *times) for n, value, *times in users))
        return int(file.execute("SELECT count(*) FROM users").fetchone()[0])


def set_aside_in(folder: Path, session: Session) -> int:
    """Such a row cannot say whose it is. It gets no name, and its three parts as lines."""
    copied = 0
    with closing(database.connect(folder)) as file:
        if not database.has_table(file, SET_ASIDE):
            return 0
        parts = (f"CAST(coalesce({each}, '') AS BLOB)" for each in ("field", "key", "value"))
        for batch in _batches(file.execute(f"SELECT {', '.join(parts)} FROM {SET_ASIDE}")):
            lines = (b"\n".join(row).replace(b"\0", rb"\x00") for row in batch)
            session.run(
                "INSERT INTO {}set_aside SELECT '', unnest(%(values)s::text[])",
                values=[each.decode(errors="backslashreplace") for each in lines],
            )
            copied += len(batch)
    return copied


def set_aside_out(session: Session, folder: Path) -> int:
    copied = 0
    with closing(database.connect(folder)) as file, file:
        for name, value in _streamed(session, "SELECT name, value FROM {}set_aside"):
            row = ("users", digest_of(name), value) if name else value.split("\n", 2)
            file.execute(f"CREATE TABLE IF NOT EXISTS {SET_ASIDE} (field, key, value)")
            file.execute(f"INSERT INTO {SET_ASIDE} VALUES (?, ?, ?)", row)
            copied += 1
    return copied


def spool_in(folder: Path, session: Session) -> int:
    entry, events = Entry(), list[Event]()

    def take(fields: Any) -> bool:
        events.append(entry.admit(fields, time.time()))
        return True

    spool.Intake(folder, take, lambda: False).take()
    if len(events) < len(waiting(folder)):
        raise StoreError("an event in the spool cannot be read, or is from a newer release")
    if events:
        shared_spool.leave(session, events)
    return len(events)


def spool_out(session: Session, folder: Path) -> int:
    [lines] = session.run("SELECT event FROM {}spool ORDER BY id")
    if events := [shared_spool.fields_in(line) for (line,) in lines]:
        spool.leave(folder, events)
    return len(events)


def erasures_in(folder: Path, session: Session) -> int:
    """A salted hash cannot become a digest, so the last of those counts as anyone's erasure."""
    salt, until, times = "", 0.0, dict[str, float]()
    with suppress(FileNotFoundError, ValueError, TypeError):  # A start passes over it too.
        salt, until, times = orjson.loads((folder / erasures.FILE).read_bytes())
    carried = {} if salt else dict(times)
    if until := max([until, *(times.values() if salt else [times.get(ANYONE, 0)])]):
        carried[ANYONE] = until
    session.run(
        """INSERT INTO {}erasures SELECT digest, to_timestamp(at), %(position)s
        FROM unnest(%(digests)s::text[], %(times)s::float8[]) AS each (digest, at)""",
        digests=list(carried),
        times=[float(each) for each in carried.values()],
        position=POSITION,
    )
    return len(times)


def erasures_out(session: Session, folder: Path) -> int:
    """With no salt, a folder knows each user by the same digest as a database."""
    query = "SELECT digest, extract(epoch FROM at)::float8 FROM {}erasures ORDER BY at DESC"
    rows = session.run(f"{query} LIMIT {MAX_KEPT + 1}")[0]
    times: dict[str, float] = dict(reversed(rows[:MAX_KEPT]))
    until = max([times.pop(ANYONE, 0.0), *(at for _, at in rows[MAX_KEPT:])])
    if rows:
        replace_privately(folder / erasures.FILE, orjson.dumps(["", until, times]))
    return len(rows[:MAX_KEPT])
