"""The machine and the host application: load, services, backends and the host's own state."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ambient_awareness import events
from ambient_awareness.events.base import LIBRARY, RESTORED
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.crashes import note_crash
from ambient_awareness.state.feed import HIGH, LOW
from ambient_awareness.state.handlers import folds, keep
from ambient_awareness.state.news import tell
from ambient_awareness.state.problems import HOUR, clear_problem, report_problem

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


@dataclass(frozen=True)
class Remediations:
    auto: int = 0
    succeeded: int = 0
    failed: int = 0
    escalated: int = 0


@folds(events.SystemLoad)
def _load(state: State, event: events.SystemLoad, at: float) -> State:
    return evolve(state, load=event)


@folds(events.Orchestrator)
def _orchestrator(state: State, event: events.Orchestrator, at: float) -> State:
    return evolve(state, orchestrator=event)


@folds(events.Affect)
def _affect(state: State, event: events.Affect, at: float) -> State:
    return evolve(state, affect=event)


@folds(events.InnerLife)
def _inner(state: State, event: events.InnerLife, at: float) -> State:
    return evolve(state, inner=event)


@folds(events.Scheduler)
def _scheduler(state: State, event: events.Scheduler, at: float) -> State:
    return evolve(state, scheduler=event)


@folds(events.Routines)
def _routines(state: State, event: events.Routines, at: float) -> State:
    return evolve(state, routines=event)


@folds(events.Baseline)
def _baseline(state: State, event: events.Baseline, at: float) -> State:
    return evolve(state, baseline=event)


@folds(events.Memory)
def _memory(state: State, event: events.Memory, at: float) -> State:
    """A host's own report wins over the library's counts."""
    if event.source == LIBRARY and state.memory and state.memory.source not in (LIBRARY, RESTORED):
        return state
    return evolve(state, memory=event)


@folds(events.GpuLoad)
def _gpu(state: State, event: events.GpuLoad, at: float) -> State:
    return keep(state, "gpus", str(event.index), event)


def note_if_new(state: State, key: str, at: float) -> State:
    if key in state.alerts and state.alerts[key].standing:
        return state
    return note_crash(state, key, key.replace(":", " ", 1), at)


@folds(events.BackendHealth)
def _backend(state: State, event: events.BackendHealth, at: float) -> State:
    state, key = keep(state, "backends", event.name, event), f"backend:{event.name}"
    if event.ok:
        return clear_problem(state, key, at, f"backend {event.name} is back up")
    state = note_if_new(state, key, at)
    text = f"backend {event.name} is down" + (f": {event.detail}" if event.detail else "")
    return report_problem(state, key, text, "warning", at)


@folds(events.ServiceHealth)
def _service(state: State, event: events.ServiceHealth, at: float) -> State:
    state, key = keep(state, "services", event.name, event), f"service:{event.name}"
    text = f"service {event.name} is {event.status}"
    if event.status == "healthy":
        return clear_problem(state, key, at, f"{text} again")
    text += f": {event.detail}" if event.detail else ""
    state = note_if_new(state, key, at)
    return report_problem(
        state, key, text, "critical" if event.status == "critical" else "warning", at
    )


@folds(events.Remediation)
def _remediation(state: State, event: events.Remediation, at: float) -> State:
    done, name, key = state.remediations, event.name, f"remediation:{event.name}"
    counts = {event.outcome: getattr(done, event.outcome) + 1, "auto": done.auto + event.auto}
    state = evolve(state, remediations=evolve(done, **counts))
    if event.outcome == "failed":
        text = f"remediation {name} failed" + (f": {event.detail}" if event.detail else "")
        return report_problem(state, key, text, "warning", at, expires_at=at + HOUR)
    if event.outcome == "escalated":
        text = f"remediation {name} escalated" + (": no attempts left" if event.key else "")
        return tell(state, "remediation", text, at, subject=key, importance=HIGH)
    state = clear_problem(state, key, at)
    one, many = ("auto-fix", "auto-fixes") if event.auto else ("fix", "fixes")
    text, plural = f"1 remediation {one} ({name})", f"remediation {many}"
    return tell(state, "remediation", text, at, subject=one, importance=LOW, plural=plural)
