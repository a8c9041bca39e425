"""What the host has noticed."""

from typing import Literal

from ambient_awareness.events.base import Ownable


class Insight(Ownable):
    text: str
    severity: Literal["info", "warning", "critical"] = "info"
