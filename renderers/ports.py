"""The `Listening:` line of each workspace."""

from collections.abc import Iterator

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.renderers.workspaces import workspace_label
from ambient_awareness.state import State
from ambient_awareness.state.subjects.workspaces import workspace_at

_SHOWN = 8


def listening_lines(state: State, audience: Audience) -> Iterator[Line]:
    for path, status in sorted(state.open_ports.items()):
        if shown := status.ports[:_SHOWN]:
            yield Line(
                "listening",
                workspace_label("Listening", workspace_at(state, path)),
                items=[f"{each.port} {clean(each.program, 30)}" for each in shown],
                more=status.more + len(status.ports) - len(shown),
                reports=[status],
            )


# Urgent, as news that an open turn has read may be taken back, and the line must then correct it.
SLOTS = [Slot("listening", listening_lines, place=86, priority=3, urgent=True)]
