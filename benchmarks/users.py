"""Many users in one loop: a turn, a first position, and what a large state costs the host."""

import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import orjson

from ambient_awareness import Awareness, events
from ambient_awareness.actors.location.geometry import Point
from ambient_awareness.actors.location.trail import Trail
from ambient_awareness.actors.location.visit_file import write_trail
from ambient_awareness.actors.location.visits import Visit
from benchmarks.measuring import Row

_TURNS = 1000


def run(scratch: Path) -> Iterator[Row]:
    yield _turn(scratch)
    yield _first_position(scratch)
    yield from _large_state(scratch / "large")


def _turn(scratch: Path) -> Row:
    """Both loops are in one process, so that rounds can alternate."""
    sizes, loops = (100_000, 1000), []
    with ExitStack() as stack:
        for size in sizes:
            config = {"sources": [], "max_users": 200_000, "jobs": []}
            aware = stack.enter_context(Awareness(config=config, store=scratch / str(size)))
            for number in range(size):
                aware.emit(events.UserMessage(user=f"user {number}", text="Where is my order?"))
                if number % 10_000 == 0:
                    aware.flush(120)
            assert aware.flush(120) and len(aware.state.users) == size
            loops.append(aware)
        numbers = itertools.count(0, 7919)

        def cost(aware: Awareness, size: int) -> float:
            start = time.process_time()
            for count in range(_TURNS):
                if count % 10 == 0:
                    aware.emit(events.Note(key="queue", text=f"{count} orders wait"))
                with aware.turn("And now?", user=f"user {next(numbers) % size}") as turn:
                    turn.reply("It is on its way.")
            assert aware.flush(120)
            return (time.process_time() - start) / _TURNS

        rounds = [list(map(cost, loops, sizes)) for _ in range(7)]
    many, few = map(statistics.median, zip(*rounds, strict=True))
    return Row("CPU of a turn, folded and stored, among 100,000 users", many, "1,000", few, 1.5)


def _first_position(scratch: Path) -> Row:
    now, sizes = time.time(), (2000, 200)
    times = (now - 7200 * number for number in range(100, 0, -1))
    visits = [Visit(Point(35.9, 14.5), "Valletta", False, 0, at, at + 3600) for at in times]
    for size in sizes:
        (store := scratch / f"visits {size}").mkdir()
        for number in range(size):
            write_trail(store, f"user {number}", Trail(tuple(visits)))
    rounds = [[_alone("position", scratch / f"visits {n}")["cpu"] for n in sizes] for _ in range(5)]
    many, few = map(statistics.median, zip(*rounds, strict=True))
    return Row("CPU of the first emit with coordinates, 2,000 users' visits", many, "200", few, 1.5)


def _large_state(store: Path) -> Iterator[Row]:
    whole = _alone("build", store)
    rounds = [_alone("use", store) for _ in range(5)]
    targets = {"starting": 1 / 37, "recording": 1 / 37, "serving a new client": 1 / 31}
    for case, target in targets.items():
        stall, uncollected, peak = (
            statistics.median(each[case][index] for each in rounds) for index in range(3)
        )
        what, call = f"the longest stall of a host thread, {case}, 10,000 users", whole["call"]
        yield Row(what, stall, "one orjson call on the state", call, target)
        if case == "starting":
            what = "the same, but for Python's garbage collections"
            yield Row(what, uncollected, "one orjson call on the state", call)
        yield Row(f"peak memory, {case}", peak, "the state at rest", whole["memory"], 1.3, "MiB")
    idle = statistics.median(each["idle"][0] for each in rounds)
    yield Row("the longest stall in 2 s with no work", idle, "one orjson call on the state", call)


def _alone(part: str, store: Path) -> dict:
    command = [sys.executable, "-m", "benchmarks.large_state", part, store]
    return orjson.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
