"""The load of each GPU."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness import events
from ambient_awareness.state.mappings import folds, keep

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


@folds(events.GpuLoad)
def _gpu(state: State, event: events.GpuLoad, at: float) -> State:
    return keep(state, "gpus", str(event.index), event)
