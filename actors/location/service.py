"""An instance's locator, joined to its store and its loop."""

import time
from collections.abc import Callable

from ambient_awareness.actors.location.in_database import DatabaseTrails, DatabaseWriter
from ambient_awareness.actors.location.in_folder import FolderTrails, FolderWriter
from ambient_awareness.actors.location.locator import Links, Locator
from ambient_awareness.actors.location.trails import Trails
from ambient_awareness.actors.location.writer import TrailWriter
from ambient_awareness.actors.runtime.process import renew_locks
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.actors.storage.opening import Storage
from ambient_awareness.config.loading import Config
from ambient_awareness.events import Heartbeat

_CATCH_UP, _LAST_WAIT = 2.0, 1.0


class LiveLocator(Locator):
    """`on_first_fix` is called once, when coordinates first arrive, here or at another replica."""

    def __init__(
        self, config: Config, storage: Storage, wiring: Wiring, on_first_fix: Callable[[], None]
    ) -> None:
        self._storage, self._wiring = storage, wiring
        self._writer: TrailWriter | None = None
        self._is_stopping = False
        trails: Trails | None = DatabaseTrails() if storage.address else None
        if storage.folder:
            trails = FolderTrails(storage.folder)
        links = Links(
            on_first_fix=on_first_fix,
            leads=lambda: wiring.leads(),  # It is replaced at each start.
            catch_up=self._catch_up,
            state_with=wiring.state_with,
            is_erased=storage.erasures.covers,
        )
        super().__init__(config, wiring.clock.now, trails, links)

    def open(self) -> list[TrailWriter]:
        """The writer for a run, if there is a store. After that is opened."""
        trails, about = self.trails, (self.arrivals, self._emit, self._wiring.faults)
        self._is_stopping = False
        if isinstance(trails, FolderTrails):
            trails.open()
            self._writer = FolderWriter(trails, *about)
        elif isinstance(trails, DatabaseTrails) and (store := self._storage.shared):
            writer = DatabaseWriter(trails, *about, self._lacks_sources, self.note_use)
            self._writer, trails.store = writer, store
            store.joiners.append(writer.queue_statements)
        return [self._writer] if self._writer else []

    def settle(self) -> None:
        """Before the loop stops, so that it still folds the zone that a last position gives."""
        if self.in_use and self._writer:
            self._catch_up(_LAST_WAIT)
        self._is_stopping = True

    def close(self) -> None:
        if isinstance(self.trails, DatabaseTrails):
            self.trails.store = None

    def renew_locks(self) -> None:
        renew_locks(self, self.trails, self.arrivals)

    def _lacks_sources(self) -> bool:
        return not self.in_use and self._wiring.leads()

    def _catch_up(self, timeout: float = _CATCH_UP) -> bool:
        aggregator, writer = self._wiring.aggregator, self._writer
        if self._is_stopping or not (aggregator and aggregator.can_be_awaited):
            return False
        deadline, barrier = time.monotonic() + timeout, self._wiring.mailbox.barrier()
        aggregator.wake()
        is_published = barrier.wait(timeout)
        if writer:
            writer.wait_handled(deadline)
        return is_published

    def _emit(self, beat: Heartbeat, since: float) -> None:
        with self._storage.erasures.lock:
            if not self._storage.erasures.covers(beat.user, since):
                self._wiring.emit(beat)
