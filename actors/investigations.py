"""Running the host's investigators, each on a thread of its own, against a deadline."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ambient_awareness.actors.callbacks import Callback
from ambient_awareness.actors.clock import Timers
from ambient_awareness.actors.faults import Faults, describe
from ambient_awareness.events import Event, InvestigationFinished, InvestigationStarted
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.loop import Investigator
from ambient_awareness.events.origin import acting_as
from ambient_awareness.reading import Reader
from ambient_awareness.renderers.briefing import Briefing
from ambient_awareness.state import State
from ambient_awareness.state.alerts import STOPPED, TIMED_OUT, investigator_for, time_out
from ambient_awareness.state.feed import Cursor
from ambient_awareness.state.problems import Alert

MAX_STUCK = 8  # Threads of one investigator that may hang before it is given no more work.


class Flag(threading.Event):
    """An event that can also be tested as a bool."""

    def __bool__(self) -> bool:
        return self.is_set()


@dataclass(frozen=True)
class Investigation:
    """What an investigator is given.

    `cancelled` becomes true, and can be waited on, when the time is up, the problem has cleared
    or the loop stops. An `async def` investigator is cancelled then.
    """

    alert: Alert
    effort: int
    briefing: Briefing
    cancelled: Flag = field(default_factory=Flag)


class Investigations:
    def __init__(
        self,
        investigators: Mapping[Investigator, Callback],
        reader: Reader,
        timers: Timers,
        emit: Callable[[Event], object],
        faults: Faults,
    ) -> None:
        self._investigators, self._reader, self._timers = investigators, reader, timers
        self._emit, self._faults = emit, faults
        self._open: dict[int, Investigation] = {}
        self._threads: dict[threading.Thread, Investigator] = {}

    def hear(self, folded: tuple[Event, ...], state: State) -> None:
        """On the aggregator's thread, after it has published."""
        for number, investigation in list(self._open.items()):
            if not _is_running(state, investigation.alert.key, number):
                self._open.pop(number, None)
                investigation.cancelled.set()
        for event in folded:
            if type(event) is InvestigationStarted and _is_running(state, event.key, event.alert):
                self._start(event, state.alerts[event.key])

    def _start(self, event: InvestigationStarted, alert: Alert) -> None:
        named = [each for each in list(self._investigators) if each.name == event.investigator]
        investigator = investigator_for(named, event.key, event.severity)
        assert investigator and alert.deadline is not None
        self._threads = {
            thread: each for thread, each in self._threads.items() if thread.is_alive()
        }
        if list(self._threads.values()).count(investigator) >= MAX_STUCK:
            self._finish(alert, error=f"{MAX_STUCK} earlier investigations never returned")
            return
        page = self._reader.page
        all_read = Cursor(page.state.news_number)  # News is for users, who have a last chat.
        reading = page.view(alert.user or "", all_read).at(self._timers.now())
        investigation = self._open[alert.id] = Investigation(alert, event.effort, Briefing(reading))
        deadline = alert.deadline

        def expire(due: float) -> None:
            if self._open.pop(alert.id, None):
                self._faults.report(f"investigator {investigator.name}", TIMED_OUT)
                self._emit(time_out(alert.key, alert.id, deadline))
                investigation.cancelled.set()

        self._timers.at(deadline, expire)
        thread = threading.Thread(
            target=self._run,
            args=[investigator, investigation],
            name=f"ambient investigator {investigator.name}",
            daemon=True,
        )
        thread.start()
        self._threads[thread] = investigator

    def _run(self, investigator: Investigator, investigation: Investigation) -> None:
        name, alert = f"investigator {investigator.name}", investigation.alert
        try:
            callback = self._investigators[investigator]
            with acting_as(f"investigator:{investigator.name}"):
                answer = callback(investigation, given_up=investigation.cancelled.is_set)
            advice = str(answer) if answer else None
        except BaseException as error:
            if self._open.pop(alert.id, None):
                self._faults.report(name, error)
                self._finish(alert, error=describe(error))
            return
        if in_time := self._open.pop(alert.id, None):
            self._faults.recover(name)
        if in_time or advice:
            self._finish(alert, recommendation=advice)

    def _finish(
        self, alert: Alert, recommendation: str | None = None, error: str | None = None
    ) -> None:
        self._emit(
            InvestigationFinished(
                key=alert.key,
                alert=alert.id,
                recommendation=recommendation,
                error=error,
                source=LIBRARY,
            )
        )

    def cancel_all(self) -> None:
        for number in list(self._open):
            if investigation := self._open.pop(number, None):
                self._finish(investigation.alert, error=STOPPED)
                investigation.cancelled.set()

    def join(self, deadline: float) -> None:
        for thread in list(self._threads):
            if thread is not threading.current_thread():
                thread.join(max(0.0, deadline - time.monotonic()))
        for callback in list(self._investigators.values()):
            callback.close()


def _is_running(state: State, key: str, number: int) -> bool:
    alert = state.alerts.get(key)
    return alert is not None and alert.id == number and alert.deadline is not None
