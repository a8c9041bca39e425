"""Goals and their progress."""

from typing import Literal

from ambient_awareness.events.base import Expiring
from ambient_awareness.events.fields import Fraction, Name


class Goal(Expiring):
    """A goal with no `user` is everyone's."""

    name: Name
    progress: Fraction | None = None
    status: Literal["on_track", "at_risk", "done", "dropped"] = "on_track"
