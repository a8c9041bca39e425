"""The loop's tick."""

from typing import ClassVar

from ambient_awareness.events.base import Internal
from ambient_awareness.events.fields import Amount


class Tick(Internal):
    """`gap` is how late it came, when the machine was suspended or its clock was stepped."""

    observes: ClassVar[bool] = False

    gap: Amount | None = None
