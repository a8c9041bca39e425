"""The read against gathering, the fold against bare pykka, and the way to a subscriber."""

import queue
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
import pykka

from ambient_awareness import Awareness, events
from benchmarks.measuring import Row, git, make_repository, median_time, per_call, timed

_EVENTS = 50_000  # Within the mailbox, and of a kind that never merges: every one is folded.
_PINGS = 2000


class Bare(pykka.ThreadingActor):
    def on_receive(self, message: object) -> None:
        if isinstance(message, tuple):
            message[0].put(time.perf_counter() - message[1])


def _gather(repository: Path) -> None:
    psutil.cpu_percent(), psutil.virtual_memory(), psutil.disk_usage("/"), psutil.boot_time()
    git(repository, "status", "--porcelain", "--branch")
    git(repository, "log", "-1")


def _fold_round(bare: pykka.ActorRef[Bare]) -> tuple[float, float]:
    """Seconds for each event: emitted, folded and published; and told and received."""
    reports = [events.ServiceHealth(name=f"s{n % 20}", status="healthy") for n in range(_EVENTS)]
    with Awareness(config={"sources": []}) as aware:

        def fold() -> None:
            for report in reports:
                aware.emit(report)
            assert aware.flush(60)

        ours, status = timed(fold), aware.status()
        assert status["merged"] == status["dropped"] == 0

    def tell() -> None:
        for report in reports:
            bare.tell(report)
        bare.ask(None)

    return ours / _EVENTS, timed(tell) / _EVENTS


def _latencies(bare: pykka.ActorRef[Bare]) -> tuple[list[float], list[float]]:
    arrived: queue.SimpleQueue[float] = queue.SimpleQueue()
    ours, theirs, report = [], [], events.Scheduler(iteration=1, active=1)
    with Awareness(config={"sources": []}) as aware:
        aware.subscribe(events.Scheduler, lambda event: arrived.put(time.perf_counter()))
        for _ in range(_PINGS):
            sent = time.perf_counter()
            aware.emit(report)
            ours.append(arrived.get() - sent)
            bare.tell((arrived, time.perf_counter()))
            theirs.append(arrived.get())
    return statistics.quantiles(ours, n=100), statistics.quantiles(theirs, n=100)


def run(scratch: Path) -> Iterator[Row]:
    repository = make_repository(scratch, files=100)
    with Awareness(repository) as aware:
        read = per_call("aware.briefing().text", aware=aware)
    yield Row(
        "the read",
        read,
        "psutil, git status and git log",
        median_time(lambda: _gather(repository), 50),
        1e-4,
    )
    bare = Bare.start()
    try:
        # The best of each: a tell costs several times more while the other core is slow to wake.
        ours, theirs = map(min, zip(*(_fold_round(bare) for _ in range(15)), strict=True))
        yield Row("one event in a sustained fold", ours, "a bare pykka tell", theirs, 3.6)
        through, direct = _latencies(bare)
        for rank in (50, 99):
            yield Row(
                f"emit to subscriber, p{rank}",
                through[rank - 1],
                "a tell to one actor",
                direct[rank - 1],
            )
    finally:
        bare.stop()
