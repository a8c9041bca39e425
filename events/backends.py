"""Whether an LLM backend answers."""

from ambient_awareness.events.base import Event
from ambient_awareness.events.fields import Name


class BackendHealth(Event):
    name: Name
    ok: bool
    detail: str | None = None
