"""The project source: `source` reports what `reader` finds. Files are read, and nothing is run."""

from ambient_awareness.actors.sources.project.source import ProjectSource, sources

__all__ = ["ProjectSource", "sources"]
