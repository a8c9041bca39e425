"""Builds, tests and other runs."""

from typing import Literal

from ambient_awareness.events.base import Expiring
from ambient_awareness.events.fields import Amount, Name, Timestamp


class Task(Expiring):
    """A build, test or training run. Running and silent for `stall_after` seconds is a problem."""

    name: Name
    status: Literal["running", "passed", "failed"]
    detail: str | None = None
    stall_after: Amount | None = None
    began: Timestamp | None = None  # By default, when it was first reported as running.
    # It was ended on purpose. 0.1.0 ignores a further field, and would refuse a further `status`.
    stopped: bool | None = None

    @property
    def outcome(self) -> str:
        """The `status` as it is told."""
        return "stopped" if self.stopped and self.status != "running" else self.status
