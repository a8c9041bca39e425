"""The loop's account of itself: its settings, its ticks and how its sources are doing."""

from collections.abc import Hashable
from typing import Annotated, ClassVar

from annotated_types import Ge, Le

from ambient_awareness.events.base import Internal, Record
from ambient_awareness.events.fields import Amount, Count, Interval, Name, Positive, Severity, Zone
from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.events.responses import Remedy, Rule

MIN_TOKENS = 160


class Settings(Record):
    """The part of the config that the fold, the decisions and the renderers read."""

    tick_seconds: Interval = 30.0
    max_tokens: Annotated[int, Ge(MIN_TOKENS), Le(10**9)] = 550
    escalate_ticks: Positive = 3
    advice_resolves: bool = True
    max_users: Positive = 10_000
    max_entries: Positive = 5000
    stale_seconds: Interval = 300.0
    owner: str | None = None
    timezone: Zone | None = None
    sections: tuple[str, ...] | None = None
    rules: FrozenDict[str, Rule] = EMPTY


class Schedule(Record):
    """A registered source, without its function."""

    name: Name
    every: Interval


class Investigator(Record):
    """A registered investigator, without its function."""

    name: Name
    severity: Severity | None = None
    match: str = "*"
    timeout: Interval = 60.0


class JobPlan(Record):
    """A registered job, without its function. Times are in seconds."""

    name: Name
    idle: Amount = 1800.0
    every: Interval = 300.0
    repeat: bool = False
    builtin: bool = False


class Configured(Internal):
    """Sent at start and on each registration.

    `workspaces` maps a path to its label, and `sources` a name to its poll interval.
    """

    observes: ClassVar[bool] = False

    settings: Settings
    machine_zone: Zone = "UTC"
    workspaces: FrozenDict[str, str] = EMPTY
    sources: FrozenDict[str, Interval] = EMPTY
    investigators: tuple[Investigator, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    jobs: tuple[JobPlan, ...] = ()


class Tick(Internal):
    """`gap` is how late it came, when the machine was suspended or its clock was stepped."""

    observes: ClassVar[bool] = False

    gap: Amount | None = None


class SourcePolled(Internal):
    """A poll succeeded or, with `unavailable`, found nothing to read on this machine."""

    observes: ClassVar[bool] = False  # Its fold decides, as only a real reading counts.

    name: Name
    unavailable: str | None = None

    def merge_key(self) -> Hashable:
        return "source", self.name


class SourceFailed(Internal):
    observes: ClassVar[bool] = False

    name: Name
    error: str

    def merge_key(self) -> Hashable:
        return "source", self.name


class SectionStuck(Internal):
    """A function of a host's section has not returned, and is not called until it has."""

    observes: ClassVar[bool] = False

    section: Name
    function: Name
    stuck: bool = True  # False once it has returned.


class EventsDropped(Internal):
    """The mailbox was full, and this many events were lost."""

    observes: ClassVar[bool] = False

    count: Count
