"""Asking a project's daemon, and starting one.

A connection carries one JSON request. The daemon sends one byte at once to say that it has taken
the request, and then its JSON reply. A request that got no such byte was not acted on.

A request is an `operation` of the table with its `arguments`, or an `op` for the process itself.
The reply to an operation has its `result`, or says that it was `refused` or `declined`.
"""

from __future__ import annotations

import _socket
import os
import sys
import time

from ambient_awareness.link import daemon_files, light_json
from ambient_awareness.link.daemon_files import READY
from ambient_awareness.link.environ import git_checksum, program_environ
from ambient_awareness.link.failures import PROBE_WAIT, Absent, Unconfirmed
from ambient_awareness.link.folders import absolute, config_layers
from ambient_awareness.link.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TAKEN = b"+"
MAX_BYTES = 16 << 20
_SILENCE = 1.5  # Seconds without `TAKEN` after which a daemon that does no work is hung.
_START_WAIT = 2.5  # More seconds for one that is starting. A pass would have as much to read.
_RETRY_AFTER = 60  # Seconds for which none is started after one could not.


class _Hung(Absent):
    """It listens, and takes nothing."""


class _Declined(Absent):
    """It is not for this caller, or cannot do this now."""


class Daemon:
    """That of `store`. With `paths`, only if it watches just those, under the same config.

    A hook `is_keeper`: it ends one that is hung, or idle and of no use to it, and starts one if
    it `may_start`.
    """

    def __init__(
        self,
        store: str,
        paths: tuple[str, ...] = (),
        config: str | None = None,
        *,
        wait: float = 5,
        is_keeper: bool = False,
        may_start: bool = False,
    ) -> None:
        self._store, self._config, self._wait = store, config, wait
        self._paths = [os.path.realpath(os.path.expanduser(each)) for each in paths]
        self._is_keeper, self._may_start = is_keeper, may_start

    def about(self) -> dict[str, Any]:
        """What a daemon must have in common with this caller, or else it declines."""
        if not self._paths:
            return {"version": __version__}
        files = [*config_layers(self._paths[0], self._config).values()]
        basis = {"paths": self._paths, "config_files": files, "git": git_checksum()}
        return {"version": __version__} | basis

    def ask(self, name: str, arguments: dict[str, Any], *, is_probe: bool = False) -> Any:
        if self._paths:
            arguments = {"environ": program_environ()} | arguments
        request = {"operation": name, "arguments": arguments, "about": self.about()}
        deadline = time.monotonic() + (PROBE_WAIT if is_probe else self._wait)
        exchange = self._exchange_or_start if self._is_keeper else self._exchange
        reply = exchange(request, deadline)
        if "refused" in reply:
            raise ValueError(reply["refused"])
        return reply["result"]

    def command(self, op: str) -> dict[str, Any] | None:
        """`status`, `release` or `stop`. `None` when none answers."""
        try:
            return self._exchange({"op": op}, time.monotonic() + self._wait)
        except (Absent, Unconfirmed):
            return None

    def insist(self, op: str) -> None:
        """A command that the daemon must obey: if it does not, it is ended."""
        store, pid = self._store, daemon_files.read_note(self._store)[0]
        if self.command(op) is None and not daemon_files.wait_ended(store, pid, 0):
            is_leaving = daemon_files.read_note(store)[1] == daemon_files.LEAVING
            if not (is_leaving and daemon_files.wait_ended(store, pid, self._wait)):
                daemon_files.kill(store, pid)

    def _exchange_or_start(self, request: dict[str, Any], deadline: float) -> dict[str, Any]:
        absent_since, has_started = None, False
        while (now := time.monotonic()) < deadline:
            pid, stage = daemon_files.read_note(self._store)
            try:
                return self._exchange(request, deadline + (0 if stage == READY else _START_WAIT))
            except (_Declined, Unconfirmed):  # One of another version may just say nothing.
                if daemon_files.idle_for(self._store) <= daemon_files.YIELD_AFTER:
                    raise
                self.insist("stop")
            except _Hung:
                if not daemon_files.kill(self._store, pid):
                    raise
            except Absent:
                if has_started or not (self._may_start and os.path.isdir(self._paths[0])):
                    raise
                if has_started := self._start():
                    continue
                # Another hook is starting one, or one is leaving. If it is neither, the daemon
                # is out of reach, as on another machine that shares this home folder.
                absent_since = absent_since or now
                if now - absent_since > (0.5 if stage == READY else 3):
                    raise
                time.sleep(0.02)
        raise Absent

    def _exchange(self, request: dict[str, Any], deadline: float) -> dict[str, Any]:
        link = _socket.socket(daemon_files.FAMILY)
        try:
            self._hand_in(link, request, deadline)
            try:
                reply = receive(link, deadline)
            except OSError:
                reply = None
        finally:
            link.close()
        if not isinstance(reply, dict):
            raise Unconfirmed("the daemon did not confirm, and may have the events")
        if "declined" in reply:
            raise _Declined
        return reply

    def _hand_in(self, link: _socket.socket, request: dict[str, Any], deadline: float) -> None:
        try:
            if proof := daemon_files.connect(self._store, link):
                self._expect(link, proof, deadline)
            link.settimeout(min(_SILENCE, _left(deadline)))
            link.sendall(light_json.dumps(request).encode())
            link.shutdown(_socket.SHUT_WR)
            self._expect(link, TAKEN, deadline)
        except (BlockingIOError, TimeoutError):  # The first, if its queue of connections is full.
            is_late = time.monotonic() >= deadline
            raise (Absent if is_late or daemon_files.is_busy(self._store) else _Hung) from None
        except OSError:
            raise Absent from None

    def _expect(self, link: _socket.socket, expected: bytes, deadline: float) -> None:
        """Reading a large store or project may keep the daemon from it for some seconds."""
        while True:
            link.settimeout(min(_SILENCE, _left(deadline)))
            try:
                if link.recv(len(expected)) != expected:
                    raise Absent
                return
            except TimeoutError:
                if time.monotonic() >= deadline or not daemon_files.is_busy(self._store):
                    raise

    def _start(self) -> bool:
        """Whether that was this caller's to try. Raises `Absent` where there can be no daemon.

        The socket listens before the daemon runs, so that other hooks have only to wait on it.
        """
        try:
            if (lock := daemon_files.take_lock(self._store)) is None:
                return False
        except OSError:
            raise Absent from None
        try:
            age = time.time() - os.fstat(lock).st_mtime
            if not (daemon_files.start_failure(self._store) and 0 <= age < _RETRY_AFTER):
                os.ftruncate(lock, 0)
                listener = daemon_files.listen(self._store)
                try:
                    daemon_files.note_pid(lock, self._spawn(lock, listener.fileno()))
                finally:
                    listener.close()
        except OSError as error:
            daemon_files.note_failure(lock, str(error))
        finally:
            os.close(lock)
        return True

    def _spawn(self, lock: int, listener: int) -> int:
        import subprocess

        environ = dict(os.environ)
        if given := environ.get("AMBIENT_CONFIG"):
            environ["AMBIENT_CONFIG"] = absolute(given)
        config = absolute(self._config) if self._config else ""
        words = [absolute(self._store), self._paths[0], config]
        command = [sys.executable, "-P", "-m", daemon_files.MODULE, *words]
        if sys.platform == "win32":
            from ambient_awareness.link import windows

            process = windows.spawn(command, environ, lock, listener)
        else:
            process = subprocess.Popen(
                [*command, str(lock), str(listener)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=(lock, listener),
                cwd="/",
                env=environ,
                start_new_session=True,
            )
        process.returncode = 0  # It outlives this process, which must not warn of that.
        return process.pid


def receive(link: _socket.socket, deadline: float) -> object:
    """The JSON that the other end sends before it closes, or `None` if that is not JSON."""
    data = bytearray()
    while len(data) <= MAX_BYTES:
        link.settimeout(_left(deadline))
        if not (piece := link.recv(1 << 16)):
            try:
                return light_json.loads(data)
            except (ValueError, RecursionError):
                break
        data += piece
    return None


def _left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0.001)
