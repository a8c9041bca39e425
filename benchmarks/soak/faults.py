"""Callbacks that raise, exit and hang by turns, and actors that crash."""

import sys
import time
from collections import Counter
from collections.abc import Callable

from ambient_awareness import Awareness, events

KINDS = ("source", "subscriber", "investigator", "remedy", "actor")
_HANG = 2.0  # Seconds: longer than the time-outs below.


class Saboteur:
    """`injected` counts the faults of each of `KINDS`."""

    def __init__(self, aware: Awareness) -> None:
        self._aware = aware
        self.injected: Counter[str] = Counter()
        aware.source("flaky", every=1)(self._callback("source"))
        aware.subscribe(events.Problem, self._callback("subscriber"))
        aware.investigator(timeout=1)(self._callback("investigator"))
        remedy = aware.remedy("check1*", cooldown=5, attempts=1000, settle=1, timeout=1)
        remedy(self._callback("remedy"))

    def _callback(self, kind: str) -> Callable[..., None]:
        calls = 0

        def misbehave(given: object = None) -> None:
            nonlocal calls
            calls += 1
            way = calls % 4
            self.injected[kind] += way != 0
            if way == 1:
                raise RuntimeError(f"an injected fault in a {kind}")
            if way == 2:
                sys.exit(1)
            if way == 3:
                time.sleep(_HANG)

        return misbehave

    def crash_an_actor(self) -> None:
        """The aggregator and those that listen to it, in turn. No public call can do this."""
        loop = self._aware.engine.loop
        assert loop
        actors = (loop._aggregator, *loop._listeners)
        actor = actors[self.injected["actor"] % len(actors)]
        self.injected["actor"] += 1
        actor.ask(sys.exit, timeout=1)
