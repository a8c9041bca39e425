"""Keeping the state in SQLite: a row for each field or entry, written when it has changed."""

import os
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.storage import database
from ambient_awareness.actors.storage.rows import RUN, SET_ASIDE, Rows, erase_set_aside, write_rows
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.events import Event, SourcePolled, UserErased
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.git import GitStatus
from ambient_awareness.events.log import describe, log
from ambient_awareness.events.workspace import FilesStatus
from ambient_awareness.state import State
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.snapshot import (
    differences,
    dump_custom,
    dump_part,
    types_key,
    types_of,
)
from ambient_awareness.state.trie import GONE
from ambient_awareness.state.upcast import NewerFormat, stamp

_ROWS = "store rows"
_DATABASES = (database.FILE, database.MEMORY_FILE)
_WAITING = "running in memory until it can be written: {}"
# What the next start would read from the workspace again may wait this long for other changes.
_READ_AGAIN, _READ_AGAIN_WAITS = (FilesStatus, GitStatus, SourcePolled), 10.0


class Store(Writer):
    """Opens the folder at once, and raises `StoreError` when it must not be used.

    A damaged file is left as it is, and nothing is written. `stored` is the state in the file,
    and `loss` says, for the briefing, what of it could not be read.
    """

    def __init__(
        self,
        folder: Path,
        extensions: Sequence[Section[Any]],
        faults: Faults,
        remember: bool,
    ) -> None:
        super().__init__("store", faults)
        self._folder, self._path, self._extensions = folder, folder / database.FILE, extensions
        self._lock: sqlite3.Connection | None = None
        self._database: sqlite3.Connection | None = None
        self._saved = self._latest = State()
        self._remember = remember
        self._erased: list[str] = []
        self._pressing = threading.Event()
        self.expects_news = False  # The next news will be waited for, so it is written at once.
        self._unmended: Rows | None = None
        self.loss: str | None = None
        self._unfit: set[str] = set()
        self.run = os.urandom(8).hex()
        self.last_run: str | None = None
        self.stored: State | None = None
        self._given_up: str | None = None
        try:
            self._lock = database.lock(folder)
            self._notice_emptied_files()
            self._load(self._connect())
        except database.StoreError:
            self.finish()
            raise
        except (sqlite3.Error, OSError, ValueError) as error:
            self._close_database()
            if database.is_damage(error) or not self._load_without_room():
                self._give_up(error)
                if os.path.exists(self._path):
                    self.loss = database.ALL_MISSING
            else:
                faults.report(self.name, _WAITING.format(describe(error)))
        else:
            faults.recover(self.name)

    def _notice_emptied_files(self) -> None:
        if cut := " and ".join(n for n in _DATABASES if database.is_emptied(self._folder / n)):
            self.loss = f"the store's {cut} was cut to 0 bytes, so all in it is missing"
            log.warning("%s: %s", self._folder, self.loss)

    def _connect(self) -> sqlite3.Connection:
        self._lock = self._lock or database.lock(self._folder)
        self._database = self._database or database.connect(self._folder)
        return self._database

    def _load_without_room(self) -> bool:
        """On a full disk. Whether the stored state is known, so that writing may begin later."""
        try:
            if self._path.exists() and not database.is_emptied(self._path):
                with closing(database.connect(self._folder, alone=True)) as connection:
                    self._load(connection)
        except (sqlite3.Error, OSError, ValueError):
            return False
        return True

    def _load(self, connection: sqlite3.Connection) -> None:
        try:
            rows = self._unmended = Rows(connection, self._extensions, self._keep_unfit)
        except NewerFormat as error:
            raise database.StoreError(f"{self._path}: {error}") from None
        self.last_run, self.stored, self._saved = rows.last_run, rows.state, rows.as_rows
        if rows.damaged:
            counts = ", ".join(f"{n} in {field}" for field, n in Counter(rows.damaged).items())
            self.loss = f"the store had damaged rows ({counts}), so what they held is missing"
            self._faults.report(_ROWS, f"{self.loss}; they are kept in the table {SET_ASIDE}")
        else:
            self._faults.recover(_ROWS)

    def _keep_unfit(self, section: str, error: Exception) -> None:
        """The row is not overwritten, so that mending the section's classes brings it back."""
        self._unfit.add(section.lower())
        self.loss = f"the stored value of the section {section} cannot be read, so it starts anew"
        self.report_loss(section, ValueError(f"{error}; it is kept, and new values are not stored"))

    def _close_database(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _give_up(self, error: Exception) -> None:
        self._close_database()
        self._given_up = database.why_given_up(self._path, error)
        self._faults.report(self.name, self._given_up)

    def wait_handled(self, deadline: float) -> bool:
        """A store that was given up is like none: nothing is owed to it."""
        if self._failing or self._asked > self._handled:
            self._pressing.set()
        return bool(self._given_up) or super().wait_handled(deadline)

    def lacks_news_of(self, state: State) -> bool:
        """Whether a restart would find its news again, or lack a reading to compare with."""
        if self._given_up or self._failing:
            return False
        saved = self._saved
        return state.news_number > saved.news_number or not _readings(state) <= _readings(saved)

    def unwritten(self) -> int:
        return 0 if self._given_up else super().unwritten()

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        has_news, self._latest = state.news_number > self._latest.news_number, state
        if has_news and self.expects_news:
            self.expects_news = False
            self._pressing.set()
            self._hurry.set()
        self._erased += [event.user for event in folded if type(event) is UserErased]
        if not all(type(event) in _READ_AGAIN for event in folded):
            self._pressing.set()
        return True

    def gather(self) -> None:
        self._pressing.wait(_READ_AGAIN_WAITS)
        self._pressing.clear()
        super().gather()

    def write(self) -> None:
        erased, state = list(self._erased), self._latest
        if self._given_up:
            self._erased.clear()
            raise database.StoreError(self._given_up)
        try:
            if self._database and (not self._path.exists() or database.is_emptied(self._path)):
                self.finish()  # All of it is written again, without what closing has left there.
                self._path.unlink(missing_ok=True)
                self._saved, self._unmended = State(), None
            with self._connect() as connection:
                if self._unmended:
                    self._unmended.mend(connection)
                write_rows(connection, self._changes(state))
                for user in erased:
                    erase_set_aside(connection, user)
            self._unmended = None
            expired = state.words_since > self._saved.words_since > 0
            database.remove_traces(connection, erased=bool(erased), expired=expired)
        except (sqlite3.Error, OSError) as error:
            if database.is_damage(error):
                self._give_up(error)
            raise database.StoreError(self._given_up or _WAITING.format(describe(error))) from None
        self._saved = state
        del self._erased[: len(erased)]

    def _changes(self, state: State) -> Iterator[tuple[str, str, Any]]:
        for field, value in (stamp() | {RUN: self.run}).items():
            yield field, "", value
        for field, key, value in differences(self._saved, state):
            if field == "users" and value is not GONE and not self._remember:
                value = evolve(value, exchanges=())
            if field != "custom":
                yield field, key, value if value is GONE else dump_part(field, value)
        if state.custom is not self._saved.custom:  # Sections not loaded now keep their rows.
            changed = [s for s in self._extensions if s.value(state) is not s.value(self._saved)]
            dumped = dump_custom(state, changed, self.report_loss)
            for section in changed:
                if section.key in dumped and section.key not in self._unfit:
                    self.report_saved(section.name)
                    yield "custom", section.key, dumped[section.key]
                    yield "custom", types_key(section), types_of(section, section.value(state))

    def finish(self) -> None:
        self._close_database()
        if self._lock:
            self._lock.close()
        self._lock = None


def _readings(state: State) -> set[tuple[str, str]]:
    spaces = state.workspaces.items()
    return {
        (path, part) for path, each in spaces for part in ("git", "files") if getattr(each, part)
    }
