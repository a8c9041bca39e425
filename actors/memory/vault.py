"""The memory database's life: opened when first needed, with what waits to be written to it."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ambient_awareness.actors.faults import describe
from ambient_awareness.actors.memory.archive import Archive
from ambient_awareness.actors.memory.schema import FILE, MIGRATIONS
from ambient_awareness.actors.memory.system import Recollection

MAX_WAITING = 20_000
MAX_IN_MEMORY = 2000


class Vault:
    """Any thread. With no folder the database is in memory, and outlasts a stop."""

    def __init__(self, folder: Path | None, most: int) -> None:
        self.path = folder and folder / FILE
        self._most = most if folder else min(most, MAX_IN_MEMORY)
        self.lock = threading.RLock()
        self.waiting: deque[Recollection | str] = deque()  # A string is a user to erase.
        self.erasing: set[str] = set()
        self.damage: str | None = None
        self.lost = 0
        self._archive: Archive | None = None
        self._unscrubbed = False

    def add(self, item: Recollection | str) -> None:
        """Never waits."""
        if isinstance(item, str) or len(self.waiting) < MAX_WAITING:
            self.waiting.append(item)
        else:
            self.lost += 1

    def shed(self) -> None:
        """Drop what waits and would be trimmed at once. An exchange is up to two items."""
        if len(self.waiting) > 2 * self._most and self.lock.acquire(blocking=False):
            try:
                while len(self.waiting) > 2 * self._most and not isinstance(self.waiting[0], str):
                    self.waiting.popleft()
            finally:
                self.lock.release()

    @property
    def is_empty(self) -> bool:
        return not (self.waiting or self._archive or (self.path and self.path.exists()))

    def _connect(self) -> Archive:
        import sqlite3

        from ambient_awareness.actors.storage import database

        if self.path and not self.damage:
            if self._archive and not self.path.exists():
                self.close()
            if self._archive is None:
                database.make_folder(self.path.parent)
                self._archive = Archive(
                    database.connect(self.path.parent, file=FILE, migrations=MIGRATIONS)
                )
        elif self._archive is None:
            self._archive = Archive(sqlite3.connect(":memory:", check_same_thread=False))
            self._archive.database.executescript(";".join(MIGRATIONS))
        return self._archive

    @contextmanager
    def open(self, *, write: bool = True) -> Iterator[Archive]:
        """One transaction, after all that was waiting unless `write` is false."""
        import sqlite3

        from ambient_awareness.actors.storage import database

        with self.lock:
            try:
                archive = self._connect()
                if write:
                    self._write(archive)
                with archive.database:
                    yield archive
            except sqlite3.Error as error:
                if self.path and not self.damage and database.is_damage(error):
                    self.close()
                    self.damage = (
                        f"running in memory: {self.path} is damaged ({describe(error)}) "
                        "and was kept; move it away to start anew"
                    )
                raise

    def _write(self, archive: Archive) -> None:
        from ambient_awareness.actors.storage import database

        items = [self.waiting.popleft() for _ in range(len(self.waiting))]
        try:
            with archive.database:
                for item in items:
                    if isinstance(item, str):
                        archive.erase(item)
                        self._unscrubbed = True
                    else:
                        archive.put(item)
                archive.trim(min(self._most, MAX_IN_MEMORY) if self.damage else self._most)
        except BaseException:
            self.waiting.extendleft(reversed(items))
            raise
        self.erasing -= {item for item in items if isinstance(item, str)}
        if self._unscrubbed:
            database.scrub(archive.database)
            self._unscrubbed = False

    def close(self) -> None:
        """Let the file go. The next use looks at it afresh."""
        with self.lock:
            if self.path and self._archive:
                self._archive.database.close()
                self._archive = None
            self.damage = None
