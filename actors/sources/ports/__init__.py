"""The ports source: `holders` finds who listens, whenever `sockets` shows a change."""

from ambient_awareness.actors.sources.ports.source import PortsSource, sources

__all__ = ["PortsSource", "sources"]
