"""News in the host's words, and news of events that were lost."""

from ambient_awareness.events.base import Decision, Expiring, Internal
from ambient_awareness.events.fields import Count, Name, Priority


class EventsDropped(Internal):
    """The mailbox was full, and this many events were lost."""

    count: Count


class NewsErased(Decision):
    """Only in a recording: an erased user's events had numbered the news up to `last`."""

    last: Count


class Note(Expiring):
    """News in the host's words. A later note with the same `key` replaces it."""

    text: str
    priority: Priority = "normal"
    key: Name | None = None
