"""The `Interrupts:` line."""

from collections.abc import Sequence

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import ESSENTIAL, Line, clipped
from ambient_awareness.state import State
from ambient_awareness.state.subjects.interrupts import Interruption
from ambient_awareness.state.subjects.news import MAX_NOTE


def interrupts_line(waiting: Sequence[Interruption], state: State) -> Line:
    items, in_full = [], []
    for each in waiting:
        text, priority = each.event.text, each.event.priority
        lead = "" if priority == "normal" else f"[{priority}] "
        # Advice is under `Alerts:` too, so here it takes only what room is left.
        items.append(lead + (clean(text, 200) if each.of_alert else clipped(text, state)))
        in_full.append(lead + clean(text, MAX_NOTE))
    return Line(
        "interrupts",
        "Interrupts",
        items=items,
        separator="; ",
        in_full=in_full,
        priority=ESSENTIAL + 2,
    )
