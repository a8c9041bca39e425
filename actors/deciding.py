"""The alert actor and the job actor: thin shells around the pure `decide` functions."""

from collections.abc import Callable

from ambient_awareness.actors.faults import Faults
from ambient_awareness.actors.supervision import Actor
from ambient_awareness.events import Event
from ambient_awareness.state import State

_ANSWER_WITHIN = 5.0


class Decider(Actor):
    def __init__(
        self, name: str, decide: Callable[[State, float], list[Event]], faults: Faults
    ) -> None:
        super().__init__(name, faults)
        self._decide = decide

    def decide(self, state: State, now: float) -> list[Event]:
        """Asked by the aggregator, which waits, so that decisions never race the fold.

        While this actor is down the answer is empty. Nothing is lost by that: what is due is in
        the state, and is decided at the next tick.
        """
        return self.ask(lambda: self._decide(state, now), _ANSWER_WITHIN) or []
