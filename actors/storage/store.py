"""Keeping the state in SQLite: a row for each field or entry, written when it has changed."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import orjson

from ambient_awareness.actors.faults import Faults, describe
from ambient_awareness.actors.storage import database
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.events import Event, UserErased
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State
from ambient_awareness.state.section import Section
from ambient_awareness.state.snapshot import (
    GONE,
    MAPPINGS,
    differences,
    dump_custom,
    dump_part,
    load_state,
)

_RUN = "run"  # A row that says which run wrote last.
_WAITING = "running in memory until it can be written: {}"


class Store(Writer):
    """Opens the folder at once, and raises `StoreError` when it must not be used.

    A damaged file is left as it is, and nothing is written. `stored` is the state in the file.
    """

    def __init__(
        self,
        folder: Path,
        extensions: Sequence[Section[Any]],
        faults: Faults,
        remember: bool = True,
    ) -> None:
        super().__init__("store", faults)
        self._folder, self._extensions = folder, extensions
        self._lock: sqlite3.Connection | None = None
        self._database: sqlite3.Connection | None = None
        self._saved = self._latest = State()
        self._remember = remember
        self._erasures = self._scrubbed = 0
        self._unfit: set[str] = set()
        self.run = os.urandom(8).hex()
        self.last_run: str | None = None
        self.stored: State | None = None
        self._given_up: str | None = None
        try:
            self._open()
        except database.StoreError:
            self.finish()
            raise
        except (sqlite3.Error, OSError, ValueError) as error:
            self._close_database()
            if database.is_damage(error) or not self._load_without_room():
                self._give_up(error)
            else:
                faults.report(self.name, _WAITING.format(describe(error)))
        else:
            faults.recover(self.name)

    def _open(self, *, load: bool = True) -> sqlite3.Connection:
        self._lock = self._lock or database.lock(self._folder)
        self._database = database.connect(self._folder)
        if load:
            self._load(self._database)
        return self._database

    def _load_without_room(self) -> bool:
        """On a full disk. Whether the stored state is known, so that writing may begin later."""
        path = self._folder / database.FILE
        try:
            if path.exists() and path.stat().st_size:
                with closing(database.connect(self._folder, alone=True)) as connection:
                    self._load(connection)
        except (sqlite3.Error, OSError, ValueError):
            return False
        return True

    def _load(self, connection: sqlite3.Connection) -> None:
        data: dict[str, Any] = {}
        for field, key, text in connection.execute("SELECT * FROM state ORDER BY rowid"):
            if field in MAPPINGS:
                data.setdefault(field, {})[key] = orjson.loads(text)
            else:
                data[field] = orjson.loads(text)
        self.last_run = data.get(_RUN)
        if data:
            self.stored = self._saved = load_state(data, self._extensions, self._keep_unfit)

    def _keep_unfit(self, section: str, error: Exception) -> None:
        """The row is not overwritten, so that mending the section's classes brings it back."""
        self._unfit.add(section.lower())
        self.report_loss(section, ValueError(f"{error}; it is kept, and new values are not stored"))

    def _close_database(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _give_up(self, error: Exception) -> None:
        self._close_database()
        path = self._folder / database.FILE
        if database.is_damage(error):
            cause = (
                f"{path} is damaged ({describe(error)}) and was kept; move it away to start anew"
            )
        else:
            cause = f"{path} cannot be opened ({describe(error)})"
        self._given_up = f"running in memory: {cause}"
        self._faults.report(self.name, self._given_up)

    def wait_handled(self, deadline: float) -> bool:
        """A store that was given up is like none: nothing is owed to it."""
        return bool(self._given_up) or super().wait_handled(deadline)

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        self._latest = state
        self._erasures += sum(type(event) is UserErased for event in folded)
        return True

    def write(self) -> None:
        erasures, state = self._erasures, self._latest
        if self._given_up:
            raise database.StoreError(self._given_up)
        try:
            if self._database and not (self._folder / database.FILE).exists():
                self.finish()  # It was deleted, so all of it is written again.
                self._saved = State()
            with self._database or self._open(load=False) as connection:
                for field, key, value in self._changes(state):
                    if value is GONE:
                        connection.execute(
                            "DELETE FROM state WHERE field = ? AND key = ?", (field, key)
                        )
                    else:
                        text = orjson.dumps(value).decode()
                        connection.execute(
                            "REPLACE INTO state VALUES (?, ?, ?)", (field, key, text)
                        )
            if erasures != self._scrubbed:
                database.scrub(connection)
                self._scrubbed = erasures
        except (sqlite3.Error, OSError) as error:
            if database.is_damage(error):
                self._give_up(error)
            raise database.StoreError(self._given_up or _WAITING.format(describe(error))) from None
        self._saved = state

    def _changes(self, state: State) -> Iterator[tuple[str, str, Any]]:
        yield _RUN, "", self.run
        for field, key, value in differences(self._saved, state):
            if field == "users" and value is not GONE and not self._remember:
                value = evolve(value, exchanges=())
            if field != "custom":
                yield field, key, value if value is GONE else dump_part(field, value)
        if state.custom is not self._saved.custom:  # Sections not loaded now keep their rows.
            changed = [s for s in self._extensions if s.value(state) is not s.value(self._saved)]
            for key, dumped in dump_custom(state, changed, self.report_loss).items():
                if key not in self._unfit:
                    yield "custom", key, dumped

    def finish(self) -> None:
        self._close_database()
        if self._lock:
            self._lock.close()
        self._lock = None
