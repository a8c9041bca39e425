"""Opening an instance's store and recording for a run."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.storage.copying import read_copy
from ambient_awareness.actors.storage.hand_over import claim
from ambient_awareness.actors.storage.recorder import Recorder
from ambient_awareness.actors.storage.store import Store
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.config.loading import Config
from ambient_awareness.events import Configured
from ambient_awareness.state import State
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.restoring import after_loss, restore, with_investigations_cut_short

Location = str | os.PathLike[str] | None


class Storage:
    def __init__(
        self,
        store: Location,
        record: Location,
        config: Config,
        extensions: Sequence[Section[Any]],
        now: Callable[[], float],
        faults: Faults,
    ) -> None:
        self.folder, self.file = (
            None if each is None else Path(each).expanduser().absolute() for each in (store, record)
        )
        self._config, self._extensions, self._faults = config, extensions, faults
        self._now = now
        self.is_host = True  # Only a host is given the store by the daemon.
        self.copy_of: Path | None = None  # With no `folder`, a store to begin each run from.
        self.retention: dict[str, int | None] = {}  # Settings that the store's last run chose.
        self._store: Store | None = None
        self._recorder: Recorder | None = None

    def open(self, state: State, configured: Configured) -> tuple[State, list[Writer]]:
        """The state to run from, and the writers to start. Raises when either cannot be used."""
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
        elif self.copy_of:
            stored, loss = read_copy(self.copy_of, self._extensions)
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

    def _open_store(self, folder: Path) -> Store:
        open_store = partial(Store, folder, self._extensions, self._faults, self._config.remember)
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
        self._store = None

    def lacks_news_of(self, state: State) -> bool:
        return bool(self._store and self._store.lacks_news_of(state))

    def expect_news(self) -> None:
        if self._store:
            self._store.expects_news = True

    def leave_to_parent(self) -> None:
        """A forked child's copy of the recording's descriptor would keep the file locked."""
        if self._recorder:
            self._recorder.finish()

    def status(self) -> dict[str, Any]:
        faults = self._faults.current()
        return {
            name: path
            and {
                "path": str(path),
                "state": "failed" if name in faults else "ok",
                "error": faults.get(name),
            }
            for name, path in (("store", self.folder), ("recording", self.file))
        }
