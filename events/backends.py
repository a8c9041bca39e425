"""Whether a backend answers."""

from ambient_awareness.events.base import Ownable
from ambient_awareness.events.fields import Name


class BackendHealth(Ownable):
    """`failed_models` are those that a server which is otherwise up cannot serve."""

    name: Name
    ok: bool
    detail: str | None = None
    is_llm: bool = True
    failed_models: tuple[Name, ...] = ()
