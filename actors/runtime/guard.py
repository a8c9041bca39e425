"""Running a section's functions so that one that raises or hangs costs only that section."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar

from ambient_awareness.actors.runtime.faults import HUNG, Faults
from ambient_awareness.actors.runtime.supervision import Actor, Replaced
from ambient_awareness.events import Event
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.sections import SectionStuck
from ambient_awareness.state.section import Section
from ambient_awareness.state.subjects.sections import FAILED, as_problems

T = TypeVar("T")

# Looks are counted, and not seconds, so that a suspend in the middle of a call is no hang.
LOOKS, LOOK_EVERY = 4, 0.5


class Call:
    def __init__(self, section: Section[Any], function: str) -> None:
        self.section, self.function = section.key, function
        self.fault = f"section {section.name} ({function})"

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
        take_over: Callable[[Event], None],
        post: Callable[[Event], object],
        faults: Faults,
    ) -> None:
        super().__init__("watchdog", faults)
        self.watched, self._take_over, self._post = watched, take_over, post
        self._calls: list[Call] = []
        self._lock = threading.Lock()

    def watch(self, call: Call, work: Callable[[], T]) -> T:
        """On the watched thread."""
        self._calls.append(call)
        self.wake()
        try:
            return work()
        finally:
            with self._lock:
                was_left_behind = not self._claim(call)
            if was_left_behind:
                self._faults.recover(call.fault)
                self._post(call.report(stuck=False))
                raise Replaced

    def _claim(self, call: Call) -> bool:
        if is_open := call in self._calls:
            self._calls.remove(call)
        return is_open

    def work(self) -> None:
        seen, looks = None, 0
        while not self._stopping.wait(LOOK_EVERY) and (calls := self._calls[:]):
            seen, looks = calls[0], looks + 1 if calls[0] is seen else 0
            with self._lock:
                if looks >= LOOKS and self._claim(seen):
                    self._faults.report(seen.fault, HUNG)
                    self._take_over(seen.report(stuck=True))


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
            self._faults.report(call.fault, error)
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
