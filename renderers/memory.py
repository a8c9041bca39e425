"""The `Memory:` line."""

from collections.abc import Iterator

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot
from ambient_awareness.state import State


def memory_lines(state: State, user: str | None) -> Iterator[Line]:
    if state.memory and (layers := state.memory.layers):
        items = [f"{count} {clean(name, 30)}" for name, count in layers.items()]
        # A count is jitter until it has about doubled.
        gist = repr([(name, count.bit_length()) for name, count in layers.items()])
        yield Line("memory", "Memory", items=items, gist=gist)


SLOTS = [Slot("memory", memory_lines, place=220, priority=10)]
