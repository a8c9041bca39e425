"""Waking a source a little later, by the real time."""

import threading
import time
from collections.abc import Callable


class Waker:
    """Any thread. One timer stands, for the earliest moment that was asked for."""

    def __init__(self, source: str) -> None:
        self.wake: Callable[[], None] = lambda: None  # Each poll sets it from its context.
        self.is_stopped = False
        self._name, self._lock, self._due = f"ambient {source}", threading.Lock(), 0.0
        self._timer: threading.Timer | None = None

    def wake_in(self, seconds: float) -> None:
        with self._lock:
            now = time.monotonic()
            if self.is_stopped or now < self._due <= now + seconds:
                return
            if self._timer and now < self._due:
                self._timer.cancel()
            self._timer, self._due = threading.Timer(seconds, self.wake), now + seconds
            self._timer.name, self._timer.daemon = self._name, True
            self._timer.start()

    def stop(self) -> None:
        with self._lock:
            self.is_stopped = True
            if self._timer:
                self._timer.cancel()
