"""Linux's inotify, with a wait that costs nothing and that another thread can end."""

import ctypes
import errno
import os
import select
import struct
import sys
from pathlib import Path
from typing import Any

MODIFY, ATTRIB, CLOSE_WRITE = 0x2, 0x4, 0x8
MOVED_FROM, MOVED_TO, CREATE, DELETE = 0x40, 0x80, 0x100, 0x200
UNMOUNT, OVERFLOW, REMOVED, IS_FOLDER = 0x2000, 0x4000, 0x8000, 0x4000_0000
NAMES = MOVED_FROM | MOVED_TO | CREATE | DELETE
CHANGES = NAMES | MODIFY | ATTRIB | CLOSE_WRITE
_ONLY_FOLDER, _DONT_FOLLOW, _NOT_UNLINKED = 0x100_0000, 0x200_0000, 0x400_0000
_HEADER = struct.Struct("iIII")
_READ_BYTES = 1 << 16
_READS = 32  # The queue may fill as fast as it is read.

Notice = tuple[int, int, bytes]  # the watch, what happened, and to which name


class NoNotifications(Exception):
    """Says why the workspace must be polled."""


class Inotify:
    gap: str | None = None  # Why some changes may go unheard.
    _libc: ctypes.CDLL
    _bell: int
    _poll: Any

    def __init__(self) -> None:
        if sys.platform != "linux":
            raise NoNotifications("file notifications need Linux, macOS or Windows")
        self._libc = ctypes.CDLL(None, use_errno=True)
        if not hasattr(self._libc, "inotify_init1"):
            raise NoNotifications("this system has no inotify")
        self._descriptor: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor < 0:
            raise NoNotifications(f"inotify: {os.strerror(ctypes.get_errno())}")
        try:
            self._bell = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        except OSError as error:
            os.close(self._descriptor)
            raise NoNotifications(f"inotify: {error.strerror}") from error
        self._poll = select.poll()
        self._poll.register(self._descriptor, select.POLLIN)
        self._poll.register(self._bell, select.POLLIN)

    def add(self, folder: bytes, mask: int) -> int | None:
        """The folder's watch, the same each time. `None` if it is gone, a link or unreadable."""
        flags = mask | _ONLY_FOLDER | _DONT_FOLLOW | _NOT_UNLINKED
        watch: int = self._libc.inotify_add_watch(self._descriptor, folder, flags)
        if watch < 0 and ctypes.get_errno() in (errno.ENOSPC, errno.ENOMEM):
            raise NoNotifications("no inotify watches are left")
        return None if watch < 0 else watch

    def remove(self, watch: int) -> None:
        self._libc.inotify_rm_watch(self._descriptor, watch)

    def wait(self, timeout: float) -> None:
        """Until there is something to read. An `interrupt` ends this wait, or the next."""
        ready = self._poll.poll(timeout * 1000)
        if sys.platform == "linux" and any(each == self._bell for each, _ in ready):
            os.eventfd_read(self._bell)

    def read(self) -> list[Notice]:
        """What is queued, in order. Of the writes to one file, only the first is kept."""
        notices, written = [], set()
        for _ in range(_READS):
            try:
                data, offset = os.read(self._descriptor, _READ_BYTES), 0
            except BlockingIOError:
                break
            while offset < len(data):
                watch, mask, _, length = _HEADER.unpack_from(data, offset)
                offset += _HEADER.size + length
                name = data[offset - length : offset]
                if mask == MODIFY:
                    if (watch, name) in written:
                        continue
                    written.add((watch, name))
                notices.append((watch, mask, name.rstrip(b"\0")))
        return notices

    def interrupt(self) -> None:
        """Any thread, before `close`."""
        if sys.platform == "linux":
            os.eventfd_write(self._bell, 1)

    def close(self) -> None:
        os.close(self._descriptor)
        os.close(self._bell)


def user_limit() -> int:
    """How many watches all of this user's programs may hold together."""
    try:
        return int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
    except (OSError, ValueError):
        return 8192
