"""The daemon's two files in a store: its socket, and the lock that makes it the only one.

The lock file holds a note: the daemon's process id, and how far it has come.
"""

from __future__ import annotations

import _socket
import os
import sys
import time

from ambient_awareness.discovery import make_store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

IS_POSSIBLE = os.name == "posix" and hasattr(_socket, "AF_UNIX")
MODULE = "ambient_awareness.daemon"
SOCKET_FILE = "daemon.sock"
LOCK_FILE = "daemon.lock"
READY, LEAVING, FAILED = "ready", "leaving", "failed: "  # There is no stage while it starts.
_PID_WIDTH = 12  # The hook writes the id and the daemon its stage, in either order.
_LONGEST_ADDRESS = 100
_DESCRIPTORS = "/proc/self/fd"


def at_socket(store: str, use: Callable[[str], object]) -> None:
    """Bind or connect. An address may be no longer than about 100 bytes, and a path may."""
    path = os.path.join(store, SOCKET_FILE)
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        use(path)
    elif os.path.isdir(_DESCRIPTORS):
        folder = os.open(store, os.O_RDONLY | os.O_DIRECTORY)
        try:
            use(f"{_DESCRIPTORS}/{folder}/{SOCKET_FILE}")
        finally:
            os.close(folder)
    else:
        import tempfile

        with tempfile.TemporaryDirectory(dir="/tmp") as private:
            os.symlink(os.path.abspath(store), f"{private}/store")
            use(f"{private}/store/{SOCKET_FILE}")


def listen(store: str) -> _socket.socket:
    """For the holder of the lock. Nobody can connect before the socket is the owner's alone."""
    path = os.path.join(store, SOCKET_FILE)
    if os.path.lexists(path):
        os.unlink(path)
    listener = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        at_socket(store, listener.bind)
        os.chmod(path, 0o600)
        listener.listen(1024)
    except OSError:
        listener.close()
        raise
    return listener


def take_lock(store: str) -> int | None:
    """A descriptor that holds the lock until its last copy is closed, or `None` if it is held."""
    import fcntl

    make_store(store)
    lock = _open_lock(store, os.O_RDWR | os.O_CREAT)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(lock)
        if isinstance(error, BlockingIOError):
            return None
        raise
    return lock


def is_locked(store: str) -> bool:
    if not IS_POSSIBLE:
        return False
    import fcntl

    try:
        lock = _open_lock(store, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        finally:
            os.close(lock)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _open_lock(store: str, flags: int) -> int:
    lock = os.open(os.path.join(store, LOCK_FILE), flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    if os.fstat(lock).st_uid != os.geteuid():
        os.close(lock)
        raise PermissionError(f"{LOCK_FILE} is another user's")
    return lock


def note_pid(lock: int, pid: int) -> None:
    os.pwrite(lock, f"{pid:<{_PID_WIDTH}}".encode(), 0)


def note_stage(lock: int, stage: str) -> None:
    os.pwrite(lock, stage[:500].encode(errors="replace") + b"\n", _PID_WIDTH)


def read_note(store: str) -> tuple[int | None, str]:
    """The process id and the stage of the latest daemon, which may be gone."""
    if not IS_POSSIBLE:
        return None, ""
    try:
        lock = _open_lock(store, os.O_RDONLY)
        try:
            note = os.read(lock, 4096)
        finally:
            os.close(lock)
    except OSError:
        return None, ""
    pid, stage = note[:_PID_WIDTH].strip(), note[_PID_WIDTH:].partition(b"\n")[0]
    return int(pid) if pid.isdigit() else None, stage.decode(errors="replace")


def start_failure(store: str) -> str | None:
    """Why the latest daemon, which is gone, never became ready."""
    pid, stage = read_note(store)
    if stage.startswith(FAILED):
        return stage.removeprefix(FAILED)
    return "it ended before it was ready" if pid and not stage else None


def wait_ended(store: str, pid: int | None, timeout: float) -> bool:
    """Whether that daemon has let go of the lock. Another may have it by now."""
    deadline = time.monotonic() + timeout
    while is_locked(store) and read_note(store)[0] == pid:
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.005)
    return True


def kill(store: str, pid: int | None) -> bool:
    """End that daemon, and never a process that has its id. Returns whether it is gone."""
    if wait_ended(store, pid, 0):
        return True
    if not pid:
        return False
    try:
        if sys.platform == "linux":  # The id may be from another container.
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                words = os.fsdecode(file.read()).split("\0")
            if not os.path.samefile(words[words.index(MODULE) + 1], store):
                return False
        elif os.getsid(pid) != pid:
            return False
        os.kill(pid, 9)
    except (OSError, ValueError):
        return wait_ended(store, pid, 0.1)  # Another hook may have been first.
    return wait_ended(store, pid, 1)
