"""Keeping the state in SQLite: a row for each field or entry, written when it has changed."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson

from ambient_awareness.actors.faults import Faults, describe
from ambient_awareness.actors.storage import database
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.events import Event
from ambient_awareness.state import State
from ambient_awareness.state.section import Section
from ambient_awareness.state.snapshot import MAPPINGS, dump_custom, dump_part, load_state

_RUN = "run"  # A row that says which run wrote last.
_MISSING = object()


class Store(Writer):
    """Opens the folder at once, and raises `StoreError` when it must not be used.

    A damaged file is left as it is, and nothing is written. `stored` is the state in the file.
    """

    def __init__(self, folder: Path, extensions: Sequence[Section[Any]], faults: Faults) -> None:
        super().__init__("store", faults)
        self._folder, self._extensions = folder, extensions
        self._lock: sqlite3.Connection | None = None
        self._database: sqlite3.Connection | None = None
        self._saved = self._latest = State()
        self.run = os.urandom(8).hex()
        self.last_run: str | None = None
        self.stored: State | None = None
        try:
            self._lock = database.lock(folder)
            self._database = database.connect(folder)
            self._load(self._database)
        except database.StoreError:
            self.finish()
            raise
        except (sqlite3.Error, OSError, ValueError) as error:
            self._give_up(error)
        else:
            faults.recover(self.name)

    def _load(self, connection: sqlite3.Connection) -> None:
        data: dict[str, Any] = {}
        for field, key, text in connection.execute("SELECT * FROM state ORDER BY rowid"):
            if field in MAPPINGS:
                data.setdefault(field, {})[key] = orjson.loads(text)
            else:
                data[field] = orjson.loads(text)
        self.last_run = data.get(_RUN)
        if data:
            self.stored = self._saved = load_state(data, self._extensions, self.report_loss)

    def _give_up(self, error: Exception) -> None:
        if self._database:
            self._database.close()
        self._database = None
        path = self._folder / database.FILE
        if database.is_damage(error):
            cause = (
                f"{path} is damaged ({describe(error)}) and was kept; move it away to start anew"
            )
        else:
            cause = f"{path} cannot be opened ({describe(error)})"
        self._given_up = f"running in memory: {cause}"
        self._faults.report(self.name, self._given_up)

    def wait_written(self, deadline: float) -> bool:
        """A store that was given up is like none: nothing is owed to it."""
        return self._database is None or super().wait_written(deadline)

    def queue(self, folded: tuple[Event, ...], state: State) -> None:
        self._latest = state

    def write(self) -> None:
        state, connection = self._latest, self._database
        if connection is None:
            raise database.StoreError(self._given_up)
        try:
            with connection:
                for field, key, value in self._changes(state):
                    if value is _MISSING:
                        connection.execute(
                            "DELETE FROM state WHERE field = ? AND key = ?", (field, key)
                        )
                    else:
                        text = orjson.dumps(value).decode()
                        connection.execute(
                            "REPLACE INTO state VALUES (?, ?, ?)", (field, key, text)
                        )
        except sqlite3.Error as error:
            if database.is_damage(error):
                self._give_up(error)
                raise database.StoreError(self._given_up) from None
            raise database.StoreError(
                f"running in memory until it can be written: {error}"
            ) from None
        self._saved = state

    def _changes(self, state: State) -> Iterator[tuple[str, str, Any]]:
        """The state is immutable, so what has not changed is the very same object."""
        yield _RUN, "", self.run
        for field, value in vars(state).items():
            before = getattr(self._saved, field)
            if value is before:
                continue
            if field == "custom":  # Sections that are not loaded now keep their rows.
                changed = [
                    s for s in self._extensions if s.value(state) is not s.value(self._saved)
                ]
                for key, dumped in dump_custom(state, changed, self.report_loss).items():
                    yield field, key, dumped
            elif field in MAPPINGS:
                for key in before.keys() - value.keys():
                    yield field, key, _MISSING
                for key, each in value.items():
                    if each is not before.get(key, _MISSING):
                        yield field, key, dump_part(field, each)
            else:
                yield field, "", dump_part(field, value)

    def finish(self) -> None:
        for connection in (self._database, self._lock):
            if connection:
                connection.close()
