"""What each workspace can run, and what is wrong with its environment."""

from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.workspace import ProjectStatus
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject("project", listed={"projects": "run"}, per_workspace=["projects"], polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    projects: FrozenDict[str, ProjectStatus] = EMPTY


@SUBJECT.folds(ProjectStatus)
def _project(state: State, event: ProjectStatus, at: float) -> State:
    if event.workspace in state.projects:  # It keeps its place, and so does its line.
        return evolve(state, projects=state.projects.replace(event.workspace, event))
    return keep(state, "projects", event.workspace, event)
