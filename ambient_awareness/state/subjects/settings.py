"""The settings of the run, and what is registered with it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import Configured
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.mappings import folds

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


@folds(Configured)
def _settings(state: State, event: Configured, at: float) -> State:
    return evolve(
        state,
        settings=event.settings,
        machine_zone=event.machine_zone,
        investigators=event.investigators,
        remedies=event.remedies,
    )
