"""A month on a manual clock, through the real actors, store and recorder."""

import random
from collections.abc import Iterator
from pathlib import Path

from ambient_awareness import Awareness
from ambient_awareness.testing import ManualClock
from benchmarks.soak import host
from benchmarks.soak.checks import Check, at_most, levelled, sample

_TICK = 300
_TICKS_AN_HOUR = 3600 // _TICK
_EVENTS_A_TICK = 30
_WAKING_HOURS = 16  # The rest is quiet, so that the idle jobs run.


def run(scratch: Path, days: int) -> Iterator[Check]:
    store, recordings = host.folders(scratch)
    clock, chance, samples = ManualClock(), random.Random(1), []
    config = host.LIMITS | {"tick_seconds": _TICK, "sources": []}
    with Awareness(
        config=config, store=store, record=recordings / "run.jsonl", clock=clock
    ) as aware:
        aware.investigator(name="advisor")(lambda investigation: "restart it")
        for hour in range(24 * days):
            for tick in range(hour * _TICKS_AN_HOUR, (hour + 1) * _TICKS_AN_HOUR):
                if hour % 24 < _WAKING_HOURS:
                    host.emit(aware, chance, _EVENTS_A_TICK)
                    host.converse(aware, tick)
                clock.advance(_TICK)
            aware.flush(60)
            samples.append(sample(store, recordings))
        yield from levelled(samples)
        yield at_most("faults", len(aware.status()["faults"]), 0)
        yield Check("stored and recorded at the end", "", host.written(aware))
