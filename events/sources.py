"""How each poll of a source went."""

from collections.abc import Hashable

from ambient_awareness.events.base import Internal, Record
from ambient_awareness.events.fields import Interval, Name


class Schedule(Record):
    """A registered source, without its function."""

    name: Name
    every: Interval


class SourceReport(Internal):
    """Only the latest on each source matters."""

    name: Name

    def merge_key(self) -> Hashable:
        return "source", self.name


class SourcePolled(SourceReport):
    """A poll succeeded or, with `unavailable`, found nothing to read on this machine.

    Its fold decides whether the briefing is fresher for it, as only a real reading counts.
    """

    unavailable: str | None = None


class SourceFailed(SourceReport):
    error: str


class SourceBehind(SourceReport):
    """It was told that something has changed, and has not managed to read that yet."""
