"""Rules in the config, and what a host's own rule found."""

from collections.abc import Hashable
from typing import Annotated

from pydantic import Field

from ambient_awareness.events.base import Event, Table, did_you_mean
from ambient_awareness.events.fields import Name, Positive, Severity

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
