"""The daemon's two files in a store: its socket, and the lock that makes it the only one.

The lock file holds a note: the daemon's process id, and how far it has come. On Windows the socket
is a port, and its file is an empty one that has only a time.
"""

from __future__ import annotations

import _socket
import os
import sys
import time

from ambient_awareness.link.folders import make_store
from ambient_awareness.link.locks import try_lock

if sys.platform == "win32":
    from ambient_awareness.link import windows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

if sys.platform == "win32":
    FAMILY = _socket.AF_INET
else:
    FAMILY = _socket.AF_UNIX
MODULE = "ambient_awareness.service.daemon"
SOCKET_FILE = "daemon.sock"
LOCK_FILE = "daemon.lock"
READY, LEAVING, FAILED = "ready", "leaving", "failed: "  # There is no stage while it starts.
YIELD_AFTER = 30  # Idle seconds after which it makes room for another.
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
    listener = _socket.socket(FAMILY)
    try:
        if sys.platform == "win32":
            open(path, "xb").close()
            windows.listen(store, listener)
        else:
            at_socket(store, listener.bind)
            os.chmod(path, 0o600)
            listener.listen(1024)
    except OSError:
        listener.close()
        raise
    return listener


def connect(store: str, link: _socket.socket) -> bytes:
    """Returns what the other end must say first to prove itself, where the system cannot tell."""
    if sys.platform == "win32":
        if not is_locked(store):
            raise ConnectionRefusedError
        return windows.connect(store, link)
    if os.lstat(os.path.join(store, SOCKET_FILE)).st_uid != os.geteuid():
        raise PermissionError(f"{SOCKET_FILE} is another user's")
    link.settimeout(0)
    at_socket(store, link.connect)
    return b""


def remove_socket(store: str) -> None:
    os.unlink(os.path.join(store, SOCKET_FILE))
    if sys.platform == "win32":
        os.unlink(windows.key_file(store))


def take_lock(store: str) -> int | None:
    """A descriptor that holds the lock until its last copy is closed, or `None` if it is held."""
    make_store(store)
    if sys.platform == "win32":
        return windows.take_lock(os.path.join(store, LOCK_FILE))
    lock, is_mine = _open_lock(store, os.O_RDWR | os.O_CREAT), False
    try:
        is_mine = try_lock(lock)
    finally:
        if not is_mine:
            os.close(lock)
    return lock if is_mine else None


def is_locked(store: str) -> bool:
    if sys.platform == "win32":
        return windows.is_locked(os.path.join(store, LOCK_FILE))
    try:
        with open(_open_lock(store, os.O_RDONLY), "rb") as file:
            return not try_lock(file.fileno(), shared=True)
    except OSError:
        return False


def _open_lock(store: str, flags: int) -> int:
    path = os.path.join(store, LOCK_FILE)
    if sys.platform == "win32":
        return os.open(path, flags)
    lock = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    if os.fstat(lock).st_uid != os.geteuid():
        os.close(lock)
        raise PermissionError(f"{LOCK_FILE} is another user's")
    return lock


def _write_at(lock: int, data: bytes, position: int) -> None:
    if sys.platform == "win32":
        os.lseek(lock, position, os.SEEK_SET)
        os.write(lock, data)
    else:
        os.pwrite(lock, data, position)


def note_pid(lock: int, pid: int) -> None:
    _write_at(lock, f"{pid:<{_PID_WIDTH}}".encode(), 0)


def note_stage(lock: int, stage: str) -> None:
    _write_at(lock, stage[:500].encode(errors="replace") + b"\n", _PID_WIDTH)


def note_failure(lock: int, cause: str) -> None:
    try:  # noqa: SIM105  (contextlib is slow to import)
        note_stage(lock, FAILED + cause)
    except OSError:
        pass


def read_note(store: str) -> tuple[int | None, str]:
    """The process id and the stage of the latest daemon, which may be gone."""
    try:
        with open(_open_lock(store, os.O_RDONLY), "rb") as file:
            note = file.read(4096)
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


def idle_for(store: str) -> float:
    """Seconds since its last use, which the socket's modification time records."""
    try:
        return time.time() - os.stat(os.path.join(store, SOCKET_FILE)).st_mtime
    except OSError:
        return 0.0  # It is leaving.


def is_busy(store: str) -> bool:
    """Whether the daemon is at work, or waits for a core or the disk. A hung one does neither."""
    import psutil

    try:
        process = psutil.Process(read_note(store)[0] or -1)
        before = sum(process.cpu_times())
        time.sleep(0.2)
        is_waiting = process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        return is_waiting or sum(process.cpu_times()) > before
    except (psutil.Error, ValueError):
        return False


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
    import psutil

    try:
        process = psutil.Process(pid or -1)
        words = process.cmdline()  # The id may be from another container.
        module, its_store = words[words.index("-m") + 1 :][:2]
        if not (module.startswith("ambient_awareness.") and os.path.samefile(its_store, store)):
            return False
        process.kill()
    except (psutil.Error, OSError, ValueError):
        return wait_ended(store, pid, 0.1)  # Another hook may have been first.
    return wait_ended(store, pid, 1)
