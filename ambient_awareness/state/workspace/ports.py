"""What listens in each workspace, and the news of ports that come and go."""

from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.workspace import PortsStatus
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.users import cursors
from ambient_awareness.state.subject import FieldsOf, State, Subject
from ambient_awareness.state.workspace.workspaces import workspace_at

SUBJECT = Subject("ports", per_workspace=["open_ports"], polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    open_ports: FrozenDict[str, PortsStatus] = EMPTY


@SUBJECT.folds(PortsStatus)
def _ports(state: State, event: PortsStatus, at: float) -> State:
    path, before = event.workspace, state.open_ports.get(event.workspace)
    state = keep(state, "open_ports", path, event)
    if before is None:
        return state
    where = workspace_at(state, path).where
    for one, other, has_come in ((before, event, False), (event, before, True)):
        for each in one.ports:
            is_beyond = other.more and (not other.ports or each.port > other.ports[-1].port)
            if each in other.ports or is_beyond:
                continue
            came = f"{each.program} now listens on {each.port}{where}"
            went = f"{each.program} stopped listening on {each.port}{where}"
            text, opposite = (came, went) if has_come else (went, came)
            state = _tell_or_take_back(state, f"{path} {each.port}", text, opposite, at)
    return state


def _tell_or_take_back(state: State, subject: str, text: str, opposite: str, at: float) -> State:
    """A change that is undone before anyone has heard of it, like a restart, is no news."""
    key = "listening", f"={subject}"
    last = next((i for i in reversed(state.news) if (i.section, i.subject) == key), None)
    if (
        last
        and last.text == opposite
        and not any(cursor.has_read(last) for cursor in cursors(state))
    ):
        return evolve(state, news=tuple(item for item in state.news if item is not last))
    return tell(state, "listening", text, at, subject=subject)
