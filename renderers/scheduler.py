"""The `Scheduler:` and `Routines:` lines."""

from collections.abc import Iterator

from ambient_awareness.events import Routines, Scheduler
from ambient_awareness.renderers.line import Line, Slot
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.subjects.jobs import JobRecord


def _jobs(state: State) -> list[JobRecord]:
    """The library's own are not worth a line until one of them has run."""
    jobs = [job for job in state.jobs.values() if job.plan]
    return jobs if any(job.runs or not (job.plan and job.plan.builtin) for job in jobs) else []


def _own_scheduler(state: State) -> Scheduler | None:
    jobs = _jobs(state)
    runs, active = sum(job.runs for job in jobs), sum(job.running for job in jobs)
    return Scheduler(iteration=runs, active=active) if jobs else None


def _own_routines(state: State) -> Routines | None:
    jobs = _jobs(state)
    executing = sum(job.running for job in jobs)
    return Routines(enabled=len(jobs), total=len(jobs), executing=executing) if jobs else None


def scheduler_lines(state: State, audience: Audience) -> Iterator[Line]:
    if each := state.scheduler or _own_scheduler(state):
        jobs = f"{each.active} job{'s' * (each.active != 1)} active"
        jobs += f", {each.queued} queued" if each.queued else ""
        yield Line("scheduler", "Scheduler", f"iter {each.iteration}, {jobs}", gist=jobs)


def routines_lines(state: State, audience: Audience) -> Iterator[Line]:
    if each := state.routines or _own_routines(state):
        executing = f", {each.executing} executing" if each.executing else ""
        yield Line("routines", "Routines", f"{each.enabled}/{each.total} enabled{executing}")


SLOTS = [
    Slot("scheduler", scheduler_lines, place=140, priority=21),
    Slot("routines", routines_lines, place=150, priority=20),
]
