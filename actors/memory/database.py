"""The memory database's life: opened when first needed, with what waits to be written to it."""

import sqlite3
import threading
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ambient_awareness.actors.memory.queries import Queries, from_the_largest
from ambient_awareness.actors.memory.schema import MIGRATIONS
from ambient_awareness.actors.memory.system import (
    DIGEST,
    EXCHANGE,
    Change,
    Message,
    Recollection,
    Reply,
)
from ambient_awareness.actors.storage import database as files

MAX_WAITING = 100_000  # More than the mailbox holds, so that one burst always fits.
MAX_IN_MEMORY = 2000


class Database:
    """Any thread. With no folder the database is in memory, and outlasts a stop."""

    def __init__(self, folder: Path | None, most: int) -> None:
        self.path = folder and folder / files.MEMORY_FILE
        self._most = most if folder else min(most, MAX_IN_MEMORY)
        self.lock = threading.RLock()
        self.waiting: deque[Change] = deque()
        self.erasing: set[str] = set()
        self.damage: str | None = None
        self.lost = self.trimmed = 0
        self.kept_from = 0.0, 0.0  # Of words, and of what jobs have made of them.
        self._queries: Queries | None = None
        self._has_erased = False  # And its traces are yet to be removed.

    def add(self, item: Change) -> None:
        """Never waits."""
        if isinstance(item, str) or len(self.waiting) < MAX_WAITING:
            self.waiting.append(item)
        else:
            self.lost += 1

    def shed(self) -> None:
        """On the thread that adds: drop what would be trimmed. An exchange is up to two items."""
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

    def is_kept(self, entry: Recollection) -> bool:
        """Of one that may have expired since the last write."""
        words, results = self.kept_from
        return entry.at >= {EXCHANGE: words, DIGEST: max(words, results)}.get(entry.kind, results)

    @property
    def is_empty(self) -> bool:
        return not (self.waiting or self._queries or (self.path and self.path.exists()))

    def _connect(self) -> Queries:
        path = None if self.damage else self.path
        if path and not path.exists():
            self.close()
            files.make_folder(path.parent)
        self._queries = self._queries or Queries(
            files.connect(path and path.parent, file=files.MEMORY_FILE, migrations=MIGRATIONS)
        )
        return self._queries

    @contextmanager
    def open(self, *, write: bool = True) -> Iterator[Queries]:
        """One transaction, after all that was waiting unless `write` is false."""
        with self.lock:
            try:
                queries = self._connect()
                if write:
                    self._write(queries)
                with queries.database:
                    yield queries
            except sqlite3.Error as error:
                if self.path and not self.damage and files.is_damage(error):
                    self.close()
                    self.damage = files.why_given_up(self.path, error)
                raise

    def _write(self, queries: Queries) -> None:
        items = [self.waiting.popleft() for _ in range(len(self.waiting))]
        try:
            with queries.database:
                for item in items:
                    if isinstance(item, Message):
                        queries.put(item.entry, item.turn)
                    elif isinstance(item, Reply):
                        queries.put_reply(item)
                    else:
                        queries.erase(item)
                        files.ask_for_rewrite(queries.database)
                        self._has_erased = True
                has_expired = queries.expire(*self.kept_from)
                most = min(self._most, MAX_IN_MEMORY) if self.damage else self._most
                self.trimmed += queries.trim(most)
        except BaseException:
            self.waiting.extendleft(reversed(items))
            raise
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
