"""Asking a project's daemon, and starting one. Hooks import this, so it imports next to nothing.

A connection carries one JSON request. The daemon sends one byte at once to say that it has taken
the request, then its JSON reply, or nothing if it declines. A request that got no such byte was
not acted on, and may be sent again.
"""

from __future__ import annotations

import _socket
import json
import os
import time
import zlib

from ambient_awareness import __version__, daemon_files
from ambient_awareness.daemon_files import READY, SOCKET_FILE
from ambient_awareness.discovery import program_environ

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TAKEN = b"+"
MAX_BYTES = 16 << 20
_SILENCE = 1.5  # Seconds without `TAKEN` after which a daemon is hung. One that is starting gets 3.
_RETRY_AFTER = 60  # Seconds for which none is started after one could not.
_GIT_VARIABLES = (
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_PARAMETERS"),
    "GIT_ATTR_NOSYSTEM",
)
# Editors and sandboxes give these to some of their processes, which should still share a daemon.
_IDLE_SETTINGS = ("credential.", "http.", "user.", "gpg.", "commit.", "core.pager", "core.editor")


class _Absent(Exception):
    """None is listening, or it left without taking the request."""


class _Hung(Exception):
    def __init__(self, pid: int | None) -> None:
        self.pid = pid


def about(project: str, config: str | None) -> dict[str, Any]:
    """What a request must carry to be answered about a project. Any other daemon declines it."""
    from ambient_awareness.config_files import config_paths

    project = os.path.realpath(project)
    files = [os.path.abspath(each) for each in config_paths(project, config)]
    basis = {"project": project, "config_files": files, "version": __version__}
    return {"about": basis | {"git": _git_variables()}, "environ": program_environ()}


def _git_variables() -> int:
    """A checksum of those that bear on what git shows. A value may be a secret, so none is sent."""
    found = []
    for name, value in os.environ.items():
        if name.startswith("GIT_CONFIG_KEY_"):
            if not value.lower().startswith(_IDLE_SETTINGS):
                found.append((value, os.environ.get(name.replace("KEY", "VALUE"), "")))
        elif name in _GIT_VARIABLES:
            found.append((name, value))
    return zlib.crc32(ascii(sorted(found)).encode())


def ask(store: str, request: dict[str, Any], timeout: float) -> dict[str, Any] | None:
    """The daemon's reply, or `None` when none answers. It never starts or kills one."""
    try:
        return _exchange(store, request, time.monotonic() + timeout)
    except (_Absent, _Hung, OSError):
        return None


def ask_or_start(
    store: str, project: str, config: str | None, request: dict[str, Any], timeout: float
) -> dict[str, Any] | None:
    """The same for a hook: it ends a daemon that is hung, and starts one where that is allowed."""
    deadline = time.monotonic() + timeout
    request = request | about(project, config)
    absent_since, has_started = None, False
    try:
        while (now := time.monotonic()) < deadline:
            try:
                return _exchange(store, request, deadline)
            except _Hung as hung:
                if not daemon_files.kill(store, hung.pid):
                    return None
            except _Absent:
                if has_started or not _may_start(project, config):
                    return None
                if (lock := daemon_files.take_lock(store)) is not None:
                    has_started = True
                    _start(store, project, config, lock)
                    continue
                # Another hook is starting one, or one is leaving. If it is neither, the daemon
                # is out of reach, as on another machine that shares this home folder.
                absent_since = absent_since or now
                if now - absent_since > (0.5 if daemon_files.read_note(store)[1] == READY else 3):
                    return None
                time.sleep(0.02)
    except OSError:
        pass
    return None


def ask_or_kill(store: str, request: dict[str, Any], timeout: float) -> dict[str, Any] | None:
    """For what the daemon must do: if it does not, it is ended."""
    pid = daemon_files.read_note(store)[0]
    reply = ask(store, request, timeout)
    if reply is None and not daemon_files.wait_ended(store, pid, 0):
        is_leaving = daemon_files.read_note(store)[1] == daemon_files.LEAVING
        if not (is_leaving and daemon_files.wait_ended(store, pid, timeout)):
            daemon_files.kill(store, pid)
    return reply


def _exchange(store: str, request: dict[str, Any], deadline: float) -> dict[str, Any] | None:
    if not daemon_files.IS_POSSIBLE:
        return None
    link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        _hand_in(link, store, request, deadline)
        reply = receive(link, deadline)
        return reply if isinstance(reply, dict) else None
    finally:
        link.close()


def _hand_in(link: _socket.socket, store: str, request: dict[str, Any], deadline: float) -> None:
    link.settimeout(0)
    try:
        if os.lstat(os.path.join(store, SOCKET_FILE)).st_uid != os.geteuid():
            raise PermissionError("the socket is another user's")
        daemon_files.at_socket(store, link.connect)
    except (FileNotFoundError, ConnectionError):
        raise _Absent from None
    except BlockingIOError:  # Its queue of connections is full.
        raise _Hung(daemon_files.read_note(store)[0]) from None
    pid, stage = daemon_files.read_note(store)
    hung_at = time.monotonic() + (_SILENCE if stage == READY else 2 * _SILENCE)
    try:
        link.settimeout(_left(min(hung_at, deadline)))
        link.sendall(json.dumps(request).encode())
        link.shutdown(_socket.SHUT_WR)
        link.settimeout(_left(min(hung_at, deadline)))
        if link.recv(1) != TAKEN:
            raise _Absent
    except ConnectionError:
        raise _Absent from None
    except TimeoutError:
        if hung_at < deadline:
            raise _Hung(pid) from None
        raise


def receive(link: _socket.socket, deadline: float) -> object:
    """The JSON that the other end sends before it closes, or `None` if that is not JSON."""
    data = bytearray()
    while len(data) <= MAX_BYTES:
        link.settimeout(_left(deadline))
        if not (piece := link.recv(1 << 16)):
            try:
                return json.loads(data)
            except (ValueError, RecursionError):
                break
        data += piece
    return None


def _left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0.001)


def _may_start(project: str, config: str | None) -> bool:
    from ambient_awareness.config_files import settings

    if os.environ.get("AMBIENT_DAEMON") == "0" or not os.path.isdir(project):
        return False
    return settings(project, config).get("daemon") is not False


def _start(store: str, project: str, config: str | None, lock: int) -> None:
    """The socket listens before the daemon runs, so that other hooks have only to wait on it."""
    try:
        age = time.time() - os.fstat(lock).st_mtime
        if daemon_files.start_failure(store) and 0 <= age < _RETRY_AFTER:
            return
        os.ftruncate(lock, 0)
        listener = daemon_files.listen(store)
        try:
            daemon_files.note_pid(lock, _spawn(store, project, config, lock, listener.fileno()))
        finally:
            listener.close()
    except OSError as error:
        daemon_files.note_stage(lock, f"{daemon_files.FAILED}{error}")
    finally:
        os.close(lock)


def _spawn(store: str, project: str, config: str | None, lock: int, listener: int) -> int:
    import subprocess
    import sys

    def absolute(path: str) -> str:
        return os.path.abspath(os.path.expanduser(path))

    environ = dict(os.environ)
    if given := environ.get("AMBIENT_CONFIG"):
        environ["AMBIENT_CONFIG"] = absolute(given)
    words = [absolute(store), os.path.realpath(project), absolute(config) if config else ""]
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", daemon_files.MODULE, *words, str(lock), str(listener)],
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
