"""What the host has noticed."""

from typing import Literal

from ambient_awareness.events.base import Event


class Insight(Event):
    text: str
    severity: Literal["info", "warning", "critical"] = "info"
