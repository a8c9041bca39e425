"""The steps in the life of an alert, and the investigators that take part."""

from typing import Literal

from ambient_awareness.events.base import Decision, Ownable, Record
from ambient_awareness.events.fields import Amount, Count, Interval, Name, Severity


class AlertDecision(Decision, Ownable):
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
    reason: Literal["advised", "cleared", "expired"]
    standing: bool | None = None  # True when it was advised on, and the problem still stands.
    recommendation: str | None = None


class AlertEscalated(AlertDecision):
    again: bool | None = None  # True when it escalated before this listener was there.


class Investigator(Record):
    """A registered investigator, without its function."""

    name: Name
    severity: Severity | None = None
    match: str = "*"
    timeout: Interval = 60.0


class InvestigationFinished(Ownable):
    """`alert` is the id from `AlertRaised`; left out, it means the key's current alert."""

    observes = False

    key: Name
    alert: Count | None = None
    recommendation: str | None = None
    resolves: bool = True  # False leaves the alert to escalate, whatever is recommended.
    error: str | None = None
