"""What the host's agents are doing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import AgentActivity
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.mappings import folds, keep

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


@folds(AgentActivity)
def _agent(state: State, event: AgentActivity, at: float) -> State:
    if event.activity is None:
        return evolve(state, agents=state.agents.without(event.agent))
    return keep(state, "agents", event.agent, event)
