"""What the library decides. Hosts subscribe to these, and cannot emit them."""

from typing import ClassVar, Literal

from ambient_awareness.events.base import Internal
from ambient_awareness.events.fields import Amount, Count, Name, Severity


class Decision(Internal):
    observes: ClassVar[bool] = False


class AlertDecision(Decision):
    """`alert` numbers one raising of the problem `key`."""

    key: Name
    alert: Count
    text: str
    severity: Severity


class AlertRaised(AlertDecision):
    pass


class InvestigationStarted(AlertDecision):
    investigator: Name
    effort: Count
    timeout: Amount


class AlertResolved(AlertDecision):
    reason: Literal["advised", "cleared"]
    recommendation: str | None = None


class AlertEscalated(AlertDecision):
    pass


class RemedyProposed(Decision):
    """A remedy that is not auto-approved waits for `approve(id)`."""

    key: Name
    remedy: Name
    id: Name


class RemedyStarted(Decision):
    key: Name
    remedy: Name
    id: Name


class JobStarted(Decision):
    name: Name


class JobFinished(Internal):
    observes: ClassVar[bool] = False

    name: Name
    error: str | None = None
