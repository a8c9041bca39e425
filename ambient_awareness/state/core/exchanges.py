"""A user's last messages and their replies."""

from ambient_awareness.events.fields import Instant
from ambient_awareness.events.values import Value


class Exchange(Value):
    at: Instant
    turn: str | None
    text: str
    reply: str | None = None


Exchanges = tuple[Exchange, ...]  # The oldest first.
