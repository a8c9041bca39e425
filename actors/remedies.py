"""Running the host's remedies, each on a thread of its own. The fold judges how they did."""

import inspect
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from ambient_awareness.actors.callbacks import Callback
from ambient_awareness.actors.faults import Faults, describe
from ambient_awareness.events import Event, RemedyFinished, RemedyStarted
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.origin import acting_as
from ambient_awareness.events.responses import Remedy
from ambient_awareness.state import State
from ambient_awareness.state.problems import Alert

MAX_THREADS = 16


def takes_an_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # A built-in with no signature.
        pass
    return True


class Remedies:
    def __init__(
        self, remedies: Mapping[Remedy, Callback], emit: Callable[[Event], object], faults: Faults
    ) -> None:
        self._remedies, self._emit, self._faults = remedies, emit, faults
        self._threads: dict[str, threading.Thread] = {}
        self._state = State()
        self._stopped = False

    def hear(self, folded: tuple[Event, ...], state: State) -> None:
        """On the aggregator's thread, after it has published."""
        self._state = state
        for event in folded:
            if type(event) is RemedyStarted and event.key in state.fixes:
                self._start(event, state)

    def _start(self, event: RemedyStarted, state: State) -> None:
        self._threads = {key: each for key, each in self._threads.items() if each.is_alive()}
        if event.key in self._threads or len(self._threads) >= MAX_THREADS:
            self._finish(event, "an earlier attempt has not returned")
            return
        pain = Alert(
            key=event.key, text=f"pain on {event.key}", severity="warning", since=state.now
        )
        arguments = event, state.fixes[event.key].remedy, state.alerts.get(event.key, pain)
        name = f"ambient remedy {event.remedy}"
        self._threads[event.key] = threading.Thread(
            target=self._run, args=arguments, name=name, daemon=True
        )
        self._threads[event.key].start()

    def _run(self, event: RemedyStarted, remedy: Remedy, alert: Alert) -> None:
        def given_up() -> bool:
            fix = self._state.fixes.get(event.key)
            return self._stopped or not fix or self._state.now > fix.deadline

        name, error = f"remedy {remedy.name}", None
        try:
            callback = self._remedies[remedy]
            with acting_as(f"remedy:{remedy.name}"):
                result = callback(
                    *[alert] * takes_an_argument(callback.function), given_up=given_up
                )
            if result is False:
                error = "it returned False"
            self._faults.recover(name)
        except BaseException as raised:
            self._faults.report(name, raised)
            error = describe(raised)
        self._finish(event, error)

    def _finish(self, event: RemedyStarted, error: str | None) -> None:
        self._emit(RemedyFinished(key=event.key, id=event.id, error=error, source=LIBRARY))

    def join(self, deadline: float) -> None:
        self._stopped = True
        for thread in list(self._threads.values()):
            if thread is not threading.current_thread():
                thread.join(max(0.0, deadline - time.monotonic()))
        for callback in list(self._remedies.values()):
            callback.close()
