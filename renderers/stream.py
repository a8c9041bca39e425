"""Events as a stream or a timeline shows them."""

from collections.abc import Callable
from typing import Any

from ambient_awareness import events
from ambient_awareness.events.base import Event, expiry_of, owner_of
from ambient_awareness.events.clipping import head
from ambient_awareness.events.codec import to_fields
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.core.news import MAX_NOTE

# What a host reports. Decisions, advice and remedies are an operator's, whomever they are about.
_CUSTOMER_SECTIONS: dict[type[Event], str] = {
    events.Fact: "facts",
    events.Note: "notes",
    events.Goal: "goals",
    events.Task: "tasks",
    events.ServiceHealth: "services",
    events.Problem: "alerts",
    events.ProblemCleared: "alerts",
    events.Interrupt: "interrupts",
    events.InterruptCleared: "interrupts",
    events.Commitment: "user",
    events.CommitmentCancelled: "user",
    events.CommitmentDue: "user",
}
# What a customer's briefing words or goes by. A source, a key or an id is the host's own affair.
_CUSTOMER_FIELDS = {
    *("kind", "at", "user", "public", "ttl", "priority", "severity", "name", "text", "status"),
    *("progress", "title", "starts_at", "place", "agent", "activity"),
}


def filter_for(audience: Audience, state: State, now: float) -> Callable[[Event], bool]:
    """Whether this audience's stream has an event that `state` has taken in."""
    if not audience.profile.only_own:
        return audience.sees
    user = state.users.get(audience.user or "")
    first = user.first_number if user else state.news_number
    told = {(item.at, item.text) for item in state.news if item.public and item.number > first}
    allowed = state.settings.sections
    kinds = tuple(
        kind for kind, name in _CUSTOMER_SECTIONS.items() if allowed is None or name in allowed
    )

    def is_shown(event: Event) -> bool:
        if not (audience.sees(event) and isinstance(event, kinds)):
            return False
        if (ends := expiry_of(event)) is not None and ends <= now:
            return False
        if owner_of(event) is not None or (user and (event.at or 0) > user.added_at):
            return True
        # By its time it is from before the user was first seen, so their briefing decides.
        if isinstance(event, events.Note):
            return (event.at, head(event.text, MAX_NOTE)) in told
        if isinstance(event, events.Problem):
            alert = state.alerts.get(event.key)
            return bool(alert and alert.standing and alert.text == event.text)
        return True

    return is_shown


def limited_to(audience: Audience, fields: dict[str, Any]) -> dict[str, Any]:
    """Those of an event's fields that this audience may have."""
    if not audience.profile.only_own:
        return fields
    shown = _CUSTOMER_FIELDS | (
        {"detail", "stopped"} if fields["kind"] == events.Task.kind else set()
    )
    return {name: value for name, value in fields.items() if name in shown}


def shown_fields(event: Event) -> dict[str, Any]:
    fields = to_fields(event)
    if isinstance(event, events.Configured | events.TurnCommitted):
        fields.pop("run", None)  # Whoever knows it can sign a block.
    elif isinstance(event, events.AlertResolved) and event.reason == "advised":
        fields["standing"] = True  # Older recordings lack it.
    return fields
