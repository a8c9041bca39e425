"""Reading the store's rows. One that cannot be read is set aside, and costs only itself."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.state import State
from ambient_awareness.state.file_rows import ROW_TYPES, bare
from ambient_awareness.state.section import Section
from ambient_awareness.state.snapshot import MAPPINGS, TYPES, OnLoss, load_state, loaded_early
from ambient_awareness.state.upcast import NewerFormat, current_format, format_of, stamp, upcast

RUN = "run"  # A row that says which run wrote last.
SET_ASIDE = "set_aside"  # A table like `state`, made when it is first needed.

_SINGLE = {*TYPES.keys() - MAPPINGS.keys(), RUN, "format"}
_AS_BYTES = ", ".join(f"CAST(coalesce({each}, '') AS BLOB)" for each in ("field", "key", "value"))


class Rows:
    """What a store holds. Reading changes nothing: `mend` does, in the first write."""

    def __init__(
        self, connection: sqlite3.Connection, extensions: Sequence[Section[Any]], on_loss: OnLoss
    ) -> None:
        self.damaged: list[str] = []  # The field of each row that could not be read.
        self._bad_rows: list[int] = []
        self._rows: dict[tuple[str, str], int] = {}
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
            load_state(self._data, extensions, on_loss, self._leave_out, yielding_gil)
            if has_state
            else None
        )
        self.as_rows = self.state or State()  # What need not be written again.
        if self._data.keys().isdisjoint(ROW_TYPES):  # 0.1.0 kept these in the workspace's own row.
            held = FrozenDict({path: bare(w) for path, w in self.as_rows.workspaces.items()})
            self.as_rows = evolve(self.as_rows, workspaces=held)
        self._rows = {}
        if not self._outdated:
            self._data = {}

    def _read(self, connection: sqlite3.Connection) -> dict[str, Any]:
        data: dict[str, Any] = {}
        stamps = connection.execute(f"SELECT {_AS_BYTES} FROM state WHERE field = 'format'")
        is_current = [each[2] for each in stamps] == [b"%d" % each for each in stamp().values()]
        rows = connection.execute(f"SELECT rowid, {_AS_BYTES} FROM state ORDER BY 1")
        for row, *parts in yielding_gil(rows):
            try:
                field, key, value = parts[0].decode(), parts[1].decode(), orjson.loads(parts[2])
                if key and field in _SINGLE:
                    raise ValueError
                if key or field in MAPPINGS:
                    value = loaded_early(field, value) if is_current else value
                    data.setdefault(field, {})[key] = value
                else:
                    data[field] = value
            except (ValueError, TypeError):
                self._note_damage(parts[0].decode(errors="replace"), row)
            else:
                self._rows[field, key] = row
        return data

    def _leave_out(self, field: str, key: str, cause: str = "") -> None:
        if field in MAPPINGS:
            rows = [self._rows.get((field, key))]
        else:
            rows = [row for (name, _), row in self._rows.items() if name == field]
        for row in rows or [None]:
            self._note_damage(field, row)

    def _note_damage(self, field: str, row: int | None) -> None:
        self.damaged.append(field if field in TYPES else "other")
        if row is not None:
            self._bad_rows.append(row)

    def mend(self, connection: sqlite3.Connection) -> None:
        """Set the bad rows aside, and write the rest in today's format. In a transaction."""
        if rows := [(row,) for row in self._bad_rows]:
            connection.execute(f"CREATE TABLE IF NOT EXISTS {SET_ASIDE} (field, key, value)")
            copy = f"INSERT INTO {SET_ASIDE} SELECT * FROM state WHERE rowid = ?"
            connection.executemany(copy, rows)
            connection.executemany("DELETE FROM state WHERE rowid = ?", rows)
        if self._outdated:
            connection.execute("DELETE FROM state")
            for field, key, value in _entries(self._data | stamp()):
                put_row(connection, field, key, value)


def _entries(data: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    for field, value in data.items():
        if field in MAPPINGS and isinstance(value, dict):
            yield from ((field, key, each) for key, each in value.items())
        else:
            yield field, "", value


def put_row(connection: sqlite3.Connection, field: str, key: str, value: Any) -> None:
    text = orjson.dumps(value).decode()
    connection.execute("REPLACE INTO state VALUES (?, ?, ?)", (field, key, text))


def erase_set_aside(connection: sqlite3.Connection, user: str) -> None:
    """A damaged row cannot say whose it is, so each that holds the user's name goes."""
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [SET_ASIDE]).fetchone():
        holds = "instr(CAST(key AS BLOB), ?) OR instr(CAST(value AS BLOB), ?)"
        names = user.encode(), orjson.dumps(user)[1:-1]
        connection.execute(f"DELETE FROM {SET_ASIDE} WHERE {holds}", names)
