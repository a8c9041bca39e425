"""Goes with its last user, `state/snapshot.py`."""

from typing import Any

from ambient_awareness.events.base import adapter_of

Adapter: Any = adapter_of
