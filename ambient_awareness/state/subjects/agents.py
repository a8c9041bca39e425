"""What the host's agents are doing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import AgentActivity
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.state.mappings import keep
from ambient_awareness.state.subject import FieldsOf, Subject

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


SUBJECT = Subject("agents", listed=["agents"])


class Fields(FieldsOf, subject=SUBJECT):
    agents: FrozenDict[str, AgentActivity] = EMPTY


@SUBJECT.folds(AgentActivity)
def _agent(state: State, event: AgentActivity, at: float) -> State:
    if event.activity is None:
        return evolve(state, agents=state.agents.without(event.agent))
    return keep(state, "agents", event.agent, event)
