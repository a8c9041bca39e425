"""What the host's agents are doing."""

from collections.abc import Hashable

from ambient_awareness.events.base import Ownable
from ambient_awareness.events.fields import Name


class AgentActivity(Ownable):
    """`activity` is `None` when the agent has finished."""

    agent: Name
    activity: str | None

    def merge_key(self) -> Hashable:
        return self.kind, self.agent, self.user
