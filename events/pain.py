"""Pain in a service."""

from ambient_awareness.events.base import Event
from ambient_awareness.events.fields import Fraction, Name


class Pain(Event):
    service: Name
    intensity: Fraction | None = None
