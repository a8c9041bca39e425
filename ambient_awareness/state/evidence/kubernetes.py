"""The workloads of a Kubernetes cluster."""

from ambient_awareness.events import Tick, WorkloadsStatus
from ambient_awareness.state.evidence.rosters import drop_if_unchecked, take_roster
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject(
    "kubernetes", samples={"workloads": "kubernetes"}, listed=["workloads"], polled=True
)


class Fields(FieldsOf, subject=SUBJECT):
    workloads: WorkloadsStatus | None = None


@SUBJECT.folds(WorkloadsStatus)
def _status(state: State, event: WorkloadsStatus, at: float) -> State:
    return take_roster(state, "workload", event, at)


@SUBJECT.folds(Tick)
def _tick(state: State, event: Tick, at: float) -> State:
    return drop_if_unchecked(state, "workload", at)
