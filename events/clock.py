"""The loop's tick, and changes to the machine's clock."""

from typing import ClassVar

from ambient_awareness.events.base import Internal
from ambient_awareness.events.fields import Amount, Zone


class Tick(Internal):
    """`gap` is how late it came, when the machine was suspended."""

    observes: ClassVar[bool] = False

    gap: Amount | None = None


class ClockStepped(Internal):
    """The clock was set forward by `seconds`, or back when that is negative."""

    observes: ClassVar[bool] = False

    seconds: float


class ZoneChanged(Internal):
    observes: ClassVar[bool] = False

    machine_zone: Zone
