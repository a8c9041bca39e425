"""Running a section's functions so that one that raises or hangs costs only that section."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar

from ambient_awareness.actors.runtime.faults import HUNG, Faults
from ambient_awareness.actors.runtime.supervision import Actor, Replaced
from ambient_awareness.events import Event
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.core import SectionStuck
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.people.sections import FAILED, as_problems

T = TypeVar("T")

# Looks are counted, and not seconds, so that a suspend in the middle of a call is no hang.
LOOKS, LOOK_EVERY = 4, 0.5
SLOW = 0.05  # Seconds. Calls this long add up, and together count as a hang.
FORGIVEN = 0.1  # Of each second.
REST, RESTED_AFTER = 30.0, 600.0  # A function that is left out twice in ten minutes must rest.


def _may_have_user(kind: type[Event]) -> bool:
    return kind is Event or "user" in getattr(kind, "__dataclass_fields__", ())


class Call:
    def __init__(self, section: Section[Any], function: str) -> None:
        self.section, self.function = section.key, function
        self.fault = f"section {section.name} ({function})"
        self.is_private = section.per_user is not False and any(map(_may_have_user, section.events))
        self.began = time.monotonic()

    def report(self, *, stuck: bool) -> SectionStuck:
        return SectionStuck(
            section=self.section, function=self.function, stuck=stuck, source=LIBRARY
        )


class Watchdog(Actor):
    """Looks at the calls on the aggregator's thread, while there are any.

    Handing each call to another thread would cost two turns of the GIL, which a busy host makes
    10 ms. So they run in place, and when one hangs `take_over` gives the aggregator a new thread.
    """

    def __init__(
        self,
        watched: Actor,
        take_over: Callable[[Event], bool],
        post: Callable[[Event], object],
        faults: Faults,
    ) -> None:
        super().__init__("watchdog", faults)
        self.watched, self._take_over, self._post = watched, take_over, post
        self._calls: list[Call] = []
        self._lock = threading.Lock()
        self._debts: dict[str, tuple[float, float]] = {}  # Seconds of slow calls, and as of when.
        self._left_out_at: dict[str, float] = {}

    def watch(self, call: Call, work: Callable[[], T]) -> T:
        """On the watched thread."""
        with self._lock:
            self._calls.append(call)
        self.wake()
        try:
            return work()
        finally:
            with self._lock:
                if is_in_time := call in self._calls:
                    self._calls.remove(call)
            now = time.monotonic()
            if not is_in_time:
                self._let_back_in(call, now)
                raise Replaced
            if now - call.began > SLOW:
                took = min(now - call.began, 2 * LOOK_EVERY)
                self._debts[call.fault] = self._debt(call, now) + took, now

    def _debt(self, call: Call, now: float) -> float:
        seconds, as_of = self._debts.get(call.fault, (0.0, now))
        return max(0.0, seconds - FORGIVEN * (now - as_of))

    def _let_back_in(self, call: Call, now: float) -> None:
        last, self._left_out_at[call.fault] = self._left_out_at.get(call.fault), now
        if last is not None and now - last < RESTED_AFTER:
            self._faults.report(call.fault, f"too slow, and left out for {REST:.0f} s")
            self._stopping.wait(REST)
        self._debts.pop(call.fault, None)
        self._faults.recover(call.fault)
        self._post(call.report(stuck=False))

    def work(self) -> None:
        seen, looks = None, 0
        while not self._stopping.wait(LOOK_EVERY) and (calls := self._calls[:]):
            seen, looks, now = calls[0], looks + 1 if calls[0] is seen else 0, time.monotonic()
            if now - seen.began <= SLOW or looks + self._debt(seen, now) / LOOK_EVERY < LOOKS:
                continue
            with self._lock:
                if seen in self._calls:
                    self._faults.report(seen.fault, HUNG)
                    if self._take_over(seen.report(stuck=True)):
                        self._calls.remove(seen)


class Guard:
    """With `is_live`, it also gives up on a call that hangs, on whichever thread that is made."""

    def __init__(self, faults: Faults, *, is_live: bool = False) -> None:
        self._faults, self._is_live = faults, is_live
        self.watchdog: Watchdog | None = None

    def around(self, section: Section[Any]) -> Section[Any]:
        """The section with functions that report a fault, and return a stand-in for the result."""
        if not isinstance(section, Section):
            raise TypeError(f"extensions must be Sections, not {type(section).__name__}")

        def guarded(name: str, stand_in: object, check: Callable[[Any], object]) -> Any:
            function = getattr(section, name)
            return function and (
                lambda *given: self._attempt(
                    Call(section, name), lambda: check(function(*given)), stand_in
                )
            )

        return replace(
            section,
            fold=guarded("fold", FAILED, lambda value: value),
            line=guarded("line", "unavailable", _text),
            news=guarded("news", None, _text),
            problems=guarded("problems", FAILED, as_problems),
            reports=guarded("reports", (), _events),
        )

    def _attempt(self, call: Call, work: Callable[[], object], stand_in: object) -> object:
        try:
            if (watchdog := self.watchdog) and watchdog.watched.is_caller:
                result = watchdog.watch(call, work)
            else:
                result = _aside(work) if self._is_live else work()
        except Replaced:
            raise
        except BaseException as error:
            self._faults.report(call.fault, error, is_private=call.is_private)
            return stand_in
        self._faults.recover(call.fault)
        return result


class Hung(Exception):
    pass


def _aside(work: Callable[[], T]) -> T:
    """For the few calls on other threads, such as the host's own in `start`."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="ambient section", daemon=True)
    try:
        thread.start()
    except RuntimeError:
        return work()
    thread.join(LOOKS * LOOK_EVERY)
    if not outcome.done():
        raise Hung(HUNG)
    return outcome.result()


def _text(result: object) -> str:
    return str(result or "")


def _events(result: Any) -> list[Event]:
    events = list(result)
    for each in events:
        if not isinstance(each, Event):
            raise TypeError(f"expected events, not {type(each).__name__}")
    return events
