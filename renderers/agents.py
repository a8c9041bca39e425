"""The `Agents:` line."""

from collections.abc import Iterator

from ambient_awareness.events import AgentActivity
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, untracked
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.durations import duration

_DOUBTFUL_AFTER = 600


def agents_lines(state: State, audience: Audience) -> Iterator[Line]:
    """The library's own investigators show too, unless the host reports on that name."""
    alerts = (
        alert
        for alert in state.alerts.visible_to(audience.user)
        if alert.deadline is not None and not audience.profile.only_own
    )
    agents = {alert.investigator: "investigating" for alert in alerts if alert.investigator}
    reports = {e.agent: e for e in state.agents.visible_to(audience.user) if audience.sees(e)}
    agents |= {name: each.activity or "" for name, each in reports.items()}
    if agents:
        items = [
            f"{clean(name, 40)}({clean(agents[name], 60)}){_silence(state, reports.get(name))}"
            for name in sorted(agents)
        ]
        silent = sorted(name for name, each in reports.items() if _silence(state, each))
        tail = untracked(state, "agents", audience)
        gist = repr((sorted(agents.items()), silent, tail)) if silent else None
        yield Line("agents", "Agents", f"{len(items)} active: ", items, tail=tail, gist=gist)


def _silence(state: State, report: AgentActivity | None) -> str:
    """An agent that has died never says that it has finished."""
    seconds = state.now - (report.at or 0) if report else 0
    return f" as of {duration(seconds)} ago" if seconds >= _DOUBTFUL_AFTER else ""


SLOTS = [Slot("agents", agents_lines, place=170, priority=45, varies="for_owners")]
