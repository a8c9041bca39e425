"""Problems that the host reports."""

from ambient_awareness.events.base import Expiring, Ownable
from ambient_awareness.events.fields import Name, Severity


class Problem(Expiring):
    """Stands until a `ProblemCleared` with the same key."""

    key: Name
    text: str
    severity: Severity = "warning"


class ProblemCleared(Ownable):
    key: Name
