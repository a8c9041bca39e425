"""What is worked out from a user's coordinates. None of these holds any."""

from typing import Annotated

from pydantic import Field

from ambient_awareness.events.base import Event
from ambient_awareness.events.fields import UNNAMED, Amount, Count, Name, Timestamp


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


class DepartureCleared(Event):
    observes = False

    user: Name = UNNAMED


class LocalWeather(Event):
    user: Name = UNNAMED
    celsius: Annotated[float, Field(ge=-100, le=100)]
    sky: Name | None = None
