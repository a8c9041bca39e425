"""Forgetting a user."""

from typing import ClassVar

from ambient_awareness.events.base import Event
from ambient_awareness.events.fields import Name


class UserErased(Event):
    """All that the state holds about this user is forgotten."""

    observes: ClassVar[bool] = False

    user: Name
