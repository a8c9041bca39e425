"""How each poll of a source went."""

from collections.abc import Hashable
from typing import ClassVar

from ambient_awareness.events.base import Internal, Record
from ambient_awareness.events.fields import Interval, Name


class Schedule(Record):
    """A registered source, without its function."""

    name: Name
    every: Interval


class SourcePolled(Internal):
    """A poll succeeded or, with `unavailable`, found nothing to read on this machine."""

    observes: ClassVar[bool] = False  # Its fold decides, as only a real reading counts.

    name: Name
    unavailable: str | None = None

    def merge_key(self) -> Hashable:
        return "source", self.name


class SourceFailed(Internal):
    observes: ClassVar[bool] = False

    name: Name
    error: str

    def merge_key(self) -> Hashable:
        return "source", self.name


class SourceBehind(Internal):
    """It was told that something has changed, and has not managed to read that yet."""

    observes: ClassVar[bool] = False

    name: Name

    def merge_key(self) -> Hashable:
        return "source", self.name
