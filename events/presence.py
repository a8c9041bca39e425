"""What a user's client says about them, and the turns that they take."""

from collections.abc import Hashable
from dataclasses import field
from typing import Annotated, ClassVar

from annotated_types import Ge, Le

from ambient_awareness.events.base import Event, Internal
from ambient_awareness.events.fields import DEFAULT_USER, Count, IsoTime, Name, Timestamp, Zone


class Heartbeat(Event):
    """`lat` and `lon` go no further than the entry step."""

    user: Name = DEFAULT_USER
    device_class: str | None = None
    local_time: IsoTime | None = None
    timezone: Zone | None = None
    locale: str | None = None
    lat: Annotated[float, Ge(-90), Le(90)] | None = field(default=None, repr=False)
    lon: Annotated[float, Ge(-180), Le(180)] | None = field(default=None, repr=False)
    place: str | None = None

    def __post_init__(self) -> None:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("fields 'lat' and 'lon' must be given together")


class Device(Event):
    user: Name = DEFAULT_USER
    device_class: str

    def merge_key(self) -> Hashable:
        return self.kind, self.user


class LocalTime(Event):
    user: Name = DEFAULT_USER
    local_time: IsoTime

    def merge_key(self) -> Hashable:
        return self.kind, self.user


class Commitment(Event):
    title: Name
    starts_at: Timestamp
    place: str | None = None
    user: Name | None = None


class UserMessage(Event):
    """With no `turn` id it is a whole turn, and drains that user's news."""

    observes: ClassVar[bool] = False

    text: str
    user: Name = DEFAULT_USER
    turn: str | None = None


class TurnCommitted(Internal):
    """A turn ended well, having read the news of `sections` up to the number `read`."""

    observes: ClassVar[bool] = False

    turn: str
    user: Name = DEFAULT_USER
    read: Count
    sections: tuple[str, ...] | None = None
    interrupts: tuple[Count, ...] = ()  # The numbers of those that it showed.
    reply: str | None = None
