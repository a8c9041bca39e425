"""The changes source: edits of named config files, commits, and edits in the workspaces."""

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Surroundings


def sources(around: Surroundings) -> list[Source]:
    if around.config.changes is None:
        return []
    from ambient_awareness.actors.sources.changes.source import ChangesSource

    return [ChangesSource(around, around.config.changes.files)]
