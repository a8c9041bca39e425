"""Pain in a service."""

from ambient_awareness.events.base import Ownable
from ambient_awareness.events.fields import Fraction, Name


class Pain(Ownable):
    service: Name
    intensity: Fraction | None = None
