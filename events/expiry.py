"""The moment at which something's `ttl` runs out."""

from ambient_awareness.events.base import Internal


class ExpiryDue(Internal):
    pass
