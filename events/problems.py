"""Problems that the host reports."""

from ambient_awareness.events.base import Event
from ambient_awareness.events.fields import Name, Severity


class Problem(Event):
    """Stands until a `ProblemCleared` with the same key."""

    key: Name
    text: str
    severity: Severity = "warning"


class ProblemCleared(Event):
    key: Name
