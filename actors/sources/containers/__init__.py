"""The containers of a Docker or Podman engine.

`inventory` keeps them up to date, `troubles` judges them, and `diagnosis` says why one is unwell.
"""

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Surroundings


def sources(around: Surroundings) -> list[Source]:
    if (table := around.config.containers) is None:
        return []
    from ambient_awareness.actors.sources.containers.source import ContainersSource

    return [ContainersSource(table, around)]
