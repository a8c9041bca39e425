"""The `Insights:` line."""

from collections.abc import Iterator

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State


def insights_lines(state: State, audience: Audience) -> Iterator[Line]:
    if insights := list(filter(audience.sees, state.insights.visible_to(audience.user))):
        ranked = sorted(insights, key=lambda e: (e.severity == "info", -(e.at or 0)))
        items = [clean(each.text, 120) for each in ranked[:8]]
        yield Line(
            "insights", "Insights", items=items, separator="; ", more=len(ranked) - len(items)
        )


SLOTS = [Slot("insights", insights_lines, place=100, priority=75, varies="for_owners", urgent=True)]
