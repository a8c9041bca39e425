"""An instance's memory, as `Awareness` uses it."""

import sqlite3
import time
from collections.abc import Callable
from datetime import tzinfo
from typing import Any

from ambient_awareness.actors.jobs import Job
from ambient_awareness.actors.location.locator import Locator
from ambient_awareness.actors.memory.database import Database
from ambient_awareness.actors.memory.hosted import Hosted
from ambient_awareness.actors.memory.maintenance_jobs import MaintenanceJobs
from ambient_awareness.actors.memory.memories import Memories
from ambient_awareness.actors.memory.system import MemorySystem, Recollection
from ambient_awareness.actors.memory.writer import MemoryWriter, kept_from_in
from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.runtime.process import renew_locks
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.opening import Storage
from ambient_awareness.config.loading import Config
from ambient_awareness.events import Note, UserErased
from ambient_awareness.events.fields import zone_named
from ambient_awareness.state.people.presence import zone_of

Work = Callable[[Job], None]


class Memory:
    def __init__(
        self,
        storage: Storage,
        config: Config,
        wiring: Wiring,
        system: MemorySystem | None,
        locator: Locator,
    ) -> None:
        self._config, self._wiring, self._locator = config, wiring, locator
        self._storage, self._database = storage, _memories_of(storage, config.max_memories)
        self._writer: MemoryWriter | None = None
        self._complete: Callback | None = None
        self._hosted = None if system is None else Hosted(system, wiring.faults)
        if self._hosted:
            wiring.name_lists.append(self._hosted.users)

    def add_jobs(self, add: Callable[..., None], complete: Callable[[str], Any] | None) -> None:
        database, config, wiring = self._database, self._config, self._wiring
        maintenance = MaintenanceJobs(database, self._zone_of)

        def if_any(work: Work) -> Work:
            return lambda job: None if database.is_empty else work(job)

        def patterns(job: Job) -> None:
            for event in self._locator.find_patterns():
                wiring.emit(event)
            if config.remember:
                if_any(maintenance.patterns)(job)

        jobs: dict[str, Work] = {"decay": if_any(maintenance.decay), "patterns": patterns}
        if config.remember:
            jobs["consolidation"] = if_any(maintenance.consolidation)
        if complete is not None and config.remember and not self._hosted:
            from ambient_awareness.actors.memory.model_jobs import TASKS, ModelJobs

            self._complete = Callback(complete)
            model_jobs = ModelJobs(database, self._complete, config.model_calls_per_day, self._tell)
            jobs |= dict.fromkeys(TASKS, if_any(model_jobs.run))
        for name in dict.fromkeys(config.jobs):
            if name in jobs:
                add(name, jobs[name], builtin=True)

    def _zone_of(self, user: str) -> tzinfo:
        reader = self._wiring.reader
        page = reader.lookup.page_for(user) if reader.lookup else reader.page
        if page.lacks_user:
            raise StoreError("a user's time zone cannot be read")
        return zone_named(zone_of(page.state, user))

    def _tell(self, note: Note, since: float) -> None:
        """A replica learns of an erasure under this lock, and then drops what already waits."""
        erasures, user = self._storage.erasures, note.user or ""
        with erasures.lock:
            if not (user in self._database.erasing or erasures.covers(user, since)):
                self._wiring.emit(note)

    def open(self) -> MemoryWriter:
        """The writer for a run. Raises `StoreError` for a file of a newer release."""
        database = self._database
        about = database, self._hosted, self._locator, self._config.remember, self._wiring
        database.start()
        if shared := self._storage.shared:
            from ambient_awareness.actors.memory.shared_writer import SharedWriter

            self._writer = writer = SharedWriter(*about)
            shared.joiners.append(writer.join_write)
        else:
            self._writer = MemoryWriter(*about)
        return self._writer

    @property
    def lost(self) -> int:
        """How many entries have made room since the start."""
        return self._database.trimmed

    def renew_locks(self) -> None:
        renew_locks(self._database)

    def close(self) -> None:
        if self._complete:
            self._complete.close()

    def recall(self, query: str, user: str, limit: int) -> list[Recollection]:
        if not isinstance(query, str):
            raise TypeError(f"a query must be a string, not {type(query).__name__}")
        if not isinstance(limit, int) or limit < 0:
            raise ValueError("limit must be a whole number, 0 or more")
        database, limit = self._database, min(limit, 10**9)
        if not self._config.remember or self._config.is_anonymous(user):
            return []
        user = self._config.user_for(user)
        if self._hosted:
            return self._hosted.recall(query, user, limit)
        if database.is_empty or user in database.erasing:
            return []
        try:
            with database.open_to_read() as queries:
                found = queries.recall(query, user, limit)
        except (sqlite3.Error, OSError) as error:
            self._wiring.faults.report("memory", error)
            return []
        else:
            if self._storage.address:  # A folder's fault may be its writer's.
                self._wiring.faults.recover("memory")
            kept_from = kept_from_in(self._wiring.reader.page.state)
            return [each for each in found if each.at >= kept_from.of(each.kind)]
        finally:
            if self._storage.folder and (not self._writer or self._writer.stopped):
                database.close()

    def erase(self, event: UserErased, flush: Callable[[float], bool], timeout: float) -> bool:
        deadline, hosted, user = time.monotonic() + timeout, self._hosted, event.user
        outcome = hosted.expect_erasure(user) if hosted else None
        with self._storage.erasures.lock:  # So that no job tells news of the user after this.
            self._database.erasing.add(user)
        if not (sent := self._wiring.emit(event)):
            self._database.erasing.discard(user)
        done = sent and flush(deadline - time.monotonic()) and not self._database.damage
        return done and (outcome is None or (outcome.done() and not outcome.exception()))


def _memories_of(storage: Storage, most: int) -> Memories:
    if not storage.address:
        return Database(storage.folder, most)
    from ambient_awareness.actors.memory.shared import SharedMemories

    return SharedMemories(storage, storage.address, most)
