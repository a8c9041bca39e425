"""Sharing the GIL during long work, so that the host's threads stay on time."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

# Left alone, a thread that wants the GIL waits 5 ms for it.
_TURN_S = 0.00005


def yielding_gil(items: Iterable[T]) -> Iterator[T]:
    """`items`, letting go of the GIL between them now and then."""
    until = time.perf_counter() + _TURN_S
    for item in items:
        yield item
        if (now := time.perf_counter()) > until:
            time.sleep(0)
            # A busy host is slow to give the GIL back. Longer turns then keep the work moving.
            resumed = time.perf_counter()
            until = resumed + max(_TURN_S, min((resumed - now) / 4, 0.002))
