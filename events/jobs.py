"""Jobs, and the start and end of each run."""

from ambient_awareness.events.base import Decision, Internal, Record
from ambient_awareness.events.fields import Amount, Interval, Name


class JobStarted(Decision):
    name: Name


class JobFinished(Internal):
    name: Name
    error: str | None = None


class JobPlan(Record):
    """A registered job, without its function. Times are in seconds."""

    name: Name
    idle: Amount = 1800.0
    every: Interval = 300.0
    repeat: bool = False
    builtin: bool = False
