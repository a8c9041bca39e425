"""A clock that moves only when it is told to."""

from collections.abc import Callable

from ambient_awareness.actors.runtime.clock import Clock, Timers
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.scenarios.simulation import DEFAULT_START, Start, read_start


class ManualClock(Clock):
    """Pass it as `clock`. `start` is an aware datetime, an ISO 8601 time or epoch seconds.

    Its offset stands in for the machine's time zone.
    """

    def __init__(self, start: Start = DEFAULT_START) -> None:
        self._now, self._zone = read_start(start)
        self._stepped = 0.0
        self._driven: list[Timers] = []

    def now(self) -> float:
        return self._now

    def stepped(self) -> float:
        return self._stepped

    def zone(self) -> str:
        return self._zone

    def drive(self, timers: Timers, faults: Faults) -> Callable[[], None]:
        self._driven.append(timers)
        return lambda: self._driven.remove(timers)

    def advance(self, seconds: float) -> None:
        """Fire each timer that falls due, in order, and let the loop fold what it causes."""
        if seconds < 0:
            raise ValueError("a clock cannot advance backwards")
        end = self._now + seconds
        while True:
            driven = list(self._driven)
            for timers in driven:
                timers.settle()
            first = min(driven, key=Timers.next_due, default=None)
            if first is None or first.next_due() > end:
                break
            self._now = max(self._now, first.next_due())
            first.fire_next()
        self._now = end

    def suspend(self, seconds: float) -> None:
        """Let time pass with no timer firing, as when a laptop sleeps, and then wake up."""
        for timers in list(self._driven):
            timers.settle()
        self._now += seconds
        self.advance(0)

    def step(self, seconds: float) -> None:
        """Set the clock forward, or back with a negative number, while no time passes."""
        self.advance(0)
        self._now, self._stepped = self._now + seconds, self._stepped + seconds
        self.advance(0)
