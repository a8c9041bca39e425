"""Whether an LLM backend answers."""

from ambient_awareness.events.base import Ownable
from ambient_awareness.events.fields import Name


class BackendHealth(Ownable):
    name: Name
    ok: bool
    detail: str | None = None
