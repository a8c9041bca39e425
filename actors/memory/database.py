"""The life of `memory.db`: opened when first needed, with what waits to be written to it."""

import sqlite3
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from ambient_awareness.actors.memory.file_queries import FileQueries, from_the_largest
from ambient_awareness.actors.memory.memories import Memories
from ambient_awareness.actors.memory.schema import MIGRATIONS
from ambient_awareness.actors.memory.system import Change, Message, Reply
from ambient_awareness.actors.storage import database as files

MAX_WAITING = 100_000  # More than the mailbox holds, so that one burst always fits.
MAX_IN_MEMORY = 2000  # For all users together.


class Database(Memories):
    """Any thread. With no folder the database is in memory, and outlasts a stop."""

    def __init__(self, folder: Path | None, most: int) -> None:
        super().__init__()
        self.path, self.is_stored = folder and folder / files.MEMORY_FILE, bool(folder)
        self._most = most if folder else min(most, MAX_IN_MEMORY)
        self.waiting: deque[Change] = deque()
        self._queries: FileQueries | None = None
        self._has_erased = False  # And its traces are yet to be removed.

    def start(self) -> None:
        """Raises `StoreError` for a file of a newer release."""
        if self.path and self.path.exists():
            try:
                with self.open(write=False):
                    pass
            except files.StoreError:
                raise
            except (sqlite3.Error, OSError):
                pass  # The writer meets it again, and reports it.

    def add(self, item: Change) -> None:
        if isinstance(item, str) or len(self.waiting) < MAX_WAITING:
            self.waiting.append(item)
        else:
            self.lost += 1

    def has_work(self) -> bool:
        if self.path:
            return bool(self.waiting)
        self._shed()  # With no store, they are indexed only when they are needed.
        return bool(self.erasing)

    def _shed(self) -> None:
        """Drop what would be trimmed. An exchange is up to two items."""
        if len(self.waiting) > 3 * self._most and self.lock.acquire(blocking=False):
            try:
                sizes = Counter(each.user for each in self.waiting if not isinstance(each, str))
                shares = from_the_largest(sizes, len(self.waiting) - 2 * self._most)
                kept = deque[Change]()
                for item in self.waiting:
                    if isinstance(item, str) or not shares[item.user]:
                        kept.append(item)
                    else:
                        shares[item.user] -= 1
                        self.trimmed += isinstance(item, Message)
                self.waiting = kept
            finally:
                self.lock.release()

    @property
    def is_empty(self) -> bool:
        return not (self.waiting or self._queries or (self.path and self.path.exists()))

    def _connect(self) -> FileQueries:
        path = None if self.damage else self.path
        if path and not path.exists():
            self.close()
            files.make_folder(path.parent)
        self._queries = self._queries or FileQueries(
            files.connect(path and path.parent, file=files.MEMORY_FILE, migrations=MIGRATIONS)
        )
        return self._queries

    def write(self) -> dict[str, int]:
        with self.open() as queries:
            return queries.counts()

    def open_to_read(self) -> AbstractContextManager[FileQueries]:
        """A full disk must not keep what is there from being read."""
        return self.open(write=not self.path or bool(self.damage))

    @contextmanager
    def open(self, *, write: bool = True) -> Iterator[FileQueries]:
        """One transaction, after all that was waiting unless `write` is false."""
        with self.lock:
            try:
                queries = self._connect()
                if write:
                    self._write(queries)
                with queries.database:
                    yield queries
                if write and files.has_table(queries.database, "to_rewrite"):
                    files.remove_traces(queries.database, erased=False, expired=True)
            except sqlite3.Error as error:
                if self.path and not self.damage and files.is_damage(error):
                    self.close()
                    self.damage = files.why_given_up(self.path, error)
                raise

    def _write(self, queries: FileQueries) -> None:
        items, serials = [self.waiting.popleft() for _ in range(len(self.waiting))], {}
        try:
            with queries.database:
                if any(isinstance(item, Message) for item in items):
                    queries.sweep()
                for item in items:
                    if isinstance(item, Message):
                        owner = queries.add(item)
                        serials[owner.id] = owner.serial
                    elif isinstance(item, Reply):
                        queries.add_reply(item)
                    else:
                        queries.erase(item)
                        self._has_erased = True
                if has_expired := queries.expire(self.kept_from):
                    queries.drop_removed_terms()
                if self.path and not self.damage:
                    full = [id for id, serial in serials.items() if serial >= self._most]
                    trimmed = queries.trim(full, self._most)
                else:
                    trimmed = queries.trim_all(min(self._most, MAX_IN_MEMORY))
        except BaseException:
            self.waiting.extendleft(reversed(items))
            raise
        self.trimmed += trimmed
        self.erasing -= {item for item in items if isinstance(item, str)}
        files.remove_traces(queries.database, erased=self._has_erased, expired=has_expired)
        self._has_erased = False

    def close(self) -> None:
        """Let the file go. The next use looks at it afresh."""
        with self.lock:
            if self.path and self._queries:
                self._queries.database.close()
                self._queries = None
            self.damage = None
