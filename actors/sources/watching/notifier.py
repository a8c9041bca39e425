"""What a back end of notifications does, and which one this system has."""

import sys
from typing import Protocol

from ambient_awareness.actors.sources.watching.inotify import Inotify, Notice

# Where one watch covers a whole tree. Elsewhere `watchfiles` enters every folder, ignored or not,
# while it holds the GIL, and on the BSDs it takes a descriptor for each file.
WATCHFILES_PLATFORMS = ("darwin", "win32")


class Notifier(Protocol):
    """`Inotify` says what each method does. Both back ends use its masks."""

    gap: str | None  # Why some changes may go unheard.

    def add(self, folder: bytes, mask: int) -> int | None: ...
    def remove(self, watch: int) -> None: ...
    def wait(self, timeout: float) -> None: ...
    def read(self) -> list[Notice]: ...
    def interrupt(self) -> None: ...
    def close(self) -> None: ...


def open_notifier() -> Notifier:
    """Raises `NoNotifications` when there is none."""
    if sys.platform in WATCHFILES_PLATFORMS:
        from ambient_awareness.actors.sources.watching.watchfiles import Watchfiles

        return Watchfiles()
    return Inotify()
