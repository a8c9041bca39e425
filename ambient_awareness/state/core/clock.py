"""The time, the ticks, and the gaps between them."""

from ambient_awareness.events import Tick
from ambient_awareness.events.core import ClockStepped, ZoneChanged
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.core.shifting import shifted
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject("clock")


class Fields(FieldsOf, subject=SUBJECT):
    now: Instant = 0.0
    observed_at: Instant | None = None
    ticks: int = 0
    stepped: float = 0.0  # The sum of the clock's steps, which a user who is put away has missed.
    resumed_at: Instant = 0.0  # The end of the last gap, from which silences count.


@SUBJECT.folds(Tick)
def _tick(state: State, event: Tick, at: float) -> State:
    if event.gap is not None:
        # In a recording of 0.1.0 this is all that shows a step back.
        observed_at = state.observed_at and min(state.observed_at, at)
        state = evolve(state, now=at, resumed_at=at, observed_at=observed_at)
    return evolve(state, ticks=state.ticks + 1)


@SUBJECT.folds(ClockStepped)
def _stepped(state: State, event: ClockStepped, at: float) -> State:
    return evolve(shifted(state, event.seconds), now=at)


@SUBJECT.folds(ZoneChanged)
def _zone(state: State, event: ZoneChanged, at: float) -> State:
    return evolve(state, machine_zone=event.machine_zone)
