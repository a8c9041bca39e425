"""One thread emits as fast as it can, and a critical problem arrives halfway."""

import math
import threading
import time
from collections.abc import Callable, Iterator

from ambient_awareness import Awareness, events
from ambient_awareness.events.frozen import evolve
from benchmarks.soak.checks import Check, at_most, memory_mib

FLOODS: dict[str, Callable[[int], events.Event]] = {
    "reports": lambda number: events.Scheduler(iteration=number, active=3),
    "goals": lambda number: events.Goal(name=f"Goal {number}", progress=0.5),
    "users": lambda number: events.Heartbeat(user=f"user{number}", device_class="phone"),
    "problems": lambda number: events.Problem(key=f"check{number}", text="the check is failing"),
}
_CRITICAL = events.Problem(key="database", text="the database is on fire", severity="critical")
_PATIENCE = 60.0


class _Watcher(threading.Thread):
    """Reads the briefing as a host would, until it shows the critical problem."""

    def __init__(self, aware: Awareness) -> None:
        super().__init__(daemon=True)
        self._aware = aware
        self.delay = math.inf

    def run(self) -> None:
        start = time.monotonic()
        self._aware.emit(_CRITICAL)
        while time.monotonic() < start + _PATIENCE:
            if _CRITICAL.text in self._aware.briefing().text:
                self.delay = time.monotonic() - start
                return
            time.sleep(0.02)


def flood(name: str, count: int) -> Iterator[Check]:
    make, folded = FLOODS[name], 0

    def hear(event: events.Event) -> None:
        nonlocal folded
        folded += event.source == "flood"

    with Awareness(config={"sources": []}) as aware:
        aware.subscribe(type(make(0)), hear)
        watcher, before = _Watcher(aware), memory_mib()
        peak = before
        for number in range(count):
            aware.emit(evolve(make(number), source="flood"))
            if number == count // 2:
                watcher.start()
            if number % 1000 == 0:
                peak = max(peak, memory_mib())
        watcher.join()
        flushed = aware.flush(_PATIENCE)
        state, status = aware.state, aware.status()
        merged, dropped = status["merged"], status["dropped"]
        yield at_most(f"{name}: critical shown after, s", watcher.delay, 10)
        yield Check(f"{name}: still shown at the end", "", _CRITICAL.text in aware.briefing().text)
        yield at_most(f"{name}: memory growth, MiB", max(peak, memory_mib()) - before, 150)
        yield Check(
            f"{name}: kept",
            f"{len(state.goals):,} goals, {len(state.users):,} users, {len(state.alerts):,} alerts",
            len(state.goals) <= 256 and len(state.users) <= 10_000 and len(state.alerts) <= 1024,
        )
        yield Check(
            f"{name}: all accounted for",
            f"{folded:,} folded, {merged:,} merged, {dropped:,} dropped",
            flushed and folded + merged + dropped == count,
        )
