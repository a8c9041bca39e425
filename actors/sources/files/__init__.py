"""Counts a workspace's files and notices which changed, leaving out what git would ignore."""

from ambient_awareness.actors.sources.files.source import FilesSource, sources

__all__ = ["FilesSource", "sources"]
