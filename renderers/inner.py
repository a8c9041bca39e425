"""The `Inner:` line."""

from collections.abc import Iterator

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.keeping import latest


def inner_lines(state: State, audience: Audience) -> Iterator[Line]:
    if inner := latest(state, "inner", audience.user):
        said = {"Thinking": inner.thinking, "Focus": inner.focus, "Mood": inner.mood}
        parts = [f"{title}: {clean(text)}" for title, text in said.items() if text]
        if inner.background:
            parts.append(f"{inner.background} bg process{'es' * (inner.background > 1)}")
        if parts:
            yield Line("inner", "Inner", joined(parts))


SLOTS = [Slot("inner", inner_lines, place=130, priority=30, varies="for_owners")]
