"""A folder's users: read at once from any thread, and written later by the store's."""

import sqlite3
import threading
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ambient_awareness.actors.storage import user_rows
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.lookup import PATIENCE
from ambient_awareness.actors.storage.shelf import digest_of
from ambient_awareness.actors.storage.user_rows import Row
from ambient_awareness.events.log import describe
from ambient_awareness.state import State
from ambient_awareness.state.stored_users import is_unchanged, name_in


class FolderShelf:
    """It has a connection of its own, so that a read never waits for a write."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self.saved = State()  # Its users are in the file as they are here.
        self.erasing = Counter[str]()  # Those whose rows are yet to be removed.
        self.damaged: deque[Row] = deque()  # Those that are yet to be set aside.
        self.nameless: deque[Row] = deque()  # The same, and to be removed.
        self.is_failing = self.is_given_up = self.is_closed = False

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or sqlite3.connect(
                    f"{self._path.as_uri()}?mode=rw", PATIENCE, uri=True, check_same_thread=False
                )
                yield self._connection
            except sqlite3.Error as error:
                self.let_go()
                raise StoreError(f"a user cannot be read ({describe(error)})") from None
            finally:
                if self.is_closed:
                    self.let_go()

    def let_go(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def read(self, name: str, deadline: float = 0) -> str | None:
        if self.is_given_up or name in self.erasing:
            return None
        with self._open() as connection:
            return user_rows.read(connection, digest_of(name))

    def due(self, state: State, now: float) -> dict[str, str]:
        if self.is_given_up:
            return {}
        with self._open() as connection:
            rows = user_rows.due(connection, state, now)
        found = {}
        for row in rows:
            if (name := name_in(row.stored)) is None or digest_of(name) != row.digest:
                self.nameless.append(row)
            elif name not in self.erasing:
                found[name] = row.stored
        return found

    def set_aside(self, name: str, stored: str) -> None:
        self.damaged.append(Row(digest_of(name), stored))

    def forget(self, name: str) -> None:
        with self._lock:
            self.erasing[name] += 1

    def note_written(self, state: State, erased: list[str]) -> None:
        with self._lock:
            self.erasing -= Counter(erased)
            self.saved = state

    def has_saved(self, state: State, name: str) -> bool:
        return is_unchanged(self.saved, state, name)
