"""The daemon's socket, lock and start on Windows, where Python has no Unix sockets.

It listens on a loopback port, which any user can connect to, or take once it is free. So each
daemon has two secrets. A caller sends the first, and nothing more until it is sent the second.
"""

from __future__ import annotations

import _socket
import os
import sys

from ambient_awareness.link.folders import make_private, store_of

assert sys.platform == "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen

_HOST = "127.0.0.1"
_SECRET_BYTES = 32
_CONNECT_WAIT = 0.3  # Windows tries a closed port for two seconds.
_RESET_AT_CLOSE = bytes([1, 0, 0, 0])  # A `linger` that is on, for no time.


def key_file(store: str) -> str:
    """It is in the user's own state folder, since a store may be where others can read."""
    return store_of(os.path.normcase(os.path.realpath(store))) + ".key"


def read_key(store: str) -> tuple[bytes, bytes, int]:
    """The caller's secret, the daemon's, and the port."""
    with open(key_file(store), "rb") as file:
        callers, daemons, port = file.read(_SECRET_BYTES), file.read(_SECRET_BYTES), file.read()
    if not port.isdigit():
        raise OSError("the daemon's key is not whole")
    return callers, daemons, int(port)


def listen(store: str, listener: _socket.socket) -> None:
    listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_EXCLUSIVEADDRUSE, 1)
    listener.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
    listener.bind((_HOST, 0))
    listener.listen(1024)
    make_private(os.path.dirname(path := key_file(store)))
    with open(path, "wb") as file:
        file.write(os.urandom(2 * _SECRET_BYTES) + b"%d" % listener.getsockname()[1])


def connect(store: str, link: _socket.socket) -> bytes:
    """Returns the secret with which the daemon must answer."""
    callers, daemons, port = read_key(store)
    link.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
    # After a plain close, the daemon could still take a request that its caller has given up.
    link.setsockopt(_socket.SOL_SOCKET, _socket.SO_LINGER, _RESET_AT_CLOSE)
    link.settimeout(_CONNECT_WAIT)
    if link.connect_ex((_HOST, port)):
        raise ConnectionRefusedError
    link.sendall(callers)
    return daemons


def take_lock(path: str) -> int | None:
    """The lock is to have the file open, and let nobody else write. A child can inherit that."""
    import ctypes
    import msvcrt

    read_and_write, share_read, open_always, sharing_violation = 0xC0000000, 1, 4, 32
    create = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    create.restype = ctypes.c_ssize_t
    handle = create(path, ctypes.c_uint(read_and_write), share_read, None, open_always, 0, None)
    if handle != -1:
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
    if (error := ctypes.get_last_error()) != sharing_violation:
        raise ctypes.WinError(error)
    return None


def is_locked(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_WRONLY))
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def spawn(command: list[str], environ: dict[str, str], lock: int, listener: int) -> Popen[bytes]:
    """It inherits only these two handles, whose numbers end its command."""
    import msvcrt
    import subprocess

    handles = [msvcrt.get_osfhandle(lock), listener]
    for each in handles:
        os.set_handle_inheritable(each, True)

    def start(flags: int) -> Popen[bytes]:
        return subprocess.Popen(
            [*command, *map(str, handles)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
            cwd=os.environ["SYSTEMROOT"],
            env=environ,
            # A hidden console of its own. With none, each git that it runs would open a window.
            creationflags=flags | subprocess.CREATE_NO_WINDOW,
        )

    try:
        return start(subprocess.CREATE_BREAKAWAY_FROM_JOB)
    except PermissionError:  # The agent's job lets no process leave it.
        return start(0)


def inherit(lock: int, listener: int) -> tuple[int, int]:
    """In the daemon: a descriptor and a socket for the two handles."""
    import _winapi
    import msvcrt

    known = _socket.dup(listener)  # This is how Winsock is told of another process's socket.
    _winapi.CloseHandle(listener)
    return msvcrt.open_osfhandle(lock, 0), known
