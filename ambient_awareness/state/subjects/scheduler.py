"""The host's scheduler and routines."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness import events
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.mappings import folds

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


@folds(events.Scheduler)
def _scheduler(state: State, event: events.Scheduler, at: float) -> State:
    return evolve(state, scheduler=event)


@folds(events.Routines)
def _routines(state: State, event: events.Routines, at: float) -> State:
    return evolve(state, routines=event)
