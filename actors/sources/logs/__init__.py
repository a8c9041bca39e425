"""The errors in log files."""

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Surroundings


def sources(around: Surroundings) -> list[Source]:
    if not around.config.logs:
        return []
    from ambient_awareness.actors.sources.logs.source import LogsSource

    return [LogsSource(around)]
