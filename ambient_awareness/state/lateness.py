"""Events that arrive after a later one on their topic, and so change nothing.

The fold goes by `at` alone. An event that the library stamped always counts, whatever the clock
or another thread did meanwhile: the live loop sees to that with `noting_date` and `in_its_turn`.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ambient_awareness import events
from ambient_awareness.events import Event
from ambient_awareness.events.base import LIBRARY, owner_of
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.machine import ProcessHealth
from ambient_awareness.state.alerts import topic_times
from ambient_awareness.state.alerts.problems import slot_for
from ambient_awareness.state.by_user import owned, scoped
from ambient_awareness.state.model import State
from ambient_awareness.state.people import commitments

Times = Iterable[float | None]


def _kept(field: str, key: Callable[[Any], str]) -> Callable[[State, Any], Times]:
    return lambda state, event: [getattr(getattr(state, field).get(key(event)), "at", None)]


def _shared(field: str) -> Callable[[State, Any], Times]:
    return lambda state, event: [getattr(getattr(state, field), "at", None)]


def _latest(field: str) -> Callable[[State, Any], Times]:
    def times(state: State, event: Event) -> Times:
        user = owner_of(event)
        own = user and getattr(state, f"own_{field}").get(scoped(field, user))
        return [getattr(own if user else getattr(state, field), "at", None)]

    return times


def _by_name(event: Any) -> str:
    return scoped(event.name, owner_of(event))


def _problem_began(state: State, event: Any) -> Times:
    alert = state.alerts.get(slot_for(state, event.key, owner_of(event)))
    return [alert.since] if alert else []


def _problem_reported(state: State, event: events.ProblemCleared) -> Times:
    """A report of health raises its problem anew each time."""
    kind, _, name = event.key.partition(":")
    reports: Mapping[str, Mapping[str, Event]] = {
        "service": state.services,
        "backend": state.backends,
        "process": state.processes,
    }
    report = reports.get(kind, {}).get(scoped(name, owner_of(event)))
    return [*_problem_began(state, event), report.at if report else None]


def _task(state: State, event: events.Task) -> Times:
    before = state.tasks.get(owned(event.name, event.user))
    if before is None:
        return []
    # A run may begin as an earlier one of its name is ending.
    overlaps = event.status == "running" and before.began and (event.began or 0) > before.began
    return [] if overlaps else [before.at]


def _interrupt(state: State, event: events.Interrupt | events.InterruptCleared) -> Times:
    held = state.interrupts.get(owned(event.id, event.user))
    return [held.event.at if held else None]


# By class, the time of what the state holds on an event's topic. `topic_times` has the rest.
_HELD: dict[type[Event], Callable[[State, Any], Times]] = {
    events.SystemLoad: _shared("load"),
    events.Orchestrator: _latest("orchestrator"),
    events.Affect: _latest("affect"),
    events.InnerLife: _latest("inner"),
    events.Memory: _latest("memory"),
    events.Scheduler: _shared("scheduler"),
    events.Routines: _shared("routines"),
    events.Baseline: _shared("baseline"),
    events.GpuLoad: _kept("gpus", lambda event: str(event.index)),
    ProcessHealth: _kept("processes", lambda event: event.name),
    events.ServiceHealth: _kept("services", _by_name),
    events.BackendHealth: _kept("backends", _by_name),
    events.Fact: _kept("facts", _by_name),
    events.Goal: _kept("goals", lambda event: owned(event.name, event.user)),
    events.AgentActivity: _kept("agents", lambda event: scoped(event.agent, owner_of(event))),
    events.Commitment: _kept("commitments", commitments.key_of),
    events.CommitmentCancelled: _kept("commitments", commitments.key_of),
    events.Task: _task,
    events.Interrupt: _interrupt,
    events.InterruptCleared: _interrupt,
    events.Problem: _problem_began,
    events.ProblemCleared: _problem_reported,
    events.AlertAcknowledged: _problem_began,
    events.InvestigationFinished: _problem_began,
}


def outdated_at(state: State, event: Event) -> float | None:
    """The time of the later event on its topic, if there has been one."""
    at = event.at or 0.0
    if state.is_first_release or event.source == LIBRARY:
        return None
    find = next((_HELD[each] for each in type(event).__mro__ if each in _HELD), None)
    times = [*(find(state, event) if find else ()), topic_times.time_of(state, event)]
    latest = max(each or 0.0 for each in times)
    # A sender that dates by whole seconds may have meant any instant of that second.
    return latest if at < (latest // 1 if at % 1 == 0 else latest) else None


class Dated(float):
    """A time that the sender gave, on its way from `emit` to the fold."""


def noting_date(given: Event | Mapping[str, Any], admitted: Event) -> Event:
    at = given.at if isinstance(given, Event) else given.get("at")
    return admitted if at is None else evolve(admitted, at=Dated(admitted.at or 0))


def in_its_turn(state: State, event: Event) -> Event:
    """Ready to be folded and recorded: a stamp that would make it late is brought forward."""
    at = event.at or 0.0
    if type(at) is Dated:
        return evolve(event, at=float(at))
    if at < state.now and (later := outdated_at(state, event)):
        return evolve(event, at=later)
    return event
