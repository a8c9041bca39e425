"""One line on what else was seen as an incident began. It goes to a chat, so it has no values."""

import re
from collections.abc import Iterator, Sequence

from ambient_awareness.renderers.changes import changes_around, when
from ambient_awareness.renderers.escaping import legible
from ambient_awareness.renderers.line import joined
from ambient_awareness.renderers.logs import NEAR, errors_to_show
from ambient_awareness.state import State
from ambient_awareness.state.alerts.incidents import start_of
from ambient_awareness.state.alerts.problems import Alert

# Masking finds secrets, but not a customer's name or address in an exception's message.
_QUOTED = re.compile(r"""(?<!\w)(['"`]).*?(\1(?!\w)|$)|[{\[].*""")
_PLAIN = re.compile(r"\(?([A-Za-z][A-Za-z_.'-]*|\d{1,3}|…)[).,:;]*")


def clue_for(state: State, alerts: Sequence[Alert]) -> str | None:
    """None for a user's own problem, which the shared systems' troubles need not be about."""
    if alerts[0].user is not None:
        return None
    start = start_of(alerts[0])
    reason = next(_reasons(state, {each.key for each in alerts}, start), None)
    earlier = (each for each in changes_around(state, start) if (each.at or 0) <= start + 1)
    change = next((f"{when(e, start)}: {legible(e.what, 80)}" for e in earlier), None)
    return joined([reason, change and f"changed {change}"], "; ") or None


def _reasons(state: State, keys: set[str], start: float) -> Iterator[str]:
    for kind in errors_to_show(state, [start])[0]:
        if kind.since >= start - NEAR:
            place = f" ({legible(kind.place, 50)})" if kind.place else ""
            yield f"{legible(kind.log, 40)}: {_without_values(kind.reason)}{place}"
    for noun, roster in (("container", state.containers), ("workload", state.workloads)):
        for each in roster.troubles if roster else ():
            if each.reason and f"{noun}:{each.name}" in keys:
                yield f"{legible(each.name, 60)}: {_without_values(each.reason)}"


def _without_values(reason: str) -> str:
    words = _QUOTED.sub("…", legible(reason, 400)).split()
    text = " ".join(word if _PLAIN.fullmatch(word) else "…" for word in words)
    return legible(re.sub("…( …)+", "…", text), 120)
