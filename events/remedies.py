"""Remedies, and the steps in the life of a fix."""

from typing import Literal

from ambient_awareness.events.base import Decision, Ownable, Record
from ambient_awareness.events.fields import Amount, Interval, Name, Positive


class RemedyProposed(Decision, Ownable):
    """A remedy that is not auto-approved waits for `approve(id)`."""

    key: Name
    remedy: Name
    id: Name


class RemedyStarted(Decision, Ownable):
    key: Name
    remedy: Name
    id: Name


class Remediation(Ownable):
    name: Name
    outcome: Literal["succeeded", "failed", "escalated"]
    auto: bool = True
    key: Name | None = None  # Of the problem that it was for.
    detail: str | None = None


class Remedy(Record):
    """A registered remedy, without its function. Times are in seconds."""

    name: Name
    pattern: str = "*"
    auto: bool = True
    cooldown: Amount = 300.0
    attempts: Positive = 3
    settle: Interval = 120.0
    timeout: Interval = 60.0


class RemedyApproved(Ownable):
    observes = False

    id: Name


class RemedyFinished(Ownable):
    """Its function has returned or raised. That alone is no success."""

    observes = False

    key: Name
    id: Name | None = None  # By default the key's current attempt.
    error: str | None = None
