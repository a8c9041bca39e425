"""The alert actor: it decides what each alert needs, and sends investigators and remedies."""

from collections import deque

from ambient_awareness.actors.investigations import Investigations, deadline_of
from ambient_awareness.actors.remedies import Remedies
from ambient_awareness.actors.runtime.clock import Timers
from ambient_awareness.actors.runtime.listener import Listener
from ambient_awareness.actors.runtime.wiring import Wiring
from ambient_awareness.events import Configured, Event, InvestigationStarted, RemedyStarted, Tick
from ambient_awareness.events.alerts import ClaimAsked
from ambient_awareness.events.bus import Elsewhere
from ambient_awareness.state import State
from ambient_awareness.state.alerts import alerts, claims
from ambient_awareness.state.alerts.affected import Owners

_ANSWER_WITHIN = 5.0
_Start = InvestigationStarted | RemedyStarted | ClaimAsked


class AlertActor(Listener):
    """Its queues are short, as the fold limits how many investigations and remedies run."""

    def __init__(self, wiring: Wiring, timers: Timers) -> None:
        super().__init__("alerts", wiring.faults)
        self._wiring, self._timers = wiring, timers
        self._investigations = Investigations(wiring, self._emit)
        self._remedies = Remedies(wiring, self._emit)
        self._due: deque[tuple[_Start, State] | None] = deque()  # `None`: another has taken over.
        self._held: dict[int, InvestigationStarted] = {}  # By alert, until it is known who leads.
        self._overdue: deque[InvestigationStarted] = deque()
        self._alerts = wiring.reader.page.state.alerts
        self._is_closing = False

    def decide(self, state: State, now: float, owners: Owners) -> list[Event]:
        """Asked by the aggregator, which waits, so that decisions never race the fold.

        While this actor is down the answer is empty. Nothing is lost by that: what is due is in
        the state, and is decided at the next tick.
        """
        return self.ask(lambda: alerts.decide(state, now, owners), _ANSWER_WITHIN) or []

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        due = [(e, state) for e in folded if isinstance(e, _Start)]
        if not isinstance(folded, Elsewhere):
            self._due += due
        elif any(type(each) is Configured for each in folded):  # Only a leader's is ever folded.
            self._due.append(None)
        before, self._alerts = self._alerts, state.alerts
        if self._wiring.share_cure:
            self._remedies.cures += claims.cures(folded, before, state)
        is_retry = bool(self._remedies.cures) and any(type(e) is Tick for e in folded)
        return (
            bool(self._due or due or self._held or self._overdue)
            or is_retry
            or state.alerts is not before
        )

    def handle(self) -> None:
        self._remedies.share_cures()
        if self._is_closing:
            self._investigations.cancel_all()
            return
        while self._due:
            if due := self._due.popleft():
                self._start(*due)
            else:
                self._held.clear()
                self._investigations.give_up_all()
        leads = self._wiring.leads
        while self._held and leads():
            self._start(self._held.popitem()[1], self._wiring.reader.page.state)
        while self._overdue and leads():
            self._investigations.time_out(self._overdue.popleft())
        self._investigations.cancel_needless(self._wiring.reader.page.state)

    def _start(self, event: _Start, state: State) -> None:
        """A remedy that the lease ran out on never starts, and fails at its deadline."""
        if isinstance(event, InvestigationStarted):
            self._held.pop(event.alert, None)
            if self._wiring.leads():
                self._set_time_out(event)
                self._investigations.start(event, state)
            else:
                self._held[event.alert] = event
        elif isinstance(event, ClaimAsked):
            self._remedies.claim(event)
        elif self._wiring.leads():
            self._remedies.start(event, state)

    def _set_time_out(self, event: InvestigationStarted) -> None:
        def expire(due: float) -> None:
            self._overdue.append(event)
            self.handle_soon()

        self._timers.at(deadline_of(event), expire)

    def _emit(self, event: Event) -> None:
        self._wiring.emit(event)
        self.emitted += 1

    def close(self, deadline: float) -> None:
        """Start nothing more, and call off the investigations that run. Any thread."""
        self._is_closing = True
        self.handle_soon()
        self.wait_handled(deadline)

    def finish(self) -> None:
        self._investigations.cancel_all()

    def join(self, deadline: float) -> None:
        super().join(deadline)
        self._investigations.join(deadline)
        self._remedies.join(deadline)
