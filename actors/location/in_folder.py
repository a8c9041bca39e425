"""Trails in a folder. Only those of the last moments are in memory, until they are written."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ambient_awareness.actors.location import visit_file
from ambient_awareness.actors.location.arrivals import Arrivals
from ambient_awareness.actors.location.trail import Trail
from ambient_awareness.actors.location.trails import BATCH, Look, Topic
from ambient_awareness.actors.location.writer import Change, TrailWriter
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.mailbox import CAPACITY
from ambient_awareness.events import Event, Heartbeat
from ambient_awareness.state import State

_AGENDA = """CREATE TABLE agenda (file PRIMARY KEY, version, departures, weather) WITHOUT ROWID;
    CREATE INDEX by_departures ON agenda (departures, file);
    CREATE INDEX by_weather ON agenda (weather, file);
    PRAGMA journal_mode = OFF"""


class FolderTrails:
    """The agenda lasts for one run, in a temporary database that has no names or positions."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self.waiting: dict[str, Change] = {}  # What a run could not write is left to the next.
        self._agenda: sqlite3.Connection | None = None
        self._files, self._lock = threading.Lock(), threading.Lock()

    def open(self) -> None:
        """Once the store is held."""
        with suppress(OSError), self._files:  # Each change tries again, and reports it.
            visit_file.split_old_file(self._store)

    def close(self) -> None:
        with self._lock:
            if self._agenda:
                self._agenda.close()
            self._agenda = None

    def read(self, user: str) -> Trail:
        return visit_file.read_trail(self._store, user)

    def change(self, user: str, changed: Callable[[Trail], Trail]) -> Trail:
        with self._files:
            visit_file.split_old_file(self._store)
            trail = changed(before := self.read(user))
            if trail != before:
                visit_file.write_trail(self._store, user, trail)
        return trail

    def erase(self, user: str) -> None:
        with self._files:
            visit_file.split_old_file(self._store)
            visit_file.write_trail(self._store, user, Trail())
        self._ask("DELETE FROM agenda WHERE file = ?", self._file_of(user))

    def everyone(self) -> Iterator[tuple[str, Trail]]:
        return visit_file.all_trails(self._store)

    def expire(self, limit: float) -> Iterator[str]:
        for user, trail in self.everyone():
            is_old = trail.since(limit) is not trail
            if is_old and not self.change(user, lambda latest: latest.since(limit)).visits:
                yield user

    def make_due(self, user: str, *, has_moved: bool) -> None:
        if has_moved:
            statement = """INSERT INTO agenda VALUES (?, 0, 0, 0) ON CONFLICT (file)
                DO UPDATE SET version = version + 1, departures = 0, weather = 0"""
        else:
            statement = "UPDATE agenda SET version = version + 1, departures = 0 WHERE file = ?"
        self._ask(statement, self._file_of(user), may_begin=has_moved)

    def due(self, topic: Topic, by: float) -> Iterator[list[Look]]:
        query = f"""SELECT {topic}, file, version FROM agenda
            WHERE ({topic}, file) > (?, ?) AND {topic} <= ? ORDER BY {topic}, file LIMIT ?"""
        after = -1, ""
        while rows := self._ask(query, *after, by, BATCH):
            after, folder = rows[-1][:2], self._store / visit_file.FOLDER
            yield [
                Look(user, trail, version)
                for _, file, version in rows
                for user, trail in visit_file.trails_in(folder / file).items()
            ]

    def postpone(self, topic: Topic, looks: Sequence[Look]) -> None:
        statement = f"UPDATE agenda SET {topic} = ? WHERE file = ? AND version = ?"
        for look in looks:
            self._ask(statement, look.next_at, self._file_of(look.user), look.version)

    def _file_of(self, user: str) -> str:
        return visit_file.path_of(self._store, user).name

    def _ask(self, statement: str, *values: object, may_begin: bool = False) -> list[Any]:
        with self._lock:
            if may_begin and not self._agenda:
                self._agenda = sqlite3.connect("", isolation_level=None, check_same_thread=False)
                self._agenda.executescript(_AGENDA)
            return self._agenda.execute(statement, values).fetchall() if self._agenda else []


class FolderWriter(TrailWriter):
    def __init__(
        self,
        trails: FolderTrails,
        arrivals: Arrivals,
        emit: Callable[[Heartbeat, float], None],
        faults: Faults,
    ) -> None:
        super().__init__(arrivals, emit, faults)
        self._trails, self._lock = trails, threading.Lock()
        self._count = sum(1 + len(each.reports) for each in trails.waiting.values())
        self._lost = 0
        if trails.waiting:
            self.handle_soon()

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        changes = self.changes_in(folded, state)
        with self._lock:
            for user, change in changes.items():
                if self._count < CAPACITY or change.is_erased:
                    self._put(user, change)
                elif change.reports:
                    self._lost += len(change.reports)
                    self._faults.report("visits backlog", f"{self._lost} positions were not kept")
        return bool(changes)

    def _put(self, user: str, change: Change) -> None:
        earlier = self._take(user)
        if earlier and not change.is_erased:
            change.is_erased, change.reports = earlier.is_erased, earlier.reports + change.reports
        self._trails.waiting[user] = change
        self._count += 1 + len(change.reports)

    def _take(self, user: str) -> Change | None:
        if change := self._trails.waiting.pop(user, None):
            self._count -= 1 + len(change.reports)
        return change

    def write(self) -> None:
        """A file that cannot be written holds up no other user's."""
        failure = None
        with self._lock:
            users = list(self._trails.waiting)
        for user in users:
            with self._lock:
                change = self._take(user)
            try:
                if change:
                    self._write(user, change)
            except OSError as error:
                failure = failure or error
                with self._lock:
                    for each in filter(None, (change, self._take(user))):
                        self._put(user, each)
        if failure:
            raise failure

    def _write(self, user: str, change: Change) -> None:
        trails = self._trails
        if change.is_erased:
            trails.erase(user)
        if change.reports:
            trails.change(user, change.applied_to)
            self.follow_up(user, change)
        trails.make_due(user, has_moved=any(arrival for _, arrival in change.reports))

    def finish(self) -> None:
        self._trails.close()
