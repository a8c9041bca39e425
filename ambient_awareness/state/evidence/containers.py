"""The containers of an engine."""

from ambient_awareness.events import ContainersStatus, Tick
from ambient_awareness.state.evidence.rosters import drop_if_unchecked, take_roster
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject("containers", samples=["containers"], listed=["containers"], polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    containers: ContainersStatus | None = None


@SUBJECT.folds(ContainersStatus)
def _status(state: State, event: ContainersStatus, at: float) -> State:
    return take_roster(state, "container", event, at)


@SUBJECT.folds(Tick)
def _tick(state: State, event: Tick, at: float) -> State:
    return drop_if_unchecked(state, "container", at)
