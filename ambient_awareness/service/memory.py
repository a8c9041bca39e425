"""The operations that recall and erase what is kept about a user."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from pydantic import NonNegativeInt

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.service.arguments import Arguments, Unavailable, User


class Recall(Arguments):
    query: str
    user: User = UNNAMED
    limit: NonNegativeInt = 5


class Erase(Arguments):
    user: User


def operations(aware: Awareness) -> list[Callable[[Any], Any]]:
    def recall(given: Recall) -> list[dict[str, Any]]:
        aware.flush(1)  # A caller has no other way to see what it has just said.
        found = aware.recall(given.query, user=given.user, limit=given.limit)
        if not found and aware.engine.storage.shared and "memory" in aware.status()["faults"]:
            raise Unavailable("memory cannot be read just now")
        return [asdict(each) for each in found]

    def erase(given: Erase) -> dict[str, bool]:
        try:
            return {"erased": aware.erase(given.user)}
        except RuntimeError:
            raise Unavailable("the loop is not running") from None

    return [recall, erase]
