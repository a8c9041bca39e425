"""The daemon's life: it takes requests from its first moment, and knows when to end.

The main thread only accepts. The library is loaded in a second thread, and each request has one.
"""

from __future__ import annotations

import faulthandler
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

import ambient_awareness
from ambient_awareness.link import daemon_files, light_json, version
from ambient_awareness.link.daemon import TAKEN, Daemon
from ambient_awareness.link.daemon_files import YIELD_AFTER, idle_for
from ambient_awareness.link.folders import version_of
from ambient_awareness.service.daemon.arrivals import Arrivals
from ambient_awareness.service.last_error import described

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from ambient_awareness.service.daemon.holder import Holder

IDLE = 30 * 60
_CHECK_EVERY = 2
_START_LIMIT = 120
_FROZEN_AFTER = 60  # Seconds that the main thread may wait for the interpreter's lock.
_OVERDUE = 4.5  # While a request has been open for so long, further ones are declined.
_STUCK_AFTER = 12  # No caller waits for so long.
_LEAVE_LIMIT = 10
_USES = ("hook", "brief", "frame", "tool", "emit", "wait")


class Process:
    def __init__(
        self, store: str, project: str, config: str | None, lock: int, listener: int
    ) -> None:
        secrets = None
        if sys.platform == "win32":
            from ambient_awareness.link import windows

            lock, listener = windows.inherit(lock, listener)
            secrets = windows.read_key(store)[:2]
        self._store, self._project, self._config, self._lock = store, project, config, lock
        self._listener = socket.socket(fileno=listener)
        self._listener.set_inheritable(False)
        os.set_inheritable(lock, False)
        self._socket_path = os.path.join(store, daemon_files.SOCKET_FILE)
        self._about = Daemon(store, (project,), config).about()
        self._socket_id = _identity(self._socket_path)
        self._basis = self._read_basis()
        self._began = time.monotonic()
        self._holder: Holder | None = None
        self._loaded = threading.Event()
        self._ready_at: float | None = None
        self._leaving = threading.Lock()  # Taken once, and never given back.
        self._arrivals = Arrivals(secrets)
        self._open: dict[socket.socket, float] = {}  # When each request was taken.

    def run(self) -> NoReturn:
        daemon_files.note_pid(self._lock, os.getpid())
        if sys.platform != "win32":
            for each in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                signal.signal(each, lambda *_: self._leave())
        threading.Thread(target=self._keep, name="ambient daemon").start()
        self._listener.settimeout(_CHECK_EVERY)
        while True:
            _end_in(_FROZEN_AFTER)  # No hook kills one that is busy, so the system must.
            try:
                self._accept()
            except TimeoutError:
                if self._is_outdated() or idle_for(self._store) >= IDLE:
                    self._leave()
            except (OSError, RuntimeError):  # It has run out of descriptors or threads.
                time.sleep(0.1)
            if self._is_stuck():
                os._exit(1)

    def _accept(self) -> None:
        link = self._listener.accept()[0]
        self._arrivals.add(link)
        try:
            threading.Thread(target=self._serve, args=(link,), name="ambient request").start()
        except RuntimeError:
            self._arrivals.remove(link)
            link.close()
            raise

    def _keep(self) -> None:
        try:
            from ambient_awareness.service import old_stores
            from ambient_awareness.service.daemon.crowd import Crowd
            from ambient_awareness.service.daemon.holder import Holder

            holder = self._holder = Holder(self._store, self._project, self._config)
            if self._leaving.locked():
                return
            holder.start()
            self._ready_at = time.monotonic()
            if not self._leaving.locked():
                daemon_files.note_stage(self._lock, daemon_files.READY)
            self._loaded.set()
            old_stores.note_project(self._store, self._project)
            old_stores.remove_abandoned()
            crowd = Crowd(self._store)
            while True:
                time.sleep(_CHECK_EVERY)
                if idle_for(self._store) > YIELD_AFTER and crowd.has_no_room():
                    self._leave()
                elif not self._is_outdated():  # Taking a store that was removed would make it anew.
                    holder.take_back()
        except BaseException as error:
            daemon_files.note_failure(self._lock, described(error))
            os._exit(1)

    def _serve(self, link: socket.socket) -> None:
        """A request that fails costs only itself: the caller meets the same error, and shows it."""
        with link, suppress(Exception):
            request = self._arrivals.read(link)
            if not isinstance(request, dict):
                return
            if self._is_outdated():
                self._leave()
            self._open[link] = time.monotonic()
            try:
                if self._leaving.locked():
                    return
                link.sendall(TAKEN)  # Fails if the caller has given up.
                if "op" in request:
                    reply = self._obey(request["op"])
                elif request.get("about", {}).items() <= self._about.items():
                    reply = self._answer(request["operation"], request["arguments"])
                else:
                    reply = {"declined": "it was started for another caller"}
                link.settimeout(5)
                link.sendall(light_json.dumps(reply).encode())
            finally:
                del self._open[link]

    def _answer(self, name: str, arguments: object) -> dict[str, Any]:
        if self._busy_for() > _OVERDUE:
            return {"declined": "an earlier request is overdue"}
        if name in _USES:
            os.utime(self._socket_path)
        self._loaded.wait()
        assert self._holder
        return self._holder.reply(name, arguments)

    def _obey(self, op: str) -> dict[str, Any]:
        if op == "status":
            return {
                "pid": os.getpid(),
                "project": self._project,
                "config_files": self._about["config_files"],
                "version": self._about["version"],
                "ready": self._loaded.is_set(),
                "holds_store": bool(self._holder and self._holder.has_store),
                "age_s": time.monotonic() - self._began,
                "idle_s": max(idle_for(self._store), 0),
            }
        if op == "stop":
            self._leave()
        elif op != "release":
            raise ValueError("there is no such command")
        elif self._holder:
            self._holder.release()
        return {}

    def _read_basis(self) -> list[object]:
        """What it was started on: the project's folder, the package and the config files."""
        package = map(_written, (ambient_awareness.__file__, version.__file__))
        return [_identity(self._project), *package, *map(version_of, self._about["config_files"])]

    def _is_outdated(self) -> bool:
        if self._loaded.is_set() and self._holder and self._holder.may_have_old_plugins():
            return True
        basis = self._read_basis()
        return basis != self._basis or basis[0] is None or not self._has_socket()

    def _has_socket(self) -> bool:
        return self._socket_id is not None and _identity(self._socket_path) == self._socket_id

    def _busy_for(self) -> float:
        """Seconds that the oldest open request has taken, without its wait for the start."""
        now = time.monotonic()
        oldest = min(self._open.copy().values(), default=now)
        return now - max(oldest, self._ready_at or now)

    def _is_stuck(self) -> bool:
        if self._ready_at is None:
            return time.monotonic() - self._began > _START_LIMIT
        return self._busy_for() > _STUCK_AFTER

    def _leave(self) -> None:
        """Any thread, or a signal. No request is taken once this has returned."""
        if self._leaving.acquire(blocking=False):
            with suppress(OSError):
                daemon_files.note_stage(self._lock, daemon_files.LEAVING)
            threading.Timer(_LEAVE_LIMIT, os._exit, [1]).start()
            threading.Thread(target=self._end, name="ambient leaving").start()

    def _end(self) -> None:
        try:
            if self._has_socket():
                with suppress(OSError):
                    daemon_files.remove_socket(self._store)
            deadline = time.monotonic() + 2
            while self._open and time.monotonic() < deadline:
                time.sleep(0.005)
            # A last write to a store that was removed would make it anew.
            if self._holder and os.path.exists(os.path.join(self._store, daemon_files.LOCK_FILE)):
                self._holder.close()
        finally:
            os._exit(0)


def _end_in(seconds: int) -> None:
    """Unless it is called again. It needs no Python code to run."""
    if sys.platform == "win32":
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        signal.alarm(seconds)


def _written(path: str) -> object:
    """Not by its ctime, which moves when uv links the file for another install."""
    with suppress(OSError):
        return _identity(path), os.path.getmtime(path)
    return None


def _identity(path: str) -> tuple[int, int] | None:
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_dev, stat.st_ino
