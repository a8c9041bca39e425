"""What one listener has yet to look at."""

import threading
from collections.abc import Callable

MAX_HINTS = 4096


class Hints:
    """Any thread. `note` is `None`, or why notifications cannot be relied on."""

    def __init__(self, wake: Callable[[], None], leave: Callable[["Hints"], None]) -> None:
        self.note: str | None = None
        self._wake, self._leave = wake, leave
        self._lock = threading.Lock()
        self._paths: set[bytes] | None = set()
        self._blind = False

    def take(self) -> set[bytes] | None:
        """The real paths touched since the last take; `None` means look at everything.

        A folder stands for all that is, or was, under it.
        """
        with self._lock:
            paths, self._paths = self._paths, set()
        return None if self._blind else paths

    def close(self) -> None:
        self._leave(self)

    def explain(self, note: str | None, blind: bool) -> None:
        """For the watcher. `blind`: no notifications come at all."""
        self.note, self._blind = note, blind

    def add(self, paths: set[bytes] | None) -> None:
        """For the watcher."""
        with self._lock:
            if paths is not None and self._paths is not None:
                self._paths |= paths
            if paths is None or len(self._paths or ()) > MAX_HINTS:
                self._paths = None
        self._wake()
