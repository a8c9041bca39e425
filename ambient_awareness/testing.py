"""For testing a host, its sections and its rules without waiting.

The strategies and `scenario_tests` need the `testing` extra, and only when they are called.
"""

from ambient_awareness.scenarios.simulation import Simulation
from ambient_awareness.scenarios.testing.clock import ManualClock
from ambient_awareness.scenarios.testing.folders import scenario_tests
from ambient_awareness.scenarios.testing.strategies import any_event, event_sequences

__all__ = ["ManualClock", "Simulation", "any_event", "event_sequences", "scenario_tests"]
