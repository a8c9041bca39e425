"""The `LLM:` line."""

from collections.abc import Iterator

from ambient_awareness.renderers.alerts import is_said_in_alerts
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State


def llm_lines(state: State, audience: Audience) -> Iterator[Line]:
    shown = [
        each
        for each in state.backends.visible_to(audience.user)
        if not is_said_in_alerts(state, audience, f"backend:{each.name}", each.user)
    ]
    if shown:
        backends = sorted(shown, key=lambda each: (each.ok, each.name))
        items = [f"{clean(each.name, 40)}:{'OK' if each.ok else 'DOWN'}" for each in backends]
        yield Line("llm", "LLM", items=items, separator=" ")


SLOTS = [Slot("llm", llm_lines, place=190, priority=65, varies="for_owners")]
