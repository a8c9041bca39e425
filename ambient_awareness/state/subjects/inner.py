"""What the host says that it is thinking."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness import events
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.mappings import folds

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


@folds(events.InnerLife)
def _inner(state: State, event: events.InnerLife, at: float) -> State:
    return evolve(state, inner=event)
