"""An instance's memory, as `Awareness` uses it."""

import sqlite3
import time
from collections.abc import Callable
from typing import Any

from ambient_awareness.actors.jobs import Job
from ambient_awareness.actors.location.locator import Locator
from ambient_awareness.actors.memory.database import Database
from ambient_awareness.actors.memory.hosted import Hosted
from ambient_awareness.actors.memory.maintenance_jobs import MaintenanceJobs
from ambient_awareness.actors.memory.system import MemorySystem, Recollection
from ambient_awareness.actors.memory.writer import MemoryWriter
from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.runtime.process import renew_locks
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.opening import Storage
from ambient_awareness.config.loading import Config
from ambient_awareness.events import UserErased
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
        self._database = Database(storage.folder, config.max_memories)
        self._writer: MemoryWriter | None = None
        self._complete: Callback | None = None
        self._hosted = None if system is None else Hosted(system, wiring.faults)

    def add_jobs(self, add: Callable[..., None], complete: Callable[[str], Any] | None) -> None:
        database, config, wiring = self._database, self._config, self._wiring
        maintenance = MaintenanceJobs(
            database, lambda user: zone_named(zone_of(wiring.reader.page.state, user))
        )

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
            model_jobs = ModelJobs(
                database, self._complete, config.model_calls_per_day, wiring.emit
            )
            jobs |= dict.fromkeys(TASKS, if_any(model_jobs.run))
        for name in dict.fromkeys(config.jobs):
            if name in jobs:
                add(name, jobs[name], builtin=True)

    def open(self) -> MemoryWriter:
        """The writer for a run. Raises `StoreError` for a file of a newer release."""
        database, wiring = self._database, self._wiring
        if database.path and database.path.exists():
            try:
                with database.open(write=False):
                    pass
            except StoreError:
                raise
            except (sqlite3.Error, OSError):
                pass  # The writer meets it again, and reports it.
        remember = self._config.remember
        self._writer = MemoryWriter(database, self._hosted, self._locator, remember, wiring)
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
            # A full disk must not keep what is there from being read.
            with database.open(write=not database.path or bool(database.damage)) as queries:
                return [e for e in queries.recall(query, user, limit) if database.is_kept(e)]
        except (sqlite3.Error, OSError) as error:
            self._wiring.faults.report("memory", error)
            return []
        finally:
            if not self._writer or self._writer.stopped:
                database.close()

    def erase(self, event: UserErased, flush: Callable[[float], bool], timeout: float) -> bool:
        deadline, hosted, user = time.monotonic() + timeout, self._hosted, event.user
        outcome = hosted.expect_erasure(user) if hosted else None
        with self._database.lock:  # So that no job tells news of the user after this.
            self._database.erasing.add(user)
            if not (sent := self._wiring.emit(event)):
                self._database.erasing.discard(user)
        done = sent and flush(deadline - time.monotonic()) and not self._database.damage
        return done and (outcome is None or (outcome.done() and not outcome.exception()))
