"""Keeping the state in SQLite: a row for each field, entry or user, written when it changes."""

import os
import sqlite3
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.storage import database, user_rows
from ambient_awareness.actors.storage.folder_shelf import FolderShelf
from ambient_awareness.actors.storage.rows import (
    RUN,
    SET_ASIDE,
    Rows,
    erase_set_aside,
    set_users_aside,
    write_rows,
)
from ambient_awareness.actors.storage.section_rows import SectionRows
from ambient_awareness.actors.storage.shelf import READING, digest_of
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.config.loading import Config
from ambient_awareness.events import Event, Problem, SourcePolled, UserErased
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.git import GitStatus
from ambient_awareness.events.log import describe, log
from ambient_awareness.events.workspace import FilesStatus
from ambient_awareness.state import State
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.snapshot import differences, dump_part
from ambient_awareness.state.stored_users import changed_users, dump_user, without_users
from ambient_awareness.state.trie import GONE
from ambient_awareness.state.upcast import NewerFormat, stamp

_ROWS = "store rows"
_DATABASES = (database.FILE, database.MEMORY_FILE)
_WAITING = "running in memory until it can be written: {}"
# What the next start would read from the workspace again may wait this long for other changes.
_READ_AGAIN, _READ_AGAIN_WAITS = (FilesStatus, GitStatus, SourcePolled), 10.0
_WRITE_WAIT = 10.0  # For a read that has failed.
_USERS_MISSING = Problem(key="store:damaged", text=database.USERS_MISSING, ttl=HOUR, source=LIBRARY)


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
        config: Config,
    ) -> None:
        super().__init__("store", faults)
        self._folder, self._path, self._extensions = folder, folder / database.FILE, extensions
        self._lock: sqlite3.Connection | None = None
        self._database: sqlite3.Connection | None = None
        self._saved = self._latest = State()  # The first is as the table `state` has it.
        self._config, self._sections = config, SectionRows(extensions, faults)
        self.shelf = FolderShelf(self._path)
        self.on_surplus: Callable[[], None] = lambda: None  # More users are saved than fit.
        self.on_loss: Callable[[Problem], object] = lambda problem: None
        self.shelf.wait_for_write = self._wait_for_write
        self._erased: list[str] = []
        self._queueing = threading.Lock()  # An erasure is written with the state that follows it.
        self._pressing = threading.Event()
        self.expects_news = False  # The next news will be waited for, so it is written at once.
        self._unmended: Rows | None = None
        self.loss: str | None = None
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
                self.shelf.lacks_room = True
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
        self.shelf.lacks_room = False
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
            rows = self._unmended = Rows(
                connection, self._extensions, self._sections.keep_unfit, self._config.max_users
            )
        except NewerFormat as error:
            raise database.StoreError(f"{self._path}: {error}") from None
        self.last_run, self.stored, self._saved = rows.last_run, rows.state, rows.as_rows
        self.shelf.saved = rows.as_users
        for name in self._sections.unfit.values():
            self.loss = f"the stored value of the section {name} cannot be read, so it starts anew"
        if rows.damaged:
            counts = ", ".join(f"{n} in {field}" for field, n in Counter(rows.damaged).items())
            self.loss = f"the store had damaged rows ({counts}), so what they held is missing"
            self._faults.report(_ROWS, f"{self.loss}; they are kept in the table {SET_ASIDE}")
        else:
            self._faults.recover(_ROWS)

    def owe_erasures_of(self, earlier: "Store") -> None:
        """Those that this instance's last run could not write."""
        for user in earlier.shelf.erasing:
            self._erased.append(user)
            self.shelf.forget(user)

    def _close_database(self) -> None:
        self.shelf.let_go()
        if self._database:
            self._database.close()
        self._database = None

    def _give_up(self, error: Exception) -> None:
        self._close_database()
        self._given_up = database.why_given_up(self._path, error)
        self.shelf.is_given_up = True
        self._faults.report(self.name, self._given_up)

    def wait_handled(self, deadline: float) -> bool:
        """A store that was given up is like none: nothing is owed to it."""
        if self._failing or self._asked > self._handled:
            self._pressing.set()
        if self._given_up:
            return True
        return super().wait_handled(deadline) and not self.shelf.read_failure

    def _wait_for_write(self) -> None:
        if not self._failing:  # Or each event might wait for the same failure.
            self.handle_soon()
            self.wait_handled(time.monotonic() + _WRITE_WAIT)

    def lacks_news_of(self, state: State) -> bool:
        """Whether a restart would find its news again, or lack a reading to compare with."""
        if self._given_up or self._failing:
            return False
        saved = self._saved
        return state.news_number > saved.news_number or not _readings(state) <= _readings(saved)

    def unwritten(self) -> int:
        return 0 if self._given_up else super().unwritten()

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        has_news = state.news_number > self._latest.news_number
        with self._queueing:
            self._latest = state
            self._erased += [event.user for event in folded if type(event) is UserErased]
        if has_news and self.expects_news:
            self.expects_news = False
            self._pressing.set()
            self._hurry.set()
        if not all(type(event) in _READ_AGAIN for event in folded):
            self._pressing.set()
        return True

    def gather(self) -> None:
        self._pressing.wait(_READ_AGAIN_WAITS)
        self._pressing.clear()
        super().gather()

    def handle(self) -> None:
        super().handle()
        self._faults.update(READING, self.shelf.read_failure)
        # The users of 0.2.0 have no rows of their own yet, so one who left memory would lose all.
        must_keep_all = bool(self._saved.users) and not self._given_up
        self.shelf.is_failing = self._failing and not must_keep_all
        if len(self._latest.users) > self._config.max_users:
            self.emitted += 1  # So that a flush waits for them to be put away.
            self.on_surplus()

    def write(self) -> None:
        with self._queueing:
            erased, state = list(self._erased), self._latest
        if self._given_up:
            raise database.StoreError(self._given_up)
        try:
            self._check_file(state)
            shared, is_first = without_users(state), bool(self._unmended)
            with self._connect() as connection:
                if self._unmended:
                    self._unmended.mend(connection)
                write_rows(connection, self._changes(shared))
                self._write_users(connection, state, erased)
            self._unmended = None
            expired = state.words_since > self._saved.words_since > 0
            expired |= is_first and bool(self._saved.users)  # They have moved into cells.
            database.remove_traces(connection, erased=bool(erased), expired=expired)
        except (sqlite3.Error, OSError) as error:
            if database.is_damage(error):
                self._give_up(error)
            raise database.StoreError(self._given_up or _WAITING.format(describe(error))) from None
        self._saved = shared
        self.shelf.note_written(state, erased)
        with self._queueing:
            del self._erased[: len(erased)]

    def _check_file(self, state: State) -> None:
        """It has the only copy of the users who are not in memory."""
        if self._database and not self._path.exists():
            database.write_back(self._database, self._folder)
            self._let_go()
        elif self._database and database.is_emptied(self._path):
            self._saved, self.shelf.saved, self._unmended = State(), State(), None
            self._let_go()  # All of it is written again, without what closing has left there.
            self._path.unlink(missing_ok=True)
            self.shelf.let_go()  # A read may have opened the old file meanwhile.
            if state.has_users_away:
                log.warning("%s: %s", self._folder, database.USERS_MISSING)
                self.on_loss(_USERS_MISSING)
                self.emitted += 1
        elif damage := self.shelf.damage:
            raise damage

    def _changes(self, shared: State) -> Iterator[tuple[str, str, Any]]:
        for field, value in (stamp() | {RUN: self.run}).items():
            yield field, "", value
        for field, key, value in differences(self._saved, shared):
            if field != "custom":
                yield field, key, value if value is GONE else dump_part(field, value)
        yield from self._sections.changes(self._saved, shared)

    def _write_users(self, connection: sqlite3.Connection, state: State, erased: list[str]) -> None:
        shelf, remember = self.shelf, self._config.remember
        set_users_aside(connection, *map(_drained, (shelf.damaged, shelf.nameless)))
        for user in erased:
            user_rows.remove(connection, digest_of(user))
            erase_set_aside(connection, user)
        names = changed_users(shelf.saved, state)
        user_rows.write(connection, (dump_user(state, n, with_exchanges=remember) for n in names))

    def finish(self) -> None:
        self.shelf.close()
        self._let_go()

    def _let_go(self) -> None:
        self._close_database()
        if self._lock:
            self._lock.close()
        self._lock = None


def _drained(rows: deque[user_rows.Row]) -> list[user_rows.Row]:
    return [rows.popleft() for _ in range(len(rows))]


def _readings(state: State) -> set[tuple[str, str]]:
    spaces = state.workspaces.items()
    return {
        (path, part) for path, each in spaces for part in ("git", "files") if getattr(each, part)
    }
