"""An instance's memory, as `Awareness` uses it."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ambient_awareness.actors.callbacks import Callback
from ambient_awareness.actors.host import renew_locks
from ambient_awareness.actors.jobs import Job
from ambient_awareness.actors.memory.keeper import Keeper
from ambient_awareness.actors.memory.system import MemorySystem, Recollection
from ambient_awareness.actors.memory.upkeep import Upkeep
from ambient_awareness.actors.memory.vault import Vault
from ambient_awareness.actors.wiring import Wiring
from ambient_awareness.config import Config
from ambient_awareness.events import Event, UserErased
from ambient_awareness.events.fields import zone_named
from ambient_awareness.state.subjects.presence import zone_of

if TYPE_CHECKING:
    from ambient_awareness.actors.memory.hosted import Hosted

Work = Callable[[Job], None]


class Memory:
    def __init__(
        self, folder: Path | None, config: Config, wiring: Wiring, system: MemorySystem | None
    ) -> None:
        self._config, self._wiring = config, wiring
        self._vault = Vault(folder, config.max_memories)
        self._keeper: Keeper | None = None
        self._complete: Callback | None = None
        self._hosted: Hosted | None = None
        if system is not None:
            from ambient_awareness.actors.memory import hosted

            self._hosted = hosted.Hosted(system, wiring.faults)

    def add_jobs(
        self,
        add: Callable[..., None],
        complete: Callable[[str], Any] | None,
        find_patterns: Callable[[], Iterable[Event]],
    ) -> None:
        vault, config, wiring = self._vault, self._config, self._wiring
        upkeep = Upkeep(
            vault, config, lambda user: zone_named(zone_of(wiring.reader.page.state, user))
        )

        def if_any(work: Work) -> Work:
            return lambda job: None if vault.is_empty else work(job)

        def patterns(job: Job) -> None:
            for event in find_patterns():
                wiring.emit(event)
            if config.remember:
                if_any(upkeep.patterns)(job)

        jobs: dict[str, Work] = {"decay": if_any(upkeep.decay), "patterns": patterns}
        if config.remember:
            jobs["consolidation"] = if_any(upkeep.consolidation)
        if complete is not None and config.remember and not self._hosted:
            from ambient_awareness.actors.memory.thinking import TASKS, Thinking

            self._complete = Callback(complete)
            thinking = Thinking(vault, self._complete, config.model_calls_per_day, wiring.emit)
            jobs |= dict.fromkeys(TASKS, if_any(thinking.run))
        for name in dict.fromkeys(config.jobs):
            if name in jobs:
                add(name, jobs[name], builtin=True)

    def open(self) -> Keeper:
        """The writer for a run. Raises `StoreError` for a file of a newer release."""
        vault, wiring = self._vault, self._wiring
        if vault.path and vault.path.exists():
            import sqlite3

            from ambient_awareness.actors.storage.database import StoreError

            try:
                with vault.open(write=False):
                    pass
            except StoreError:
                raise
            except (sqlite3.Error, OSError):
                pass  # The keeper meets it again, and reports it.
        remember = self._config.remember
        self._keeper = Keeper(vault, self._hosted, remember, wiring.emit, wiring.faults)
        return self._keeper

    def renew_locks(self) -> None:
        renew_locks(self._vault)

    def close(self) -> None:
        if self._complete:
            self._complete.close()

    def recall(self, query: str, user: str, limit: int) -> list[Recollection]:
        if not isinstance(query, str):
            raise TypeError(f"a query must be a string, not {type(query).__name__}")
        if not isinstance(limit, int) or limit < 0:
            raise ValueError("limit must be a whole number, 0 or more")
        vault, limit = self._vault, min(limit, 10**9)
        if not self._config.remember:
            return []
        if self._hosted:
            return self._hosted.recall(query, user, limit)
        if vault.is_empty or user in vault.erasing:
            return []
        import sqlite3

        try:
            # A full disk must not keep what is there from being read.
            with vault.open(write=not vault.path or bool(vault.damage)) as archive:
                return archive.recall(query, user, limit)
        except (sqlite3.Error, OSError) as error:
            self._wiring.faults.report("memory", error)
            return []
        finally:
            if not self._keeper or self._keeper.stopped:
                vault.close()

    def erase(self, event: UserErased, flush: Callable[[float], bool], timeout: float) -> bool:
        deadline, hosted, user = time.monotonic() + timeout, self._hosted, event.user
        if hosted:
            from concurrent.futures import Future

            hosted.erasures[user] = Future()
        with self._vault.lock:  # So that no job tells news of the user after this.
            self._vault.erasing.add(user)
            if not (sent := self._wiring.emit(event)):
                self._vault.erasing.discard(user)
        done = sent and flush(deadline - time.monotonic()) and not self._vault.damage
        with suppress(KeyError):
            if hosted:
                erasure = hosted.erasures.pop(user)
                return done and erasure.done() and not erasure.exception()
        return done
