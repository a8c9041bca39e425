"""The `LLM:` line."""

from collections.abc import Iterator

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot
from ambient_awareness.state import State


def llm_lines(state: State, user: str | None) -> Iterator[Line]:
    if state.backends:
        backends = sorted(state.backends.values(), key=lambda each: (each.ok, each.name))
        items = [f"{clean(each.name, 40)}:{'OK' if each.ok else 'DOWN'}" for each in backends]
        yield Line("llm", "LLM", items=items, separator=" ")


SLOTS = [Slot("llm", llm_lines, place=190, priority=65)]
