"""One user's problem, beside the problems of many others."""

import itertools
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from ambient_awareness import Awareness, events
from benchmarks.measuring import Row

_SIZES = (10_000, 100)
_PROBLEMS = 100
_WHAT = "CPU of a private problem, raised, cleared and stored, beside 10,000 users' problems"


def run(scratch: Path) -> Iterator[Row]:
    for has_callbacks in (False, True):
        many, few = _costs(scratch / str(has_callbacks), has_callbacks)
        what = "the same, with a remedy and an investigator" if has_callbacks else _WHAT
        yield Row(what, many, "100", few, 1.5)


def _costs(scratch: Path, has_callbacks: bool) -> Iterator[float]:
    """Both loops are in one process, so that rounds can alternate. No tick falls in a round."""
    with ExitStack() as stack:
        loops = [stack.enter_context(_loop(scratch, size, has_callbacks)) for size in _SIZES]
        for aware, size in zip(loops, _SIZES, strict=True):
            for number in range(size):
                aware.emit(events.Problem(key="parcel", text="it is late", user=f"user {number}"))
            _settle(aware)
        numbers = itertools.count()

        def cost(aware: Awareness, size: int) -> float:
            key, start = f"card {next(numbers)}", time.process_time()
            users = [f"user {number * size // _PROBLEMS}" for number in range(_PROBLEMS)]
            for user in users:
                aware.emit(events.Problem(key=key, text="it was declined", user=user))
            _settle(aware)
            for user in users:
                aware.emit(events.ProblemCleared(key=key, user=user))
            _settle(aware)
            return (time.process_time() - start) / _PROBLEMS

        rounds = [list(map(cost, loops, _SIZES)) for _ in range(7)]
    return map(statistics.median, zip(*rounds, strict=True))


def _loop(scratch: Path, size: int, has_callbacks: bool) -> Awareness:
    config = {"sources": [], "jobs": [], "tick_seconds": 3600}
    aware = Awareness(config=config, store=scratch / str(size))
    if has_callbacks:
        aware.remedy("*", settle=3600)(lambda: None)
        aware.investigator()(lambda investigation: None)
    return aware


def _settle(aware: Awareness) -> None:
    """Until no remedy runs or waits."""
    while not aware.flush(600) or aware.state.remedy_deadlines:
        time.sleep(0.005)
