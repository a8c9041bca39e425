"""Reading the store's rows. One that cannot be read is set aside, and costs only itself."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from typing import Any

import orjson

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.storage import user_rows
from ambient_awareness.actors.storage.database import ask_for_rewrite, has_table
from ambient_awareness.actors.storage.shelf import digest_of
from ambient_awareness.actors.storage.user_rows import Row
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.state import State
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.snapshot import MAPPINGS, TYPES, OnLoss, load_state
from ambient_awareness.state.stored_users import Part, load_user, with_parts, without_users
from ambient_awareness.state.trie import GONE
from ambient_awareness.state.upcast import NewerFormat, current_format, format_of, stamp, upcast
from ambient_awareness.state.workspace.file_rows import ROW_TYPES, bare

RUN = "run"  # A row that says which run wrote last.
SET_ASIDE = "set_aside"  # A table like `state`, made when it is first needed.

_MAKE_SET_ASIDE = f"CREATE TABLE IF NOT EXISTS {SET_ASIDE} (field, key, value)"
_SINGLE = {*TYPES.keys() - MAPPINGS.keys(), RUN, "format"}
_AS_BYTES = ", ".join(f"CAST(coalesce({each}, '') AS BLOB)" for each in ("field", "key", "value"))
_paced = partial(yielding_gil, turn=0.001)  # Long turns, since a start waits for the reading.


class Rows:
    """What a store holds, with the `most` users who were written last, or with -1 all.

    Reading changes nothing: `mend` does, in the first write.
    """

    def __init__(
        self,
        connection: sqlite3.Connection,
        extensions: Sequence[Section[Any]],
        on_loss: OnLoss,
        most: int = -1,
    ) -> None:
        self.damaged: list[str] = []  # The field of each row that could not be read.
        self._bad_rows: set[int] = set()
        self._connection = connection
        data = self._read(connection)
        self.last_run = data.pop(RUN, None)
        try:
            written_in = format_of(data)
        except NewerFormat:
            raise
        except ValueError:
            written_in = 1
            self._leave_out("format", "")
        data.pop("format", None)
        self._outdated = written_in < current_format()
        self._data = upcast("state", data, written_in)
        for unknown in [field for field in self._data if field not in TYPES]:
            del self._data[unknown]
            self._leave_out(unknown, "")
        has_state = data or self.last_run or self.damaged
        self.state: State | None = (
            load_state(self._data, extensions, on_loss, self._leave_out, _paced)
            if has_state
            else None
        )
        self.as_rows = self.state or State()  # What need not be written again.
        if self._data.keys().isdisjoint(ROW_TYPES):  # 0.1.0 kept these in the workspace's own row.
            held = FrozenDict({path: bare(w) for path, w in self.as_rows.workspaces.items()})
            self.as_rows = evolve(self.as_rows, workspaces=held)
        if not self._outdated:
            self._data = {}
        self.as_users = State()  # Those that have rows of their own. In 0.2.0 none had.
        self._bad_users: list[Row] = []
        self._nameless: list[Row] = []
        if has_table(connection, "users"):
            self._read_users(most)

    def _read_users(self, most: int) -> None:
        connection, shared = self._connection, self.state or State()
        is_part = most >= 0 and user_rows.has_more_than(connection, most)
        held = user_rows.held_in_memory(connection) if is_part else ()
        whole: dict[str | None, Part] = {}
        in_part: dict[str | None, Part] = {}
        for row in _paced(chain(user_rows.newest(connection, most), held)):
            damaged: list[str] = []
            try:
                name, part, _ = load_user(shared, row.stored, damaged.append)
                if digest_of(name) != row.digest:
                    raise ValueError
            except ValueError:
                self._nameless.append(row)
                self.damaged.append("users")
                continue
            (in_part if damaged else whole)[name] = part
            self._bad_users += [row] if damaged else []
            self.damaged += damaged
        if self.state or whole or in_part:
            self.as_users = with_parts(without_users(shared), whole)
            loaded = with_parts(shared, whole) if shared.users else self.as_users
            self.state = evolve(with_parts(loaded, in_part), has_users_away=is_part)

    def _read(self, connection: sqlite3.Connection) -> dict[str, Any]:
        data: dict[str, Any] = {}
        rows = connection.execute(f"SELECT rowid, {_AS_BYTES} FROM state ORDER BY 1")
        for row, name, entry, json in _paced(rows):
            try:
                field, key, value = name.decode(), entry.decode(), orjson.loads(json)
                if key and field in _SINGLE:
                    raise ValueError
                if key or field in MAPPINGS:
                    data.setdefault(field, {})[key] = value
                else:
                    data[field] = value
            except (ValueError, TypeError):
                self._note_damage(name.decode(errors="replace"), row)
        return data

    def _leave_out(self, field: str, key: str, cause: str = "") -> None:
        # A flipped bit may have made a blob of either name.
        where = "field IN (:field, CAST(:field AS BLOB))"
        if field in MAPPINGS:
            where += " AND (key IN (:key, CAST(:key AS BLOB)) OR key IS NULL AND :key = '')"
        found = self._connection.execute(
            f"SELECT rowid FROM state WHERE {where}", {"field": field, "key": key}
        )
        rows = [row for (row,) in found if row not in self._bad_rows]
        for row in rows or [None]:
            self._note_damage(field, row)

    def _note_damage(self, field: str, row: int | None) -> None:
        self.damaged.append(field if field in TYPES else "other")
        if row is not None:
            self._bad_rows.add(row)

    def mend(self, connection: sqlite3.Connection) -> None:
        """Set the bad rows aside, and write the rest in today's format. In a transaction."""
        if rows := [(row,) for row in sorted(self._bad_rows)]:
            connection.execute(_MAKE_SET_ASIDE)
            copy = f"INSERT INTO {SET_ASIDE} SELECT * FROM state WHERE rowid = ?"
            connection.executemany(copy, rows)
            connection.executemany("DELETE FROM state WHERE rowid = ?", rows)
        set_users_aside(connection, self._bad_users, self._nameless)
        if self.as_rows.users:  # They are about to move into cells.
            ask_for_rewrite(connection)
        if self._outdated:
            connection.execute("DELETE FROM state")
            write_rows(connection, _entries(self._data | stamp()))


def _entries(data: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    for field, value in data.items():
        if field in MAPPINGS and isinstance(value, dict):
            yield from ((field, key, each) for key, each in value.items())
        else:
            yield field, "", value


def write_rows(connection: sqlite3.Connection, rows: Iterable[tuple[str, str, Any]]) -> None:
    """Each is a field, a key, and a value for JSON or else `GONE`."""
    for is_gone, alike in groupby(rows, lambda row: row[2] is GONE):
        if is_gone:
            keys = ((field, key) for field, key, _ in alike)
            connection.executemany("DELETE FROM state WHERE field = ? AND key = ?", keys)
        else:
            texts = ((field, key, orjson.dumps(value).decode()) for field, key, value in alike)
            connection.executemany("REPLACE INTO state VALUES (?, ?, ?)", texts)


def set_users_aside(
    connection: sqlite3.Connection, replaced: Sequence[Row], removed: Sequence[Row]
) -> None:
    for row in (*replaced, *removed):
        connection.execute(_MAKE_SET_ASIDE)
        connection.execute(f"INSERT INTO {SET_ASIDE} VALUES ('users', ?, ?)", row)
    for row in removed:
        if user_rows.read(connection, row.digest) == row.stored:  # Or they have come back since.
            user_rows.remove(connection, row.digest)


def erase_set_aside(connection: sqlite3.Connection, user: str) -> None:
    """A damaged row cannot say whose it is, so each that holds the user's name goes."""
    if has_table(connection, SET_ASIDE):
        holds = "key = ? OR instr(CAST(key AS BLOB), ?) OR instr(CAST(value AS BLOB), ?)"
        names = digest_of(user), user.encode(), orjson.dumps(user)[1:-1]
        if connection.execute(f"DELETE FROM {SET_ASIDE} WHERE {holds}", names).rowcount:
            ask_for_rewrite(connection)
