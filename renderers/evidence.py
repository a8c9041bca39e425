"""The `Containers:` and `Workloads:` lines."""

from collections.abc import Iterator

from ambient_awareness.events.evidence import Roster, Trouble
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State

_MOST_REMARKS = 6


def trouble_words(trouble: Trouble, limit: int = 200) -> str:
    name = f"{clean(trouble.name, 60)} {clean(trouble.state, 40)}"
    return joined([name, clean(trouble.reason, limit)], ", ")


def _lines(section: str, roster: Roster | None) -> Iterator[Line]:
    if roster is None:
        return
    remarks = [clean(each, 160) for each in roster.remarks[:_MOST_REMARKS]]
    counts = {"healthy": roster.healthy, "starting": roster.starting}
    rest = joined([", ".join(f"{n} {word}" for word, n in counts.items() if n), *remarks])
    items = [trouble_words(each) for each in roster.troubles]
    yield Line(
        section,
        section.capitalize(),
        items=items,
        separator="; ",
        more=roster.more,
        tail=(rest and f" | {rest}") if items else rest or "none",
        # Counts move all day in a healthy system.
        gist=repr([[(each.name, each.state) for each in roster.troubles], remarks]),
    )


def containers_lines(state: State, audience: Audience) -> Iterator[Line]:
    return _lines("containers", state.containers)


def workloads_lines(state: State, audience: Audience) -> Iterator[Line]:
    return _lines("workloads", state.workloads)


SLOTS = [
    Slot("containers", containers_lines, place=13, priority=92, urgent=True),
    Slot("workloads", workloads_lines, place=14, priority=92, urgent=True),
]
