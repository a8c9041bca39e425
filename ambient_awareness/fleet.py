"""The sections of a fleet, for replaying an aggregator's recording."""

from ambient_awareness.actors.fleet.hosts import SECTIONS

__all__ = ["SECTIONS"]
