"""What the host's agents are doing."""

from ambient_awareness.events import AgentActivity
from ambient_awareness.events.base import owner_of
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.by_user import NONE_OWNED, Owned, scoped
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject("agents", listed=["agents"], private=["agents"])


class Fields(FieldsOf, subject=SUBJECT):
    agents: Owned[str, AgentActivity] = NONE_OWNED


@SUBJECT.folds(AgentActivity)
def _agent(state: State, event: AgentActivity, at: float) -> State:
    key = scoped(event.agent, owner_of(event))
    if event.activity is None:
        return evolve(state, agents=state.agents.without(key))
    return keep_owned(state, "agents", key, event, section="agents")
