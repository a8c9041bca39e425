"""The `Interrupts:` line."""

from collections.abc import Sequence

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import ESSENTIAL, Line
from ambient_awareness.state.subjects.interrupts import Interruption


def interrupts_line(waiting: Sequence[Interruption]) -> Line:
    events = [each.event for each in waiting]
    items = [
        ("" if each.priority == "normal" else f"[{each.priority}] ") + clean(each.text, 200)
        for each in events
    ]
    return Line("interrupts", "Interrupts", items=items, separator="; ", priority=ESSENTIAL + 2)
