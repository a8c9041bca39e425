"""The turns that a user takes."""

from ambient_awareness.events.base import Event, Internal
from ambient_awareness.events.fields import DEFAULT_USER, UNNAMED, Count, Name


class UserMessage(Event):
    """With no `turn` id it is a whole turn, and drains that user's news."""

    observes = False

    text: str
    user: Name = UNNAMED
    turn: str | None = None
    unnamed: bool | None = None  # True when its text is not kept, as when it named no user.


class TurnCommitted(Internal):
    """A turn ended well, having read the news of `sections` up to the number `read`."""

    turn: str
    user: Name = DEFAULT_USER
    read: Count
    sections: tuple[str, ...] | None = None
    interrupts: tuple[Count, ...] = ()  # The numbers of those that it showed.
    reply: str | None = None
    owed: tuple[tuple[str, Count, Count], ...] = ()  # Runs of news that it did not show.
    run: str | None = None  # The run whose numbers these are.
    as_customer: bool | None = None  # With `None` it drains for every profile.
