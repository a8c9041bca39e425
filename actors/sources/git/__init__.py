"""The git source: `source` reports what `repository` learns from `direct` or from `command`."""

from ambient_awareness.actors.sources.git.source import GitSource, sources

__all__ = ["GitSource", "sources"]
