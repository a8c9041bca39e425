"""Problems that the host reports."""

from ambient_awareness.events.base import Expiring, Ownable
from ambient_awareness.events.fields import Interval, Name, Severity, Timestamp


class Problem(Expiring):
    """Stands until a `ProblemCleared` with the same key."""

    key: Name
    text: str
    severity: Severity = "warning"
    began: Timestamp | None = None  # With a later one, it is a new problem under the same key.
    stale_after: Interval | None = None  # Unless it is reported again, it is then in doubt.


class ProblemCleared(Ownable):
    key: Name
    began: Timestamp | None = None  # It then clears no problem that began later.
