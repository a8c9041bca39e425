"""What a person can say about an alert."""

from ambient_awareness.events.base import Ownable
from ambient_awareness.events.fields import Amount, Name


class AlertAcknowledged(Ownable):
    """Someone is on it, so it does not escalate: for `seconds`, or until it gets worse."""

    observes = False

    key: Name
    seconds: Amount | None = None


class AlertSilenced(Ownable):
    """Nothing is done or told about problems that match the glob `key`. 0 seconds ends that."""

    observes = False

    key: Name
    seconds: Amount
