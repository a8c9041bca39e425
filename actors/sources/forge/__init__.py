"""The forge source: `remotes` finds where a branch is pushed, and `pulls` asks `api` about it."""

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Surroundings


def sources(around: Surroundings) -> list[Source]:
    if (forge := around.config.forge) is None:
        return []
    from ambient_awareness.actors.sources.forge.api import Quota
    from ambient_awareness.actors.sources.forge.source import ForgeSource

    every, quota = around.config.tick_seconds, Quota()
    return [
        ForgeSource(f"forge{each.suffix}", every, each.path, forge, quota)
        for each in around.workspaces
    ]
