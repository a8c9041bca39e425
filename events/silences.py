"""What a person can say about an alert."""

from typing import ClassVar

from ambient_awareness.events.base import Event
from ambient_awareness.events.fields import Amount, Name


class AlertAcknowledged(Event):
    """Someone is on it, so it does not escalate: for `seconds`, or until it gets worse."""

    observes: ClassVar[bool] = False

    key: Name
    seconds: Amount | None = None


class AlertSilenced(Event):
    """Nothing is done or told about problems that match the glob `key`. 0 seconds ends that."""

    observes: ClassVar[bool] = False

    key: Name
    seconds: Amount
