"""A folder's users: read at once from any thread, and written later by the store's."""

import sqlite3
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from ambient_awareness.actors.storage import user_rows
from ambient_awareness.actors.storage.database import StoreError, is_damage
from ambient_awareness.actors.storage.lookup import PATIENCE
from ambient_awareness.actors.storage.shelf import digest_of
from ambient_awareness.actors.storage.user_rows import Row
from ambient_awareness.events.log import describe
from ambient_awareness.state import State
from ambient_awareness.state.stored_users import is_unchanged, name_in

T = TypeVar("T")


class _Connection:
    """For one thread at a time. It is made when it is needed, and anew after an error."""

    def __init__(self, path: Path) -> None:
        self._uri, self._lock = f"{path.as_uri()}?mode=rw", threading.RLock()
        self._open: sqlite3.Connection | None = None
        self.is_kept = True
        self.damage: sqlite3.Error | None = None

    @contextmanager
    def until(self, deadline: float, *, alone: bool) -> Iterator[sqlite3.Connection]:
        """`alone` needs no room on the disk, and keeps everyone else from the file meanwhile."""
        if not self._lock.acquire(timeout=max(0, deadline - time.monotonic())):
            raise StoreError("a user cannot be read in time")
        try:
            self._open = self._open or sqlite3.connect(self._uri, uri=True, check_same_thread=False)
            self._open.execute(f"PRAGMA busy_timeout = {(deadline - time.monotonic()) * 1000:.0f}")
            if alone:
                self._open.execute("PRAGMA locking_mode = EXCLUSIVE")
            yield self._open
        except sqlite3.Error as error:
            self.close()
            self.damage = error if is_damage(error) else None
            raise StoreError(f"a user cannot be read ({describe(error)})") from None
        finally:
            if alone or not self.is_kept:
                self.close()
            self._lock.release()

    def close(self) -> None:
        with self._lock:
            if self._open:
                self._open.close()
            self._open = self.damage = None


class FolderShelf:
    """Turns have a connection of their own, so that they wait neither for a write nor a tick."""

    def __init__(self, path: Path) -> None:
        self._for_turns, self._for_folds = _Connection(path), _Connection(path)
        self._lock = threading.Lock()
        self.saved = State()  # Its users are in the file as they are here.
        self.erasing = Counter[str]()  # Those whose rows are yet to be removed.
        self.damaged: deque[Row] = deque()  # Those that are yet to be set aside.
        self.nameless: deque[Row] = deque()  # The same, and to be removed.
        self.is_failing = self.is_given_up = False
        self.lacks_room = False  # The disk was full at the start, and the file is yet to be opened.
        self.read_failure: str | None = None  # Of the aggregator's last read.
        self.wait_for_write: Callable[[], object] = lambda: None  # The store sets it.

    @property
    def damage(self) -> sqlite3.Error | None:
        """What a read has found, on a page that no write may ever touch."""
        return self._for_folds.damage or self._for_turns.damage

    def let_go(self) -> None:
        self._for_turns.close()
        self._for_folds.close()

    def close(self) -> None:
        """From now on it holds the file only while it reads."""
        self._for_turns.is_kept = self._for_folds.is_kept = False
        self.let_go()

    def read_for_turn(self, name: str, deadline: float) -> str | None:
        if name in self.erasing:
            return None
        with self._for_turns.until(deadline, alone=self.lacks_room) as connection:
            return user_rows.read(connection, digest_of(name))

    def read(self, name: str) -> str | None:
        if name in self.erasing:
            return None
        return self._insist(lambda connection: user_rows.read(connection, digest_of(name)))

    def due(self, state: State, now: float) -> dict[str, str]:
        if self.is_given_up:
            return {}  # Or the same users would be due for ever.
        try:
            rows = self._insist(lambda connection: user_rows.due(connection, state, now))
        except StoreError:
            return {}  # The tick is everyone's, and they stay due for the next.
        found = {}
        for row in rows or ():
            if (name := name_in(row.stored)) is None or digest_of(name) != row.digest:
                self.nameless.append(row)
            elif name not in self.erasing:
                found[name] = row.stored
        return found

    def _insist(self, query: Callable[[sqlite3.Connection], T]) -> T | None:
        """Try again after a write, which ends its lock, mends a lost file or gives up a bad one.

        Once the file is given up, what cannot be read counts as absent, so that events go on.
        """

        def attempt() -> T:
            deadline = time.monotonic() + PATIENCE
            with self._for_folds.until(deadline, alone=self.lacks_room) as connection:
                return query(connection)

        self.read_failure = None
        with suppress(StoreError):
            return attempt()
        self.wait_for_write()
        try:
            return attempt()
        except StoreError as error:
            if self.is_given_up:
                return None
            self.read_failure = str(error)
            raise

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
