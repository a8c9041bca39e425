"""Events as a stream or a timeline shows them."""

from typing import Any

from ambient_awareness import events
from ambient_awareness.events.base import Event, Expiring
from ambient_awareness.events.codec import to_fields
from ambient_awareness.renderers.profiles import Audience

# What a host reports. Decisions, advice and remedies are an operator's, whomever they are about.
_FOR_CUSTOMERS = (
    Expiring,
    events.ProblemCleared,
    events.InterruptCleared,
    events.Commitment,
    events.CommitmentCancelled,
)


def is_for(audience: Audience, event: Event) -> bool:
    is_withheld = audience.profile.only_own and not isinstance(event, _FOR_CUSTOMERS)
    return audience.sees(event) and not is_withheld


def shown_fields(event: Event) -> dict[str, Any]:
    fields = to_fields(event)
    if isinstance(event, events.Configured | events.TurnCommitted):
        fields.pop("run", None)  # Whoever knows it can sign a block.
    elif isinstance(event, events.AlertResolved) and event.reason == "advised":
        fields["standing"] = True  # Older recordings lack it.
    return fields
