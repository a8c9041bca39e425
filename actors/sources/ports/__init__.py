"""The ports source: `sockets` lists what listens, and `holders` finds whose it is."""

from ambient_awareness.actors.sources.ports.source import PortsSource, sources

__all__ = ["PortsSource", "sources"]
