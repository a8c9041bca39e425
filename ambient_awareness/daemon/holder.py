"""The daemon's `Awareness`: one with the store when that is free, and else one without."""

import io
import os
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path

from ambient_awareness import Awareness
from ambient_awareness.actors.storage import database
from ambient_awareness.actors.storage.database import StoreError, StoreInUse
from ambient_awareness.actors.storage.hand_over import gate
from ambient_awareness.config import load_layers
from ambient_awareness.config_files import config_paths
from ambient_awareness.events import SourceFailed
from ambient_awareness.integrations.one_shot import BUSY, unattended

_USERS_WAIT = 1  # Seconds for answers that are under way, before their instance is stopped.


class Holder:
    """Every method may be called from any thread."""

    def __init__(self, store: str, project: str, config: str | None) -> None:
        self._project, self._folder = project, Path(store)
        self.has_store = False
        self._config = load_layers(project, config, lenient=True)
        self.warnings = _warnings(project, config)
        self._packages: list[int] = []
        self._aware: Awareness | None = None
        self._missing = BUSY  # Why it runs without the store.
        self._wants_store = True
        self._swapping = threading.RLock()
        self._users = 0
        self._left = threading.Condition()

    def start(self) -> None:
        with gate(self._folder):  # A short pass is worth waiting for.
            pass
        with self.using():
            self._packages = self._read_packages()  # An import may have made a `__pycache__`.

    def _read_packages(self) -> list[int]:
        """Installing or removing a package changes the time of a folder that Python searches."""
        folders = filter(os.path.isabs, sys.path) if self._config.plugins else ()
        times = []
        for folder in folders:
            with suppress(OSError):
                times.append(os.stat(folder).st_mtime_ns)
        return times

    def may_have_old_plugins(self) -> bool:
        return self._read_packages() != self._packages

    @contextmanager
    def using(self) -> Iterator[Awareness]:
        with self._swapping:
            self.take_back()
            if self._aware is None:
                aware = unattended(self._project, config=self._config)
                aware.emit(self._missing)
                self._aware = aware.start()
            aware = self._aware
            with self._left:
                self._users += 1
        try:
            yield aware
        finally:
            with self._left:
                self._users -= 1
                self._left.notify_all()

    def take_back(self) -> None:
        """Take the store if it is free. One that is refused, as a newer release's is, is let be."""
        if self.has_store or not self._wants_store:
            return
        with self._swapping:
            with gate(self._folder, 0) as is_mine:
                if self.has_store or not (self._wants_store and is_mine):
                    return
                try:
                    database.lock(self._folder).close()
                    aware = unattended(self._project, config=self._config, store=self._folder)
                    aware.engine.storage.is_host = False
                    aware.start(0)
                except StoreInUse:
                    self._missing = BUSY
                    return
                except (OSError, sqlite3.Error) as error:
                    self._missing = SourceFailed(name="store", error=str(error))
                    self._wants_store = self._wants_store and not isinstance(error, StoreError)
                    return
            self._stop()
            self._aware, self.has_store = aware, True
            aware.start()

    def release(self) -> None:
        """Returns once all is written and the store is free. The caller is in the gate."""
        with self._swapping:
            if self.has_store:
                self._stop()

    def close(self) -> None:
        self._wants_store = False
        with self._swapping:
            self._stop()

    def _stop(self) -> None:
        with self._left:
            self._left.wait_for(lambda: not self._users, _USERS_WAIT)
        aware, self._aware = self._aware, None
        if aware:
            aware.stop()
        self.has_store = False


def _warnings(project: str, config: str | None) -> str | None:
    """What a command would say of the config files, or `None` if it would refuse one."""
    paths = config_paths(project, config)
    if any(os.path.exists(each) and not os.path.isfile(each) for each in paths):
        return None  # Reading a pipe might never end.
    with redirect_stderr(io.StringIO()) as said:
        try:
            load_layers(project, config)
        except ValueError:
            return None
    return said.getvalue()
