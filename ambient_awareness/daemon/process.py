"""The daemon's life: it takes requests from its first moment, and knows when to end.

The main thread only accepts. The library is loaded in a second thread, and each request has one.
"""

from __future__ import annotations

import json
import os
import signal
import socket
import threading
import time
from contextlib import suppress

import ambient_awareness
from ambient_awareness import daemon_files, daemon_link
from ambient_awareness.daemon.arrivals import Arrivals
from ambient_awareness.last_error import described

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from ambient_awareness.daemon.holder import Holder

IDLE = 30 * 60  # Seconds since the last use, which the socket's modification time records.
_CHECK_EVERY = 2
_YIELD_AFTER = 30  # Idle seconds after which a hook with another project or config may replace it.
_START_LIMIT = 30
_OVERDUE = 4.5  # While a request has been open for so long, further ones are declined.
_STUCK_AFTER = 12  # No caller waits for so long.
_LEAVE_LIMIT = 10
_USES = ("hook", "brief", "tool", "emit")


class Process:
    def __init__(
        self, store: str, project: str, config: str | None, lock: int, listener: int
    ) -> None:
        self._store, self._project, self._config, self._lock = store, project, config, lock
        self._listener = socket.socket(fileno=listener)
        for each in (lock, listener):
            os.set_inheritable(each, False)
        self._socket_path = os.path.join(store, daemon_files.SOCKET_FILE)
        self._about = daemon_link.about(project, config)["about"]
        self._socket_id = _identity(self._socket_path)
        self._basis = self._read_basis()
        self._began = time.monotonic()
        self._holder: Holder | None = None
        self._loaded = threading.Event()
        self._ready_at: float | None = None
        self._leaving = threading.Lock()  # Taken once, and never given back.
        self._arrivals = Arrivals()
        self._open: dict[socket.socket, float] = {}  # When each request was taken.

    def run(self) -> NoReturn:
        daemon_files.note_pid(self._lock, os.getpid())
        for each in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(each, lambda *_: self._leave())
        threading.Thread(target=self._keep, name="ambient daemon").start()
        self._listener.settimeout(_CHECK_EVERY)
        while True:
            try:
                self._accept()
            except TimeoutError:
                if self._is_outdated() or self._idle() >= IDLE:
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
            from ambient_awareness.daemon.holder import Holder

            holder = self._holder = Holder(self._store, self._project, self._config)
            if self._leaving.locked():
                return
            holder.start()
            self._ready_at = time.monotonic()
            if not self._leaving.locked():
                daemon_files.note_stage(self._lock, daemon_files.READY)
            self._loaded.set()
            while True:
                time.sleep(_CHECK_EVERY)
                if not self._is_outdated():  # Taking a store that was removed would make it anew.
                    holder.take_back()
        except BaseException as error:
            with suppress(OSError):
                daemon_files.note_stage(self._lock, daemon_files.FAILED + described(error))
            os._exit(1)

    def _serve(self, link: socket.socket) -> None:
        with link, suppress(OSError):
            request = self._arrivals.read(link)
            if not isinstance(request, dict):
                return
            is_own = self._is_own(request)
            gives_way = not is_own and request.get("op") == "hook" and self._idle() > _YIELD_AFTER
            if gives_way or self._is_outdated():
                self._leave()
            self._open[link] = time.monotonic()
            try:
                if self._leaving.locked():
                    return
                link.sendall(daemon_link.TAKEN)  # Fails if the caller has given up.
                if is_own and (reply := self._reply(request)) is not None:
                    link.settimeout(5)
                    link.sendall(json.dumps(reply).encode())
            finally:
                del self._open[link]

    def _is_own(self, request: dict[str, Any]) -> bool:
        if request.get("op") in ("hook", "brief", "tool", "look"):
            return bool(request.get("about") == self._about)
        return True  # The rest concern only the store.

    def _reply(self, request: dict[str, Any]) -> dict[str, Any] | None:
        if (op := request.get("op")) == "stop":
            self._leave()
            return {}
        if op == "status":
            return {
                "pid": os.getpid(),
                "project": self._project,
                "config_files": self._about["config_files"],
                "version": self._about["version"],
                "ready": self._loaded.is_set(),
                "holds_store": bool(self._holder and self._holder.has_store),
                "age_s": time.monotonic() - self._began,
                "idle_s": max(self._idle(), 0),
            }
        if op == "release":
            if self._holder:
                self._holder.release()
            return {}
        if time.monotonic() - self._oldest_request() > _OVERDUE:
            return None
        if op in _USES:
            os.utime(self._socket_path)
        self._loaded.wait()
        from ambient_awareness.daemon.replies import reply_to

        return reply_to(self._holder, request) if self._holder else None

    def _idle(self) -> float:
        try:
            return time.time() - os.stat(self._socket_path).st_mtime
        except OSError:
            return IDLE

    def _read_basis(self) -> list[object]:
        """What it was started on: the project's folder, the package and the config files."""
        files = [ambient_awareness.__file__, *self._about["config_files"]]
        return [_identity(self._project), *map(_version, files)]

    def _is_outdated(self) -> bool:
        if self._loaded.is_set() and self._holder and self._holder.may_have_old_plugins():
            return True
        basis = self._read_basis()
        return basis != self._basis or basis[0] is None or not self._has_socket()

    def _has_socket(self) -> bool:
        return self._socket_id is not None and _identity(self._socket_path) == self._socket_id

    def _oldest_request(self) -> float:
        return min(self._open.copy().values(), default=time.monotonic())

    def _is_stuck(self) -> bool:
        if self._ready_at is None:
            return time.monotonic() - self._began > _START_LIMIT
        return time.monotonic() - max(self._oldest_request(), self._ready_at) > _STUCK_AFTER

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
                os.unlink(self._socket_path)
            deadline = time.monotonic() + 2
            while self._open and time.monotonic() < deadline:
                time.sleep(0.005)
            # A last write to a store that was removed would make it anew.
            if self._holder and os.path.exists(os.path.join(self._store, daemon_files.LOCK_FILE)):
                self._holder.close()
        finally:
            os._exit(0)


def _identity(path: str) -> tuple[int, int] | None:
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_dev, stat.st_ino


def _version(path: str) -> tuple[int, ...] | None:
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size, stat.st_mode
