"""The `Processes:` line."""

from collections.abc import Iterator, Mapping

from ambient_awareness.renderers.alerts import is_said_in_alerts
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, first_of
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State

MAX_LISTED = 3


def processes_lines(state: State, audience: Audience) -> Iterator[Line]:
    watched = [
        each
        for each in sorted(state.processes.values(), key=lambda each: (each.status, each.name))
        if not is_said_in_alerts(state, audience, f"process:{each.name}", None)
    ]
    states = [f"{clean(e.name, 40)}:{'DOWN' if e.status == 'gone' else 'OK'}" for e in watched]
    groups: list[tuple[str, Mapping[str, float | None], str]] = []
    if load := state.process_load:
        groups += [("CPU", load.cpu, "{:.0f}%"), ("RAM", load.ram_gb, "{:.1f}GB")]
    for card in sorted(state.gpus.values(), key=lambda card: card.index):
        title = f"VRAM#{card.index}" if len(state.gpus) > 1 else "VRAM"
        groups.append((title, card.holders, "{:.1f}GB"))
    items, gist = [first_of(states[:8], len(states), " ")] if states else [], list(states)
    for title, amounts, form in groups:
        if names := sorted(amounts, key=lambda name: (-(amounts[name] or 0), name))[:MAX_LISTED]:
            shown = [
                clean(name, 30)
                + ("" if amounts[name] is None else " " + form.format(amounts[name]))
                for name in names
            ]
            items.append(f"{title}: {first_of(shown, len(amounts))}")
            gist.append(f"{title} {sorted(names)}")
    if items:
        yield Line("processes", "Processes", items=items, separator=" | ", gist=repr(gist))


SLOTS = [Slot("processes", processes_lines, place=110, priority=50)]
