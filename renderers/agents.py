"""The `Agents:` line."""

from collections.abc import Iterator

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, untracked
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State


def agents_lines(state: State, audience: Audience) -> Iterator[Line]:
    """The library's own investigators show too, unless the host reports on that name."""
    alerts = (
        alert
        for alert in state.alerts.visible_to(audience.user)
        if alert.deadline is not None and not audience.profile.only_own
    )
    agents = {alert.investigator: "investigating" for alert in alerts if alert.investigator}
    agents |= {
        e.agent: e.activity or ""
        for e in state.agents.visible_to(audience.user)
        if audience.sees(e)
    }
    if agents:
        items = [f"{clean(name, 40)}({clean(agents[name], 60)})" for name in sorted(agents)]
        tail = untracked(state, "agents", audience)
        yield Line("agents", "Agents", f"{len(items)} active: ", items, tail=tail)


SLOTS = [Slot("agents", agents_lines, place=170, priority=45, varies="for_owners")]
