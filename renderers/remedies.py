"""The `Remediation:` line."""

from collections.abc import Iterator

from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State


def remediation_lines(state: State, audience: Audience) -> Iterator[Line]:
    done = state.remediations
    counts = {
        "auto-approved": done.auto,
        "succeeded": done.succeeded,
        "failed": done.failed,
        "escalated": done.escalated,
    }
    if text := joined((f"{count} {word}" for word, count in counts.items() if count), ", "):
        yield Line("remediation", "Remediation", text)


SLOTS = [Slot("remediation", remediation_lines, place=200, priority=35)]
