"""Facts in the host's words."""

from collections.abc import Hashable

from ambient_awareness.events.base import Expiring
from ambient_awareness.events.fields import Name, Priority


class Fact(Expiring):
    """Stands under `Facts:` until it is replaced or expires. A `text` of `None` removes it."""

    name: Name
    text: str | None
    priority: Priority = "normal"

    def merge_key(self) -> Hashable:
        return self.kind, self.name, self.user
