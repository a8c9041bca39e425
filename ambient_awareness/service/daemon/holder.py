"""The daemon's `Awareness`: one with the store when that is free, and else one without."""

import io
import os
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import Any

from ambient_awareness import Awareness
from ambient_awareness.actors.runtime.loop import POLL_WAIT
from ambient_awareness.actors.storage import database
from ambient_awareness.actors.storage.database import StoreError, StoreInUse
from ambient_awareness.actors.storage.hand_over import gate
from ambient_awareness.config.loading import load_layers
from ambient_awareness.events import SourceFailed
from ambient_awareness.link.folders import config_layers
from ambient_awareness.service.local_pass import BUSY, unattended
from ambient_awareness.service.operations import Operations

_USERS_WAIT = 1  # Seconds for answers that are under way, before their instance is stopped.
_OF_THE_STORE = ("emit", "frame")


class Holder:
    """Every method may be called from any thread."""

    def __init__(self, store: str, project: str, config: str | None) -> None:
        self._project, self._folder = project, Path(store)
        self.has_store = False
        self._config = load_layers(project, config, lenient=True)
        self._warnings = _warnings(project, config)
        self._packages: list[int] = []
        self._aware: Awareness | None = None
        self._operations: Operations
        self._missing = BUSY  # Why it runs without the store.
        self._wants_store = True
        self._swapping = threading.RLock()
        self._users = 0
        self._left = threading.Condition()

    def start(self) -> None:
        with gate(self._folder):  # A short pass is worth waiting for.
            pass
        with self._using():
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

    def reply(self, name: str, arguments: object) -> dict[str, Any]:
        """To an operation. What it declines, the caller does alone."""
        if name == "brief" and self._warnings is None:
            return {"declined": "a command names a bad config file, which the daemon passes over"}
        with self._using() as (aware, operations):
            if name in _OF_THE_STORE and not aware.engine.has_store:
                return {"declined": "it does not have the store"}
            try:
                result = operations.call(name, arguments)
            except ValueError as error:
                return {"refused": str(error)}
        return {"result": result | {"warnings": self._warnings} if name == "brief" else result}

    @contextmanager
    def _using(self) -> Iterator[tuple[Awareness, Operations]]:
        with self._swapping:
            self.take_back()
            if self._aware is None:
                aware = unattended(self._project, config=self._config)
                aware.emit(self._missing)
                self._aware, self._operations = aware.start(), Operations(aware)
            used = self._aware, self._operations
            with self._left:
                self._users += 1
        try:
            yield used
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
                began = time.monotonic()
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
            self._aware, self._operations, self.has_store = aware, Operations(aware), True
            # Reading the store counts, so that a restart keeps a hook no longer than a first start.
            aware.start(max(0, began + POLL_WAIT - time.monotonic()))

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
    paths = config_layers(project, config).values()
    if any(os.path.exists(each) and not os.path.isfile(each) for each in paths):
        return None  # Reading a pipe might never end.
    with redirect_stderr(io.StringIO()) as said:
        try:
            load_layers(project, config)
        except ValueError:
            return None
    return said.getvalue()
