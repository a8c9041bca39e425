"""Notifications from `watchfiles`, for macOS and Windows, in the terms of inotify.

One stream covers a whole tree, and what it says of folders that are not watched is dropped.
"""

import itertools
import os
import stat
import threading
import time
from os.path import dirname, join
from typing import TYPE_CHECKING, NamedTuple

from ambient_awareness.actors.sources.watching import inotify
from ambient_awareness.actors.sources.watching.inotify import NoNotifications, Notice

if TYPE_CHECKING:
    from watchfiles._rust_notify import RustNotify

STEP_S = 0.25  # It has no wait that blocks, so it is asked this often.
_MODIFIED = 2  # The other changes are "added" and "deleted".


class _Stream(NamedTuple):
    changes: "RustNotify"
    inode: int
    is_recursive: bool


class _Lost(Exception):
    """A stream has died, or its folder is no longer the one that it began on."""


class Watchfiles:
    gap: str | None = "watchfiles can miss a change without saying so"

    def __init__(self) -> None:
        self.numbers: dict[bytes, int] = {}
        self._folders: dict[int, bytes] = {}
        self._streams: dict[bytes, _Stream] = {}
        self._counter, self._bell = itertools.count(1), threading.Event()
        self._notices: list[Notice] = []

    def add(self, folder: bytes, mask: int) -> int | None:
        folder = os.path.normpath(folder)
        if (inode := _inode(folder)) is None:
            return None
        is_recursive = mask != inotify.NAMES  # Only the folder above a tree is watched for less.
        if not self._is_covered(folder, is_recursive):
            if (changes := _open(folder, is_recursive)) is None:
                return None
            self._close(folder)
            self._streams[folder] = _Stream(changes, inode, is_recursive)
        if folder not in self.numbers:
            number = self.numbers[folder] = next(self._counter)
            self._folders[number] = folder
        return self.numbers[folder]

    def remove(self, watch: int) -> None:
        if (folder := self._folders.pop(watch, None)) is None:
            return
        del self.numbers[folder]
        if not self.numbers:
            self.close()
        elif stream := self._streams.get(folder):
            below = join(folder, b"")
            if not (stream.is_recursive and any(each.startswith(below) for each in self.numbers)):
                self._close(folder)

    def wait(self, timeout: float) -> None:
        began = time.monotonic()
        while not self._notices and time.monotonic() - began < timeout:
            if self._bell.wait(STEP_S):
                self._bell.clear()
                return
            self._collect()

    def read(self) -> list[Notice]:
        self._collect()
        notices, self._notices = self._notices, []
        return notices

    def interrupt(self) -> None:
        self._bell.set()

    def close(self) -> None:
        for folder in list(self._streams):
            self._close(folder)

    def _close(self, folder: bytes) -> None:
        if stream := self._streams.pop(folder, None):
            stream.changes.close()

    def _is_covered(self, folder: bytes, is_recursive: bool) -> bool:
        return any(
            folder == top or folder.startswith(join(top, b""))
            if stream.is_recursive
            else folder == top and not is_recursive
            for top, stream in self._streams.items()
        )

    def _collect(self) -> None:
        try:
            changed = [each for top in self._streams for each in self._drain(top).items()]
        except _Lost:
            self.close()  # An overflow has every watch added again.
            self._notices.append((-1, inotify.OVERFLOW, b""))
            return
        for path, came_or_went in changed:
            self._translate(path, came_or_went)

    def _drain(self, top: bytes) -> dict[bytes, bool]:
        """The paths in watched folders that have changed, and whether each came or went."""
        stream, below, found = self._streams[top], join(top, b""), dict[bytes, bool]()
        try:
            changes = stream.changes.watch(1, 1, 1, None)  # It returns after a millisecond or two.
        except RuntimeError:  # It dies on a name that is not UTF-8.
            raise _Lost from None
        if _inode(top) != stream.inode:
            raise _Lost
        for change, name in () if isinstance(changes, str) else changes:
            path = os.fsencode(name)
            if path in self._streams and change != _MODIFIED:
                raise _Lost
            if path != top and not path.startswith(below):  # Such as in another letter case.
                raise NoNotifications("watchfiles spells the workspace's path in another way")
            if dirname(path) in self.numbers:
                found[path] = found.get(path, False) or change != _MODIFIED
        return found

    def _translate(self, path: bytes, came_or_went: bool) -> None:
        """Changes come in no order, so what is there now says how they ended."""
        try:
            mask = inotify.CREATE if came_or_went else inotify.MODIFY
            is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
        except OSError:
            mask, is_folder = inotify.DELETE, False
        if is_folder and not came_or_went:  # Windows says so of each change inside it.
            return
        folder, name = os.path.split(path)
        own = self.numbers.get(path)
        if number := self.numbers.get(folder):
            self._notices.append(
                (number, mask | inotify.IS_FOLDER if is_folder or own else mask, name)
            )
        if own and not is_folder:
            self._notices.append((own, inotify.REMOVED, b""))
            self.remove(own)


def _open(folder: bytes, is_recursive: bool) -> "RustNotify | None":
    """`None` if the folder is gone or unreadable."""
    try:
        # Its `watch()` would log each change, to a file that may be in the workspace.
        from watchfiles._rust_notify import RustNotify
    except ImportError:
        raise NoNotifications("watchfiles is not installed") from None
    try:
        return RustNotify([folder.decode()], False, False, 0, is_recursive, True)
    except UnicodeError:
        raise NoNotifications("watchfiles cannot take a path that is not UTF-8") from None
    except (OSError, RuntimeError) as error:
        if not os.access(folder, os.R_OK):
            return None
        raise NoNotifications(f"watchfiles: {error}") from None


def _inode(folder: bytes) -> int | None:
    try:
        found = os.lstat(folder)
    except OSError:
        return None
    return found.st_ino if stat.S_ISDIR(found.st_mode) else None
