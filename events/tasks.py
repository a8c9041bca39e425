"""Builds, tests and other runs."""

from typing import Literal

from ambient_awareness.events.base import Event
from ambient_awareness.events.fields import Amount, Name


class Task(Event):
    """A build, test or training run. Running and silent for `stall_after` seconds is a problem."""

    name: Name
    status: Literal["running", "passed", "failed"]
    detail: str | None = None
    user: Name | None = None
    stall_after: Amount | None = None
