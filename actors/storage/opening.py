"""Opening an instance's store and recording for a run."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from ambient_awareness.actors.aggregator import Aggregator
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.actors.storage.copying import read_copy
from ambient_awareness.actors.storage.database import FILE, USERS_MISSING, StoreError
from ambient_awareness.actors.storage.erasures import Erasures
from ambient_awareness.actors.storage.folder_shelf import FolderShelf
from ambient_awareness.actors.storage.hand_over import claim
from ambient_awareness.actors.storage.lookup import Lookup
from ambient_awareness.actors.storage.postgres.address import Address
from ambient_awareness.actors.storage.recorder import Recorder
from ambient_awareness.actors.storage.store import Store
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.config.loading import Config
from ambient_awareness.events import Configured
from ambient_awareness.events.frozen import evolve
from ambient_awareness.link.folders import is_url
from ambient_awareness.state import State, fold
from ambient_awareness.state.restoring import after_loss, restore, with_investigations_cut_short

if TYPE_CHECKING:
    from ambient_awareness.actors.storage.postgres.store import SharedStore

Location = str | os.PathLike[str] | None


class Storage:
    """The store is a `folder`, or a database at an `address`, or there is none."""

    def __init__(self, store: Location, record: Location, config: Config, wiring: Wiring) -> None:
        self.address = Address.of(store) if isinstance(store, str) and is_url(store) else None
        self.folder, self.file = (
            None if each is None else Path(each).expanduser().absolute()
            for each in (None if self.address else store, record)
        )
        _refuse_mistakes(store, self.address, record, config)
        self._config, self._wiring = config, wiring
        self._extensions, self._faults = wiring.extensions, wiring.faults
        self._now = wiring.clock.now
        self.erasures = Erasures(self.folder, is_shared=bool(self.address))
        self.is_host = True  # Only a host is given the store by the daemon, or leads replicas.
        self.copy_of: Path | None = None  # With no `folder`, a store to begin each run from.
        self.retention: dict[str, int | None] = {}  # Settings that the store's last run chose.
        self.shared: SharedStore | None = None  # Of the last run on a database.
        self._store: Store | None = None
        self._recorder: Recorder | None = None

    def open(
        self, state: State, configured: Configured, weight: Callable[[], int]
    ) -> tuple[State, list[Writer]]:
        """The state to run from, and the writers to start. Raises when either cannot be used."""
        if self.address:
            return self._join(self.address, fold(state, configured), weight), []
        writers: list[Writer] = []
        state = with_investigations_cut_short(state)
        stored, loss = None, None
        if self.folder:
            earlier = self._store
            store = self._store = self._open_store(self.folder)
            writers.append(store)
            # After this instance's own last run, what is in memory is at least as new.
            if not earlier or (
                store.stored and store.last_run not in (earlier.run, earlier.last_run)
            ):
                stored, loss = store.stored, store.loss
            else:
                store.owe_erasures_of(earlier)
                loss = USERS_MISSING if state.has_users_away and not store.stored else None
            store.stored = None
        elif self.copy_of:
            stored, loss = read_copy(self.copy_of, self._extensions, self._config.max_users)
        if stored:
            state = self._restored(stored, configured)
        if loss:
            state = after_loss(state, loss, configured.at or 0)
        if self.file:
            try:
                self._recorder = Recorder(
                    self.file, state, self._config, self._extensions, self._now, self._faults
                )
            except BaseException:
                self.abandon(writers)
                raise
            writers.append(self._recorder)
        return state, writers

    def _join(self, address: Address, state: State, weight: Callable[[], int]) -> State:
        """A host also starts while the database is away, as its workers may restart just then."""
        from ambient_awareness.actors.storage.postgres.database import Away
        from ambient_awareness.actors.storage.postgres.lease import GUEST
        from ambient_awareness.actors.storage.postgres.store import SharedStore

        about = self._config, self._wiring, self.erasures
        self.shared = shared = SharedStore(
            address, *about, weight if self.is_host else lambda: GUEST
        )
        shared.state, self._wiring.leads = evolve(state, has_users_away=True), shared.lease.is_held
        try:
            shared.connect()
        except StoreError as error:
            if not (isinstance(error, Away) and self.is_host):
                shared.failure = str(error)  # It is raised, so it is not logged too.
                shared.close()
                raise
            shared.fail(error)
        return shared.state

    def aggregator(self, configured: Callable[[], Configured]) -> Aggregator:
        """For the run that has been opened, once its state is published."""
        wiring = self._wiring
        if self.shared:
            from ambient_awareness.actors.replica import Replica, ReplicaLookup

            replica = Replica(wiring, self.shared, configured, self._restored)
            wiring.reader.lookup = ReplicaLookup(wiring, self.shared, replica)
            return replica
        if self._store:
            shelf = self._store.shelf
        elif self.copy_of:
            shelf = FolderShelf(self.copy_of / FILE)
            shelf.close()
        else:
            return Aggregator(wiring)
        aggregator = Aggregator(wiring, shelf)
        wiring.reader.lookup = Lookup(wiring.reader, shelf.read_for_turn, self._extensions)
        if self._store:
            self._store.on_surplus, self._store.on_loss = aggregator.wake, wiring.emit
        return aggregator

    def close(self) -> None:
        """After the run's writers have ended."""
        if self.shared:
            self.shared.close()

    def _open_store(self, folder: Path) -> Store:
        open_store = partial(Store, folder, self._extensions, self._faults, self._config)
        return claim(folder, open_store) if self.is_host else open_store()

    def _restored(self, stored: State, configured: Configured) -> State:
        chosen = self._config.retain_days, self._config.fade_days
        if not self.is_host and chosen == (Config.retain_days, Config.fade_days):
            # A command that lacks the host's config must not remove what the host would keep.
            self.retention = {n: getattr(stored.settings, n) for n in ("retain_days", "fade_days")}
        probed = self._config.backends if "backends" in configured.sources else ()
        loaded = [section.key for section in self._extensions]
        now, watched = configured.at or 0, self._config.processes
        return restore(stored, configured, now, probed, loaded, not self.is_host, watched)

    def abandon(self, writers: Sequence[Writer]) -> None:
        """Let go of what `open` returned, when the run does not begin after all."""
        for writer in writers:
            writer.finish()
        self.close()
        self._store = None

    def lacks_news_of(self, state: State) -> bool:
        return bool(self._store and self._store.lacks_news_of(state))

    def expect_news(self) -> None:
        if self._store:
            self._store.expects_news = True

    def leave_to_parent(self) -> None:
        """A forked child's copy of the recording's descriptor would keep the file locked.

        Nor may it use the parent's connections.
        """
        if self._wiring.reader.lookup:
            self._wiring.reader.lookup = Lookup(self._wiring.reader, _refuse_in_child, ())
        if self._recorder:
            self._recorder.finish()

    def status(self) -> dict[str, Any]:
        faults = self._faults.current()
        found: dict[str, Any] = {
            name: path
            and {
                "path": str(path),
                "state": "failed" if name in faults else "ok",
                "error": faults.get(name),
            }
            for name, path in (
                ("store", self.address.shown if self.address else self.folder),
                ("recording", self.file),
            )
        }
        if self.address:
            lease = self.shared.lease if self.shared else None
            found["store"]["leads"] = bool(lease and lease.is_held())
            found["store"]["replicas"] = lease.replicas if lease else 0
        return found


def _refuse_mistakes(
    store: Location, address: Address | None, record: Location, config: Config
) -> None:
    if not address and re.match(r"postgres(ql)?(\+\w+)?:/", os.fspath(store or "")):
        raise StoreError("the URL of a store must be a string, as a path loses one of its slashes")
    if address and record:
        raise StoreError("replicas cannot record, as an erasure elsewhere might miss the file")
    if address and config.nats:
        raise StoreError("replicas cannot join a fleet: use a folder as the store, or drop [nats]")


def _refuse_in_child(name: str, deadline: float) -> NoReturn:
    raise StoreError("the store stayed in the parent process")
