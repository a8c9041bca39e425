"""How the host says that it feels."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness import events
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.mappings import folds

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


@folds(events.Affect)
def _affect(state: State, event: events.Affect, at: float) -> State:
    return evolve(state, affect=event)
