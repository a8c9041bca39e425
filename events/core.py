"""What the loop runs on: time, news, sources, jobs, settings, turns and users."""

from collections.abc import Hashable
from typing import Annotated, Literal

from pydantic import Field

from ambient_awareness.events.alerts import Investigator, Remedy, Rule
from ambient_awareness.events.base import (
    Decision,
    Event,
    Expiring,
    Internal,
    Ownable,
    Record,
    UserMoved,
)
from ambient_awareness.events.fields import (
    DEFAULT_USER,
    UNNAMED,
    Amount,
    Count,
    Interval,
    Name,
    Positive,
    Priority,
    Timestamp,
    Zone,
)
from ambient_awareness.events.frozen import EMPTY, FrozenDict


class Tick(Internal):
    """`gap` is how late it came, when the machine was suspended."""

    gap: Amount | None = None


class ClockStepped(Internal):
    """The clock was set forward by `seconds`, or back when that is negative."""

    seconds: float


class ZoneChanged(Internal):
    machine_zone: Zone


class ExpiryDue(Internal):
    pass


class EventsDropped(Internal):
    """The mailbox was full, and this many events were lost."""

    count: Count


class NewsErased(Decision):
    """Only in a recording: an erased user's events had numbered the news up to `last`."""

    last: Count


class Note(Expiring):
    """News in the host's words. A later note with the same `key` replaces it.

    One whose `at` is in the future is held until then.
    """

    text: str
    priority: Priority = "normal"
    key: Name | None = None


class NoteHeld(Internal, Ownable):
    """What the entry step makes of a `Note` that is dated `until`, when the note itself follows."""

    until: Timestamp
    text: str
    priority: Priority = "normal"
    key: Name | None = None
    ttl: Interval | None = None
    public: bool | None = None


class SectionStuck(Internal):
    """A function of a host's section has not returned, and is not called until it has."""

    section: Name
    function: Name
    stuck: bool = True  # False once it has returned.


class Schedule(Record):
    """A registered source, without its function."""

    name: Name
    every: Interval


class SourceReport(Internal):
    """Only the latest on each source matters."""

    name: Name

    def merge_key(self) -> Hashable:
        return "source", self.name


class SourcePolled(SourceReport):
    """A poll succeeded or, with `unavailable`, found nothing to read on this machine.

    Its fold decides whether the briefing is fresher for it, as only a real reading counts.
    """

    unavailable: str | None = None


class SourceFailed(SourceReport):
    error: str


class SourceBehind(SourceReport):
    """It was told that something has changed, and has not managed to read that yet."""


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
    has_store: bool = False
    calendars: tuple[str, ...] | None = None  # Their ids. `None` leaves them as they were.


class UserMessage(Event):
    """With no `turn` id it is a whole turn, and drains that user's news."""

    observes = False

    text: str
    user: Name = UNNAMED
    turn: str | None = None
    unnamed: bool | None = None  # True when its text is not kept, as when it named no user.


class TurnBegun(Internal):
    """The agent speaks first, so there is no message from its user."""

    user: Name


class TurnCommitted(Internal):
    """A turn ended well, having read the news of `sections` up to the number `read`."""

    turn: str
    user: Name = DEFAULT_USER
    read: Count
    sections: tuple[str, ...] | None = None
    interrupts: tuple[Count, ...] = ()  # The numbers of those that it showed.
    reply: str | None = None
    owed: tuple[tuple[str, Count, Count], ...] = ()  # Runs of news that it did not show.
    run: str | None = None  # The run whose numbers these are.
    as_customer: bool | None = None  # With `None` it drains for every profile.


class UserErased(Event):
    """All that the state holds about this user is forgotten."""

    observes = False

    user: Name


class UserRead(UserMoved):
    """`stored` is their JSON from the store, and `sections` has the keys of the host's sections."""

    kind = "ambient.user_read"

    stored: str
    sections: tuple[str, ...] = ()


class UserPutAway(UserMoved):
    """With `is_lost`, the store could not take their last changes."""

    kind = "ambient.user_put_away"

    is_lost: bool = False
