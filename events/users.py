"""Forgetting a user."""

from ambient_awareness.events.base import Event
from ambient_awareness.events.fields import Name


class UserErased(Event):
    """All that the state holds about this user is forgotten."""

    observes = False

    user: Name
