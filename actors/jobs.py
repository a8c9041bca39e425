"""Running jobs, each on a thread of its own."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ambient_awareness.actors.callbacks import Callback
from ambient_awareness.actors.faults import Faults, describe
from ambient_awareness.actors.investigations import Flag
from ambient_awareness.actors.remedies import takes_an_argument
from ambient_awareness.events import Event, JobFinished, JobStarted
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.loop import JobPlan
from ambient_awareness.events.origin import acting_as
from ambient_awareness.state import State
from ambient_awareness.state.alerts import STOPPED

_QUICK = 0.5


@dataclass(frozen=True)
class Job:
    """What a job is given. `cancelled` becomes true when a user is back, or the loop stops.

    It can also be waited on. An `async def` job is cancelled then.
    """

    name: str
    now: float
    cancelled: Flag = field(default_factory=Flag)


class Jobs:
    """Outlasts a stop and a start, so that a job that is still running is not started again."""

    def __init__(self, emit: Callable[[Event], object], faults: Faults) -> None:
        self.registered: dict[str, tuple[JobPlan, Callback]] = {}
        self._emit, self._faults = emit, faults
        self._running: dict[str, tuple[Job, threading.Thread]] = {}
        self._fresh: list[threading.Thread] = []
        self._stopping = False

    def hear(self, folded: tuple[Event, ...], state: State) -> None:
        """On the aggregator's thread, after it has published."""
        self._stopping = False
        for event in folded:
            if type(event) is JobStarted:
                self._start(Job(event.name, state.now))
        for name, (job, _) in list(self._running.items()):
            if name in state.jobs and state.jobs[name].ran_in != state.messages:
                job.cancelled.set()

    def _start(self, job: Job) -> None:
        if job.name in self._running:
            return  # From before a restart. Its end is this run's end too.
        thread = threading.Thread(
            target=self._run, args=[job], name=f"ambient job {job.name}", daemon=True
        )
        self._running[job.name] = job, thread
        thread.start()
        self._fresh = [*(each for each in self._fresh if each.is_alive()), thread]

    def _run(self, job: Job) -> None:
        error = None
        try:
            _, callback = self.registered[job.name]
            with acting_as(f"job:{job.name}"):
                callback(
                    *[job] * takes_an_argument(callback.function), given_up=job.cancelled.is_set
                )
            self._faults.recover(f"job {job.name}")
        except BaseException as raised:
            if isinstance(raised, Exception) or not job.cancelled:
                self._faults.report(f"job {job.name}", raised)
                error = describe(raised)
        del self._running[job.name]
        self._emit(
            JobFinished(name=job.name, error=STOPPED if self._stopping else error, source=LIBRARY)
        )

    def wait_for_quick_ones(self) -> bool:
        """For a clock under test, which must not run on past a job that is about to end."""
        fresh, self._fresh = self._fresh, []
        _join(fresh, time.monotonic() + _QUICK)
        return bool(fresh)

    def stop(self, deadline: float) -> None:
        self._stopping = True
        for job, _ in list(self._running.values()):
            job.cancelled.set()
        _join([thread for _, thread in list(self._running.values())], deadline)
        for _, callback in list(self.registered.values()):
            callback.close()


def _join(threads: list[threading.Thread], deadline: float) -> None:
    for thread in threads:
        if thread is not threading.current_thread():
            thread.join(max(0.0, deadline - time.monotonic()))
