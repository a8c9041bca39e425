"""Users and their agents: presence, plans and facts, and what an agent reports of itself.

What is worked out from a user's coordinates holds none.
"""

from collections.abc import Hashable
from dataclasses import field
from typing import Annotated, Literal

from pydantic import Field

from ambient_awareness.events.base import Decision, Event, Expiring, Ownable, Sample
from ambient_awareness.events.fields import (
    UNNAMED,
    Amount,
    Count,
    Fraction,
    IsoTime,
    Name,
    Priority,
    Timestamp,
    Zone,
)
from ambient_awareness.events.frozen import FrozenDict


class Heartbeat(Event):
    """`lat` and `lon` go no further than the entry step."""

    user: Name = UNNAMED
    device_class: str | None = None
    local_time: IsoTime | None = None
    timezone: Zone | None = None
    locale: str | None = None
    lat: Annotated[float, Field(ge=-90, le=90)] | None = field(default=None, repr=False)
    lon: Annotated[float, Field(ge=-180, le=180)] | None = field(default=None, repr=False)
    place: str | None = None

    def __post_init__(self) -> None:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("fields 'lat' and 'lon' must be given together")


class Device(Event):
    user: Name = UNNAMED
    device_class: str

    def merge_key(self) -> Hashable:
        return self.kind, self.user


class LocalTime(Event):
    user: Name = UNNAMED
    local_time: IsoTime

    def merge_key(self) -> Hashable:
        return self.kind, self.user


class PlaceHabits(Event):
    """All of a user's habits, each like "usually at Office on weekdays 09-17"."""

    observes = False

    user: Name = UNNAMED
    habits: tuple[str, ...] = ()


class DepartureAdvised(Event):
    """`title` is the commitment's; with none, the advice comes from a habit."""

    observes = False

    user: Name = UNNAMED
    place: Name
    title: Name | None = None
    leave_at: Timestamp
    arrive_at: Timestamp
    km: Count
    kmh: Amount
    wakes: bool | None = None  # True for the first advice on a commitment.


class DepartureCleared(Event):
    observes = False

    user: Name = UNNAMED


class LocalWeather(Event):
    user: Name = UNNAMED
    celsius: Annotated[float, Field(ge=-100, le=100)]
    sky: Name | None = None


class Commitment(Ownable):
    """Two with different ids are two. With none, the same title on that day moves it."""

    _may_be_numbers = ("user", "id")

    title: Name
    starts_at: Timestamp
    place: str | None = None
    id: Name | None = None
    remind: Amount = 600  # Seconds before its start.
    all_day: bool = False  # Then `starts_at` is the beginning of its day.


class CommitmentDue(Decision, Ownable):
    """The time to remind of a `Commitment` has come. After an outage its start may be past."""

    title: Name
    starts_at: Timestamp
    place: str | None = None
    id: Name | None = None
    remind: Amount = 600
    all_day: bool = False


class CommitmentCancelled(Ownable):
    _may_be_numbers = ("user", "id")

    id: Name


class Goal(Expiring):
    """A goal with no `user` is everyone's."""

    name: Name
    progress: Fraction | None = None
    status: Literal["on_track", "at_risk", "done", "dropped"] = "on_track"


class Fact(Expiring):
    """Stands under `Facts:` until it is replaced or expires. A `text` of `None` removes it."""

    name: Name
    text: str | None
    priority: Priority = "normal"

    def merge_key(self) -> Hashable:
        return self.kind, self.name, self.user


class AgentActivity(Ownable):
    """`activity` is `None` when the agent has finished."""

    agent: Name
    activity: str | None

    def merge_key(self) -> Hashable:
        return self.kind, self.agent, self.user


class Affect(Sample, Ownable):
    valence: Annotated[float, Field(ge=-1, le=1)] | None = None
    arousal: Fraction | None = None
    confidence: Fraction | None = None
    openness: Fraction | None = None
    pain: Fraction | None = None
    pleasure: Fraction | None = None
    intensity: Fraction | None = None
    sensation: str | None = None


class InnerLife(Sample, Ownable):
    thinking: str | None = None
    focus: str | None = None
    mood: str | None = None
    background: Count | None = None


class Memory(Sample, Ownable):
    layers: FrozenDict[str, Count]


class Scheduler(Sample):
    iteration: Count
    active: Count
    queued: Count | None = None


class Routines(Sample):
    enabled: Count
    total: Count
    executing: Count | None = None
