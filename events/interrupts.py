"""What a user is to be told at their next turn, ahead of the news."""

from ambient_awareness.events.base import Expiring, Ownable
from ambient_awareness.events.fields import Name, Priority


class Interrupt(Expiring):
    """Shown until it is cleared, or delivered in a turn."""

    id: Name
    text: str
    priority: Priority = "normal"


class InterruptCleared(Ownable):
    id: Name
