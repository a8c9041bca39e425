"""Test results, from the files that test runners leave behind."""

from ambient_awareness.actors.sources.tests.source import sources

__all__ = ["sources"]
