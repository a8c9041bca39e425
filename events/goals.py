"""Goals and their progress."""

from typing import Literal

from ambient_awareness.events.base import Event
from ambient_awareness.events.fields import Fraction, Name


class Goal(Event):
    """A goal with no `user` is everyone's."""

    name: Name
    user: Name | None = None
    progress: Fraction | None = None
    status: Literal["on_track", "at_risk", "done", "dropped"] = "on_track"
