"""Builds, tests and other runs."""

from typing import Literal

from ambient_awareness.events.base import Expiring
from ambient_awareness.events.fields import Amount, Name, Stamp

UNKNOWN = "ended, outcome unknown"


class Task(Expiring):
    """A build, test or training run. Running and silent for `stall_after` seconds is a problem."""

    name: Name
    status: Literal["running", "passed", "failed"]
    detail: str | None = None
    stall_after: Amount | None = None
    began: Stamp | None = None  # By default, when it was first reported as running.
    stopped: bool | None = None  # It was ended on purpose.
    abandoned: bool | None = None  # Whoever ran it died without saying how it went.

    @property
    def outcome(self) -> str:
        """The `status` as it is told."""
        if self.status == "running":
            return self.status
        return UNKNOWN if self.abandoned else "stopped" if self.stopped else self.status
