"""The alert actor: a thin shell around the pure `decide`."""

from ambient_awareness.actors.faults import Faults
from ambient_awareness.actors.supervision import Actor
from ambient_awareness.events import Event
from ambient_awareness.state import State, alerts

_ANSWER_WITHIN = 5.0


class AlertActor(Actor):
    def __init__(self, faults: Faults) -> None:
        super().__init__("alerts", faults)

    def decide(self, state: State, now: float) -> list[Event]:
        """Asked by the aggregator, which waits, so that decisions never race the fold.

        While this actor is down the answer is empty. Nothing is lost by that: what is due is in
        the state, and is decided at the next tick.
        """
        return self.ask(lambda: alerts.decide(state, now), _ANSWER_WITHIN) or []
