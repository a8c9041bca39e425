"""The job actor: it starts the jobs that are due, and calls them off when a user is back."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.listener import Listener
from ambient_awareness.actors.runtime.runner import Flag, Runner
from ambient_awareness.events import Event, JobFinished, JobStarted
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.bus import Elsewhere
from ambient_awareness.events.core import JobPlan
from ambient_awareness.events.log import describe
from ambient_awareness.state import State
from ambient_awareness.state.alerts.alerts import STOPPED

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
        self.running: dict[str, Job] = {}
        self.deposed: set[str] = set()  # Those that were called off as this replica lost the lead.
        self.is_closing = False
        self._emit, self._faults = emit, faults
        self.runner = Runner("job")

    def start(self, job: Job) -> None:
        if job.name in self.running:
            return  # From before a restart. Its end is this run's end too.
        self.deposed.discard(job.name)
        if self.is_closing:
            self.finish(job.name, STOPPED)
            return

        def run() -> None:
            _, callback = self.registered[job.name]
            callback(*callback.arguments(job), given_up=job.cancelled.is_set)

        def ended(result: None, error: BaseException | None) -> None:
            is_deposed = job.name in self.deposed
            is_called_off = job.cancelled and not isinstance(error, Exception | None)
            if not (is_called_off or is_deposed):
                self._faults.update(f"job {job.name}", error)
            failure = None if error is None or is_called_off else describe(error)
            del self.running[job.name]
            if not is_deposed:  # Or it would end the run that the new leader has begun.
                self.finish(job.name, STOPPED if self.is_closing else failure)

        self.running[job.name] = job
        self.runner.start(job.name, job.name, run, ended)

    def finish(self, name: str, error: str | None) -> None:
        self._emit(JobFinished(name=name, error=error, source=LIBRARY))


class JobActor(Listener):
    def __init__(self, jobs: Jobs, faults: Faults, leads: Callable[[], bool]) -> None:
        super().__init__("jobs", faults)
        self._leads = leads
        self._jobs, jobs.is_closing = jobs, False
        self._due: deque[Job] = deque()
        self._state = State()
        self._has_fresh_ones = False

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        before, self._state = self._state, state
        due = [Job(each.name, state.now) for each in folded if type(each) is JobStarted]
        self._due += () if isinstance(folded, Elsewhere) else due
        if self._jobs.deposed if self._leads() else self._jobs.running:
            return True
        has_spoken = state.messages != before.messages
        return bool(due) or (has_spoken and any(job.running for job in state.jobs.values()))

    def handle(self) -> None:
        jobs = self._jobs
        while self._due:
            job = self._due.popleft()
            if self._leads():
                jobs.start(job)
                self._has_fresh_ones = True
            else:
                jobs.deposed.add(job.name)
        state, leads = self._state, self._leads()
        for name, job in list(jobs.running.items()):
            if not leads:
                jobs.deposed.add(name)
            is_back = name in state.jobs and state.jobs[name].ran_in != state.messages
            if is_back or jobs.is_closing or not leads:
                job.cancelled.set()
        # A lease may lapse and be renewed with no other leader between, who would have ended these.
        for name in jobs.deposed - jobs.running.copy().keys() if leads else ():
            jobs.deposed.discard(name)
            if name in state.jobs and state.jobs[name].running:
                jobs.finish(name, STOPPED)

    def wait_for_quick_ones(self) -> bool:
        """For a clock under test, which must not run on past a job that is about to end."""
        fresh, self._has_fresh_ones = self._has_fresh_ones, False
        if fresh:
            self._jobs.runner.join(time.monotonic() + _QUICK)
        return fresh

    def close(self, deadline: float) -> None:
        """Start nothing more, call off the jobs that run, and wait for them. Any thread."""
        self._jobs.is_closing = True
        self.handle_soon()
        self.wait_handled(deadline)
        self._jobs.runner.join(deadline)
        for _, callback in list(self._jobs.registered.values()):
            callback.close()
