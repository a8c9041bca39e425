"""Which of a fleet's loops makes an attempt at a remedy."""

from typing import Literal

from ambient_awareness.events.base import Decision, Ownable
from ambient_awareness.events.fields import Name, Stamp


class ClaimAsked(Decision, Ownable):
    """An attempt on a fleet's problem is due, and only one of the fleet's loops may make it."""

    key: Name
    remedy: Name


class ClaimAnswered(Ownable):
    """`void` when no claim could be made. `starts` are those of all loops' earlier attempts."""

    observes = False

    key: Name
    outcome: Literal["won", "lost", "void"]
    starts: tuple[Stamp, ...] = ()
