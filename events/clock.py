"""The loop's tick, and changes to the machine's clock."""

from ambient_awareness.events.base import Internal
from ambient_awareness.events.fields import Amount, Zone


class Tick(Internal):
    """`gap` is how late it came, when the machine was suspended."""

    gap: Amount | None = None


class ClockStepped(Internal):
    """The clock was set forward by `seconds`, or back when that is negative."""

    seconds: float


class ZoneChanged(Internal):
    machine_zone: Zone
