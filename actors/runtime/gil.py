"""Sharing the GIL during long work, so that the host's threads stay on time."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

# Left alone, a thread that wants the GIL waits 5 ms for it. On Linux, letting go takes about a
# quarter of this turn.
_TURN_S = 0.0002


def yielding_gil(items: Iterable[T], turn: float = _TURN_S) -> Iterator[T]:
    """`items`, letting go of the GIL between them after each `turn` seconds."""
    until = time.perf_counter() + turn
    for item in items:
        yield item
        if (now := time.perf_counter()) > until:
            time.sleep(0)
            # A busy host is slow to give the GIL back. Longer turns then keep the work moving.
            resumed = time.perf_counter()
            until = resumed + max(turn, min((resumed - now) / 4, 0.002))
