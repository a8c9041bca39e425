"""The machine that each workspace is on."""

from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.events.workspace import WorkspaceHost
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject("here", per_workspace={"here": "project"})


class Fields(FieldsOf, subject=SUBJECT):
    here: FrozenDict[str, WorkspaceHost] = EMPTY


@SUBJECT.folds(WorkspaceHost)
def _here(state: State, event: WorkspaceHost, at: float) -> State:
    return keep(state, "here", event.workspace, event)
