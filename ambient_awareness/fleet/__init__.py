"""One briefing for many machines, over NATS JetStream. The core knows nothing of this package."""

from ambient_awareness.fleet.hosts import SECTIONS

__all__ = ["SECTIONS"]
