"""What a turn pays: reading the briefing, and a whole turn."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from ambient_awareness import Awareness, events
from benchmarks.measuring import Row, git, make_repository, median_time, per_call, timed

_TURNS = 2000


class _Bare:
    def method(self) -> None:
        pass


def run(scratch: Path) -> Iterator[Row]:
    repository = make_repository(scratch, files=100)
    with Awareness(repository) as aware:
        aware.emit(events.Goal(name="Deploy", progress=0.5))
        aware.flush()
        read = per_call("aware.briefing().text", aware=aware)
        yield Row(
            "briefing().text", read, "a bare method call", per_call("o.method()", o=_Bare()), 10
        )
        with aware.turn("How do I fix the build?", user="default") as begun:
            aware.flush()
            update = per_call("turn.update()", turn=begun)
        yield Row("turn.update() with nothing to say", update, "briefing().text", read, 3)

        def first_read() -> float:
            time.sleep(1)
            return timed(lambda: aware.briefing().text)

        late = statistics.median(first_read() for _ in range(9))

        def turn() -> None:
            with aware.turn("How do I fix the build?", user="default") as each:
                each.reply(each.context[:40])

        def many() -> None:
            for _ in range(_TURNS):
                turn()
            aware.flush()

        def paused() -> float:
            aware.emit(events.Note(text="something happened"))
            time.sleep(0.02)
            return timed(turn)

        # Rounds alternate, so that a busy spell on the machine falls on both sides.
        rounds = [
            (
                median_time(lambda: git(repository, "status"), 30),
                timed(many) / _TURNS,
                statistics.median(paused() for _ in range(30)),
            )
            for _ in range(7)
        ]
    status, busy, rested = map(statistics.median, zip(*rounds, strict=True))
    yield Row("briefing().text, first in its second", late, "git status, 100 files", status)
    yield Row("a whole turn, folding included", busy, "git status, 100 files", status, 1 / 30)
    yield Row(
        "a turn with news, after a 20 ms pause", rested, "git status, 100 files", status, 1 / 15
    )
