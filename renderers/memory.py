"""The `Memory:` line."""

from collections.abc import Iterator

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.keeping import latest


def memory_lines(state: State, audience: Audience) -> Iterator[Line]:
    if (memory := latest(state, "memory", audience.user)) and (layers := memory.layers):
        items = [f"{count} {clean(name, 30)}" for name, count in layers.items()]
        # A count is jitter until it has about doubled.
        gist = repr([(name, count.bit_length()) for name, count in layers.items()])
        yield Line("memory", "Memory", items=items, gist=gist)


SLOTS = [Slot("memory", memory_lines, place=220, priority=10, varies="for_owners")]
