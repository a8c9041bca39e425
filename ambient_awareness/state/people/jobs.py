"""The idle gate: a job is due when it is checked and nobody has spoken for long enough.

A quiet period begins with the last `user_message`, or with the very first start. It is in the
state, so a restart neither resets nor skips it.
"""

from ambient_awareness.events import Configured, Event, JobFinished, JobStarted, Tick, UserMessage
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.core import JobPlan
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.origin import OWN_WORK
from ambient_awareness.events.values import Value
from ambient_awareness.state.alerts.alerts import STOPPED
from ambient_awareness.state.subject import FieldsOf, State, Subject

_TICK_JITTER = 0.5


class JobRecord(Value, kw_only=True):
    """`plan` is `None` while the job is not registered. Quiet periods go by `State.messages`."""

    plan: JobPlan | None
    checked_at: Instant
    due: bool = False
    running: bool = False
    ran_in: int | None = None
    runs: int = 0


SUBJECT = Subject("jobs")


class Fields(FieldsOf, subject=SUBJECT):
    jobs: FrozenDict[str, JobRecord] = EMPTY
    quiet_since: Instant | None = None
    messages: int = 0  # From all users.


def decide(state: State, now: float) -> list[Event]:
    return [
        JobStarted(name=name, at=now, source=LIBRARY) for name, job in state.jobs.items() if job.due
    ]


def _put(state: State, name: str, **changes: object) -> State:
    return evolve(state, jobs=state.jobs.replace(name, evolve(state.jobs[name], **changes)))


@SUBJECT.folds(Configured)
def _configured(state: State, event: Configured, at: float) -> State:
    # A job that is registered only after the start must still find that it has run already.
    jobs = {
        name: evolve(job, plan=None, due=False) for name, job in list(state.jobs.items())[-256:]
    }
    for plan in event.jobs:
        jobs[plan.name] = evolve(
            jobs.get(plan.name) or JobRecord(plan=plan, checked_at=at), plan=plan
        )
    quiet_since = at if state.quiet_since is None else state.quiet_since
    return evolve(state, jobs=FrozenDict(jobs), quiet_since=quiet_since)


@SUBJECT.folds(UserMessage)
def _activity(state: State, event: UserMessage, at: float) -> State:
    if event.source and event.source.startswith(OWN_WORK):
        return state
    return evolve(state, quiet_since=max(at, state.quiet_since or 0), messages=state.messages + 1)


@SUBJECT.folds(Tick)
def _check(state: State, event: Tick, at: float) -> State:
    if event.gap is not None and (state.quiet_since or 0) > at:  # The clock was stepped back.
        state = evolve(state, quiet_since=at)
    for name, job in state.jobs.items():
        if job.plan and abs(at - job.checked_at) >= job.plan.every - _TICK_JITTER:
            is_quiet = at - (state.quiet_since or 0) >= job.plan.idle
            is_owed = job.plan.repeat or job.ran_in != state.messages
            state = _put(state, name, checked_at=at, due=is_quiet and is_owed and not job.running)
    return state


@SUBJECT.folds(JobStarted)
def _started(state: State, event: JobStarted, at: float) -> State:
    if (job := state.jobs.get(event.name)) is None:
        return state
    return _put(
        state, event.name, due=False, running=True, ran_in=state.messages, runs=job.runs + 1
    )


@SUBJECT.folds(JobFinished)
def _finished(state: State, event: JobFinished, at: float) -> State:
    if (job := state.jobs.get(event.name)) is None:
        return state
    ran_in = None if event.error == STOPPED else job.ran_in  # One that was cut short is owed.
    return _put(state, event.name, running=False, ran_in=ran_in)
