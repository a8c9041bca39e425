"""What a client has lost, or may have: counted, logged, and told once by a flush."""

import threading
from contextvars import ContextVar
from typing import NamedTuple

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.events.log import log


class Unstored(NamedTuple):
    """An answer that came before its write."""

    holder: str  # The server's run, or one replica among several.


class Losses:
    """Any thread."""

    def __init__(self, faults: Faults) -> None:
        self._faults, self._lock = faults, threading.RLock()
        self.dropped = 0  # Events that did not reach the server, or this client's subscribers.
        self._mishaps = 0
        # How many there had been at the last flush, and at each caller's first emit since its
        # own, so that one thread's flush cannot take the news of a loss from another.
        self._at_flush = 0
        self._at_emit: ContextVar[list[int]] = ContextVar("ambient_mishaps")
        self.unstored: Unstored | None = None

    def drop(self, count: int, why: str | None) -> None:
        self.count(count)
        self._faults.report("events", f"some are dropped: {why}")

    def count(self, dropped: int) -> None:
        with self._lock:
            self.dropped, self._mishaps = self.dropped + dropped, self._mishaps + 1

    def note_batch(self, dropped: int, why: str | None) -> None:
        """What the server has said of the events that it was sent."""
        if dropped:
            self.drop(dropped, why)
        elif why:
            self.count(0)
            self._faults.report("events", f"some may not be stored: {why}")
        else:
            self._faults.recover("events")

    def note_holder(self, holder: str, *, is_unstored: bool) -> None:
        """A turn's message and commit do not wait for the store, so a server may end with them."""
        with self._lock:
            if self.unstored and self.unstored.holder != holder:
                log.warning("the server restarted or is another, and may not have the last turns")
                self.unstored = None
                self.count(0)
            if is_unstored:
                self.unstored = Unstored(holder)

    def note_emit(self) -> None:
        if not self._at_emit.get(None):
            self._at_emit.set([self._mishaps])

    def note_flush(self, holder: str, stored: Unstored | None) -> bool:
        """Whether nothing has been lost. `stored` is what `unstored` was when the flush began."""
        with self._lock:
            self.note_holder(holder, is_unstored=False)
            if self.unstored is stored:
                self.unstored = None
            own = self._at_emit.get([])
            before, self._at_flush = min([self._at_flush, *own]), self._mishaps
            own.clear()  # In place, since `aflush` runs in a copy of its caller's context.
            return before == self._mishaps
