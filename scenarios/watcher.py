"""What follows a replay from the inside."""

from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.events import Event
from ambient_awareness.events.told import Told
from ambient_awareness.scenarios.players import Player
from ambient_awareness.scenarios.simulation import Simulation


class Watcher:
    """A subclass overrides what it needs."""

    def begin(self, player: Player) -> None:
        """The header is read, and nothing else."""

    def resumed(self, *, keeps_turns: bool) -> None:
        """A snapshot has replaced the state."""

    def look(self, simulation: Simulation, event: Event) -> None:
        """An event is folded."""

    def told(self, told: Told) -> None:
        """The recording says what a turn was told."""

    def checked(self, briefing: Briefing) -> None:
        """An expectation was held against this."""
