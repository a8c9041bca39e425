"""Where a user has to be, and when."""

from ambient_awareness.events.base import Event
from ambient_awareness.events.fields import Name, Timestamp


class Commitment(Event):
    title: Name
    starts_at: Timestamp
    place: str | None = None
    user: Name | None = None
