"""What goes wrong, and what is done about it: problems, alerts, remedies and interrupts."""

from collections.abc import Hashable
from typing import Annotated, Literal

from pydantic import Field

from ambient_awareness.events.base import (
    Decision,
    Event,
    Expiring,
    Ownable,
    Record,
    Table,
    did_you_mean,
)
from ambient_awareness.events.fields import (
    Amount,
    Count,
    Fraction,
    Interval,
    Name,
    Positive,
    Priority,
    Severity,
    Stamp,
    Timestamp,
)


class Problem(Expiring):
    """Stands until a `ProblemCleared` with the same key."""

    key: Name
    text: str
    severity: Severity = "warning"
    began: Timestamp | None = None  # With a later one, it is a new problem under the same key.
    stale_after: Interval | None = None  # Unless it is reported again, it is then in doubt.
    evidence: str | None = None  # What diagnoses it, for `explain` and for investigators.
    silenced_until: Timestamp | None = None  # Its reporter's silence. 0 ends it; None leaves it.


class ProblemCleared(Ownable):
    key: Name
    began: Timestamp | None = None  # It then clears no problem that began later.


class Pain(Ownable):
    service: Name
    intensity: Fraction | None = None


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


class AlertAcknowledged(Ownable):
    """Someone is on it, so it does not escalate: for `seconds`, or until it gets worse."""

    observes = False

    key: Name
    seconds: Amount | None = None


class AlertSilenced(Ownable):
    """Nothing is done or told about problems that match the glob `key`. 0 seconds ends that."""

    observes = False

    key: Name
    seconds: Amount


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


class ClaimAsked(Decision, Ownable):
    """An attempt on a fleet's problem is due, and only one of the fleet's loops may make it."""

    key: Name
    remedy: Name


class ClaimAnswered(Ownable):
    """`void` when no claim could be made. `starts` are those of all loops' earlier attempts."""

    observes = False

    key: Name
    outcome: Literal["won", "lost", "void"]
    starts: tuple[Stamp, ...] = ()


Level = Annotated[float, Field(ge=-1e15, le=1e15)]

METRICS = (
    *("cpu", "ram", "disk", "inodes", "gpu", "vram", "source"),
    *(f"affect.{name}" for name in ("valence", "arousal", "confidence", "pain", "pleasure")),
    *("inner.background", "scheduler.active", "scheduler.queued", "routines.executing"),
    *("baseline.loss", "baseline.anomalies_24h"),
)


class Rule(Table):
    """A `[rules.NAME]` table. What it leaves out is as in the built-in rule of that name."""

    metric: str | None = None
    above: Level | None = None
    below: Level | None = None
    clear_at: Level | None = None
    critical_at: Level | None = None
    severity: Severity | None = None
    ticks: Positive | None = None
    text: str | None = None
    enabled: bool | None = None

    def __post_init__(self) -> None:
        if self.metric not in (None, *METRICS):
            hint = did_you_mean(self.metric or "", METRICS) or f" (there are: {', '.join(METRICS)})"
            raise ValueError(f"has an unknown metric{hint}")
        if self.above is not None and self.below is not None:
            raise ValueError("takes 'above' or 'below', not both")


class RuleChecked(Event):
    """What a `@rule` function returned: a problem's text, or `None`."""

    observes = False

    key: Name
    text: str | None = None
    severity: Severity = "warning"

    def merge_key(self) -> Hashable:
        return self.kind, self.key


class Insight(Ownable):
    text: str
    severity: Literal["info", "warning", "critical"] = "info"


class Interrupt(Expiring):
    """Shown until it is cleared, or delivered in a turn."""

    id: Name
    text: str
    priority: Priority = "normal"


class InterruptCleared(Ownable):
    id: Name
