"""The settings of a run, and all that is registered with it."""

from typing import Annotated, Literal

from pydantic import Field

from ambient_awareness.events.alerts import Investigator
from ambient_awareness.events.base import Internal, Record
from ambient_awareness.events.fields import DEFAULT_USER, UNNAMED, Interval, Name, Positive, Zone
from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.events.jobs import JobPlan
from ambient_awareness.events.remedies import Remedy
from ambient_awareness.events.rules import Rule

MIN_TOKENS = 160

ProfileName = Literal["full", "coding", "ops", "customer"]


class Settings(Record):
    """The part of the config that the fold, the decisions and the renderers read."""

    tick_seconds: Interval = 30.0
    max_tokens: Annotated[int, Field(ge=MIN_TOKENS, le=10**9)] = 550
    escalate_ticks: Positive = 3
    advice_resolves: bool = True
    max_users: Positive = 10_000
    max_entries: Positive = 5000
    max_files: Positive | None = None
    retain_days: Positive = 365
    fade_days: Positive | None = None
    stale_seconds: Interval = 300.0
    owner: str | None = None
    default_user: Name | None = None
    timezone: Zone | None = None
    sections: tuple[str, ...] | None = None
    profile: ProfileName = "full"
    rules: FrozenDict[str, Rule] = EMPTY

    def user_for(self, given: str) -> str:
        """The user who was named, or else the one who has what names nobody."""
        return (self.default_user or DEFAULT_USER) if given == UNNAMED else given

    def is_anonymous(self, given: str) -> bool:
        """Whether it could be anyone, who must neither leave words nor be shown another's."""
        return given == UNNAMED and self.default_user is None

    @property
    def listing_cap(self) -> int:
        return self.max_files or 250_000


class Configured(Internal):
    """Sent at start and on each registration.

    `workspaces` maps a path to its label, and `sources` a name to its poll interval.
    """

    settings: Settings
    machine_zone: Zone = "UTC"
    workspaces: FrozenDict[str, str] = EMPTY
    sources: FrozenDict[str, Interval] = EMPTY
    investigators: tuple[Investigator, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    jobs: tuple[JobPlan, ...] = ()
    run: str | None = None  # New at each start. Marks name it, and blocks are signed with it.
    follows_fleet: bool = False
