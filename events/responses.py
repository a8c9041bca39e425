"""Rules and remedies, and what a person can say about an alert."""

from collections.abc import Hashable
from typing import Annotated, ClassVar

from annotated_types import Ge, Le

from ambient_awareness.events.base import Event, Record, Table, did_you_mean
from ambient_awareness.events.fields import Amount, Interval, Name, Positive, Severity

Level = Annotated[float, Ge(-1e15), Le(1e15)]

METRICS = (
    *("cpu", "ram", "disk", "gpu", "vram", "source"),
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


class Remedy(Record):
    """A registered remedy, without its function. Times are in seconds."""

    name: Name
    pattern: str = "*"
    auto: bool = True
    cooldown: Amount = 300.0
    attempts: Positive = 3
    settle: Interval = 120.0
    timeout: Interval = 60.0


class RuleChecked(Event):
    """What a `@rule` function returned: a problem's text, or `None`."""

    observes: ClassVar[bool] = False

    key: Name
    text: str | None = None
    severity: Severity = "warning"

    def merge_key(self) -> Hashable:
        return self.kind, self.key


class AlertAcknowledged(Event):
    """Someone is on it, so it does not escalate: for `seconds`, or until it gets worse."""

    observes: ClassVar[bool] = False

    key: Name
    seconds: Amount | None = None


class AlertSilenced(Event):
    """Nothing is done or told about problems that match the glob `key`. 0 seconds ends that."""

    observes: ClassVar[bool] = False

    key: Name
    seconds: Amount


class RemedyApproved(Event):
    observes: ClassVar[bool] = False

    id: Name


class RemedyFinished(Event):
    """Its function has returned or raised. That alone is no success."""

    observes: ClassVar[bool] = False

    key: Name
    id: Name | None = None  # By default the key's current attempt.
    error: str | None = None
