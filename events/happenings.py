"""Happenings: never merged, and never dropped without being counted."""

from typing import ClassVar, Literal

from ambient_awareness.events.base import Event
from ambient_awareness.events.fields import Count, Fraction, Name, Priority, Severity


class Problem(Event):
    """Stands until a `ProblemCleared` with the same key."""

    key: Name
    text: str
    severity: Severity = "warning"


class ProblemCleared(Event):
    key: Name


class Pain(Event):
    service: Name
    intensity: Fraction | None = None


class Remediation(Event):
    name: Name
    outcome: Literal["succeeded", "failed", "escalated"]
    auto: bool = True
    key: Name | None = None  # Of the problem that it was for.
    detail: str | None = None


class Insight(Event):
    text: str
    severity: Literal["info", "warning", "critical"] = "info"


class Interrupt(Event):
    """Shown until it is cleared, or delivered in a turn."""

    id: Name
    text: str
    user: Name | None = None
    priority: Priority = "normal"


class InterruptCleared(Event):
    """With no `user`, it clears that id for everyone."""

    id: Name
    user: Name | None = None


class Note(Event):
    """News in the host's words. A later note with the same `key` replaces it."""

    text: str
    user: Name | None = None
    priority: Priority = "normal"
    key: Name | None = None


class InvestigationFinished(Event):
    """`alert` is the id from `AlertRaised`; left out, it means the key's current alert."""

    observes: ClassVar[bool] = False

    key: Name
    alert: Count | None = None
    recommendation: str | None = None
    error: str | None = None


class UserErased(Event):
    """All that the state holds about this user is forgotten."""

    observes: ClassVar[bool] = False

    user: Name
