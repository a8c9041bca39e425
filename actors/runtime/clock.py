"""Time for a live loop: its timers, and the real clock that fires them."""

import heapq
import itertools
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.supervision import Actor
from ambient_awareness.actors.runtime.system_time import machine_zone, uptime, uptime_counts_sleep

# Waits do not count time spent suspended, so this is also how soon a wake-up is noticed.
_LONGEST_WAIT = 15.0
_MIN_GAP = 5.0
_MIN_STEP = 1.0


class Timers:
    """What one loop wants done when. Any thread; callbacks run on the clock's, and are quick."""

    def __init__(self, clock: "Clock", settle: Callable[[], object]) -> None:
        self.now, self._stepped = clock.now, clock.stepped
        self.settle = settle  # Waits for what the last timer set off. For clocks under test.
        self.changed = threading.Event()
        self._heap: list[tuple[float, int, Callable[[float], None]]] = []  # By `steady`.
        self._order = itertools.count()
        self._firsts: dict[float, float] = {}  # By period, when the last timer to be set is due.
        self._lock = threading.Lock()

    def steady(self) -> float:
        """The time as if the clock had never been stepped, for measuring durations."""
        return self.now() - self._stepped()

    def at(self, due: float, callback: Callable[[float], None]) -> None:
        """Call `callback(due)` once."""
        with self._lock:
            heapq.heappush(self._heap, (due - self._stepped(), next(self._order), callback))
        self.changed.set()

    def every(
        self, period: float, callback: Callable[[float | None], None], slack: float = _MIN_GAP
    ) -> None:
        """Call `callback(gap)` each period. After a gap it is called once, with its length.

        A delay that uses up the caller's `slack` is a gap even when it is short.
        """
        least_gap = min(_MIN_GAP, max(1.0, slack))

        def fire(due: float) -> None:
            now = self.now()
            late = now - due
            self.at(due + period if 0 <= late < period else now + period, fire)
            callback(late if late >= least_gap else None)

        # Those that are set together fire together, as one wake-up costs less than several.
        due = self.now() + period
        if not 0 <= due - self._firsts.get(period, 0) < min(1, period / 10):
            self._firsts[period] = due
        self.at(self._firsts[period], fire)

    def next_due(self) -> float:
        with self._lock:
            return self._heap[0][0] + self._stepped() if self._heap else math.inf

    def fire_next(self) -> None:
        with self._lock:
            due, _, callback = heapq.heappop(self._heap)
        callback(due + self._stepped())


class Clock(ABC):
    @abstractmethod
    def now(self) -> float:
        """Seconds since the epoch."""

    def stepped(self) -> float:
        """By how many seconds it has been set forward so far, less those set back. Any thread."""
        return 0.0

    @abstractmethod
    def zone(self) -> str:
        """The machine's time zone: an IANA name, or an offset like +01:00."""

    @abstractmethod
    def drive(self, timers: Timers, faults: Faults) -> Callable[[], None]:
        """Fire `timers` as they fall due, until the returned function is called."""


class SystemClock(Clock):
    now = staticmethod(time.time)
    zone = staticmethod(machine_zone)
    _seen: tuple[float, float] | None = None  # Its lead over `uptime`, and the sum of its steps.

    def stepped(self) -> float:
        seen = self._seen
        while True:
            before, now = uptime(), self.now()
            if uptime() - before < 0.1:  # Else the thread was held up between the readings.
                break
        lead, total = seen or (now - before, 0.0)
        step = now - before - lead
        if step <= -_MIN_STEP or (step >= _MIN_STEP and uptime_counts_sleep()):
            total += step
        if seen is None or abs(step) >= _MIN_STEP:
            self._seen = now - before, total
        return total

    def drive(self, timers: Timers, faults: Faults) -> Callable[[], None]:
        actor = _ClockActor(timers, faults)
        actor.start()

        def stop() -> None:
            actor.stop()
            timers.changed.set()
            actor.join(time.monotonic() + 1)

        return stop


class _ClockActor(Actor):
    def __init__(self, timers: Timers, faults: Faults) -> None:
        super().__init__("clock", faults)
        self._timers = timers

    def work(self) -> None:
        timers = self._timers
        while True:
            timers.changed.clear()
            if self.stopped:
                return
            now, due = timers.now(), timers.next_due()
            if due <= now:
                timers.fire_next()
            else:
                timers.changed.wait(min(due - now, _LONGEST_WAIT))
