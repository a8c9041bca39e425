"""For testing a host, its sections and its rules without waiting."""

from ambient_awareness.scenarios.simulation import Simulation
from ambient_awareness.testing.clock import ManualClock

__all__ = ["ManualClock", "Simulation"]
