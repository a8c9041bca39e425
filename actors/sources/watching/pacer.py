"""Spaces a source's periodic full passes by what they cost."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Shares of one core.
WATCHING_SHARE = 0.0005
POLLING_SHARE = 0.01
SHORTEST_WHILE_WATCHING_S = 600.0
LONGEST_WHILE_WATCHING_S = 3600.0
# CPU seconds that polling may run ahead of its share, so that a cold first pass delays nothing.
ALLOWANCE_S = 0.25


class Pacer:
    """Belongs to one source's thread."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._ended: float | None = None
        self._cost = 0.0
        self._repaid_at = now()

    def due(self, watching: bool = True) -> bool:
        """Whether to make a full pass now. `watching`: whether notifications work."""
        if self._ended is None:
            return True
        if not watching:
            return (self._repaid_at - self._now()) * POLLING_SHARE <= ALLOWANCE_S
        gap = max(self._cost / WATCHING_SHARE, SHORTEST_WHILE_WATCHING_S)
        return self._now() - self._ended >= min(gap, LONGEST_WHILE_WATCHING_S)

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Wrap every full pass in this, forced ones too."""
        began, own, children = time.monotonic(), time.thread_time(), _children_cpu()
        try:
            yield
        finally:
            # The host's children count too, and one may end now after hours of work.
            possible = (time.monotonic() - began) * (os.cpu_count() or 1)
            self.charge(time.thread_time() - own + min(_children_cpu() - children, possible))

    def charge(self, cost: float) -> None:
        """A full pass that took `cost` seconds of CPU has just ended."""
        self._cost, self._ended = cost, self._now()
        # A run of forced passes must not put polling off for long after it.
        owed_until = min(self._repaid_at, self._ended + ALLOWANCE_S / POLLING_SHARE)
        self._repaid_at = max(owed_until, self._ended) + cost / POLLING_SHARE


def _children_cpu() -> float:
    if sys.platform == "win32":
        return time.monotonic()  # Windows does not say, so all the waiting counts.
    times = os.times()
    return times.children_user + times.children_system
