"""The time, the ticks, and the gaps between them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import Tick
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.subject import FieldsOf, Subject

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


SUBJECT = Subject("clock")


class Fields(FieldsOf, subject=SUBJECT):
    now: float = 0.0
    observed_at: float | None = None
    ticks: int = 0
    resumed_at: float = 0.0  # The end of the last gap, from which silences count.


@SUBJECT.folds(Tick)
def _tick(state: State, event: Tick, at: float) -> State:
    if event.gap is not None:
        # The clock may have been stepped back, and nothing was observed in the future.
        observed_at = state.observed_at and min(state.observed_at, at)
        state = evolve(state, now=at, resumed_at=at, observed_at=observed_at)
    return evolve(state, ticks=state.ticks + 1)
