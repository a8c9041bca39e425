"""To be written."""

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Surroundings


def sources(around: Surroundings) -> list[Source]:
    return []
