"""The moment at which something's `ttl` runs out."""

from typing import ClassVar

from ambient_awareness.events.base import Internal


class ExpiryDue(Internal):
    observes: ClassVar[bool] = False
