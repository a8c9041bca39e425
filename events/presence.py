"""What a user's client says about them."""

from collections.abc import Hashable
from dataclasses import field
from typing import Annotated

from pydantic import Field

from ambient_awareness.events.base import Event
from ambient_awareness.events.fields import UNNAMED, IsoTime, Name, Zone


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
