"""Where a user has to be, and when."""

from ambient_awareness.events.base import Ownable
from ambient_awareness.events.fields import Name, Timestamp


class Commitment(Ownable):
    """Two with different ids are two. With none, the same title on that day moves it."""

    _may_be_numbers = ("user", "id")

    title: Name
    starts_at: Timestamp
    place: str | None = None
    id: Name | None = None


class CommitmentCancelled(Ownable):
    _may_be_numbers = ("user", "id")

    id: Name
