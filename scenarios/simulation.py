"""The loop with no threads and no waiting: the same entry step, fold and decisions."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from ambient_awareness.actors.location.locator import Locator
from ambient_awareness.config.loading import ConfigLike, load_config
from ambient_awareness.config.plugins import load_plugins
from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.conversation.calls import Conversation
from ambient_awareness.conversation.engine import LocalEngine
from ambient_awareness.events import Configured, Event, Tick, TurnCommitted
from ambient_awareness.events.alerts import Investigator, Remedy
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.codec import UnknownKind
from ambient_awareness.events.core import ExpiryDue, JobPlan, Settings
from ambient_awareness.events.fields import LAST_TIME, offset_of, parse_time
from ambient_awareness.events.frozen import evolve
from ambient_awareness.scenarios.limits import Allowance
from ambient_awareness.state import State
from ambient_awareness.state.alerts.alerts import time_out
from ambient_awareness.state.folding import step
from ambient_awareness.state.people.section import Section

Start = datetime | str | float
DEFAULT_START = "2026-01-01T12:00:00+00:00"

_TICK = Tick(source=LIBRARY)


def read_start(start: Start) -> tuple[float, str]:
    """A time as epoch seconds, and the offset that stands in for the machine's zone."""
    if isinstance(start, datetime | str):
        moment = parse_time(start if isinstance(start, str) else start.isoformat())
        seconds, zone = moment.timestamp(), offset_of(moment)
    elif type(start) in (int, float):
        seconds, zone = float(start), "UTC"
    else:
        raise ValueError("must be an ISO 8601 time, like 2026-03-05T14:00:00+01:00")
    if not 0 <= seconds <= LAST_TIME:
        raise ValueError("must be between the years 1970 and 8000")
    return seconds, zone


class Simulation(Conversation):
    """Replay's engine. Errors in a section's functions are raised, and not logged.

    It assumes one general investigator, whose investigations end by an `investigation_finished`
    event or their time-out. `remedies` and `jobs` are dicts of the decorators'
    arguments; a run of one ends by a `remedy_finished` or `job_finished` event.
    `counts` has the number of events so far, by kind.
    """

    _on_fault: Callable[..., None] | None = None
    allowance: Allowance | None = None  # While a file is played.

    def __init__(
        self,
        config: ConfigLike = None,
        extensions: Iterable[Section[Any]] = (),
        *,
        start: Start = DEFAULT_START,
        remedies: Iterable[Mapping[str, Any]] = (),
        jobs: Iterable[Mapping[str, Any]] = (),
    ) -> None:
        config = load_config(config)
        settings = config.settings()
        self._extensions = tuple(extensions)
        self._extensions += tuple(load_plugins(config, self._extensions))
        self._jobs = tuple(JobPlan(**each) for each in jobs)
        self._remedies = tuple(Remedy(**each) for each in remedies)
        self.now, zone = read_start(start)
        self.engine = _SimulatedEngine(self, settings, self._extensions)
        self.engine.reader.on_fault = self._on_fault
        self._locator = Locator(config, lambda: self.now)
        self.engine.entry.locate, self.engine.entry.settings = self._locator.locate, settings
        self.counts: Counter[str] = Counter()
        self.on_event: Callable[[Event], object] | None = None
        self._state = State()
        self._next_tick = self.now + settings.tick_seconds
        self._begin(settings, zone)

    def _begin(self, settings: Settings, zone: str) -> None:
        investigators = (Investigator(name="investigator"),)
        configured = Configured(
            settings=settings,
            machine_zone=zone,
            investigators=investigators,
            remedies=self._remedies,
            jobs=self._jobs,
            run="",
            at=self.now,
            source=LIBRARY,
        )
        self._step(self.engine.entry.read(configured))

    @property
    def state(self) -> State:
        return self._state

    def state_with(self, user: str) -> State:
        """What this user's briefing is made from. In a recording they may have been put away."""
        return self._state

    def emit(self, event: Event | Mapping[str, Any]) -> None:
        """Fold an event now, with the decisions that it leads to."""
        try:
            admitted = self.engine.entry.admit(event, self.now)
        except UnknownKind:
            self.counts["ignored"] += 1
        else:
            self._step(admitted)

    def play(self, event: Event) -> None:
        """Fold a file's event, which its player has validated."""
        self._step(self.engine.entry.admit_valid(event, self.now))

    def advance(self, seconds: float) -> None:
        """Let time pass, with each tick and time-out that falls due."""
        if not seconds >= 0:
            raise ValueError("a simulation cannot advance backwards")
        self.advance_to(self.now + seconds)

    def advance_to(self, end: float) -> None:
        while (due := self._next_due()) <= end:
            if self.allowance:
                ahead = (end - self._next_tick) / self._state.settings.tick_seconds
                self.allowance.tick(max(0, ahead))
            self.now = max(self.now, due)
            if due == self._next_tick:
                self._next_tick += self._state.settings.tick_seconds
                self._step(evolve(_TICK, at=due))
                if self._locator.in_use:
                    for advice in self._locator.advise(self._state):
                        self.emit(advice)
            elif due in self._state.expiries[:1]:
                self._step(ExpiryDue(at=self.now, source=LIBRARY))
            else:
                alert = next(a for a in self._state.alerts.values() if a.deadline == due)
                self._step(time_out(alert.key, alert.user, alert.id, due))
        self.now = end

    def _step(self, event: Event) -> None:
        step(self._state, event, self._extensions, self._note, self._on_fault)
        if type(event) is TurnCommitted:
            self.engine.reader.settle(event)

    def _next_due(self) -> float:
        ends = self._state.investigation_deadlines[:1] + self._state.expiries[:1]
        return min(self._next_tick, *ends) if ends else self._next_tick

    def _note(self, event: Event, state: State) -> None:
        self._state = state
        self.counts[event.kind] += 1
        if self.on_event:
            self.on_event(event)


class _SimulatedEngine(LocalEngine):
    """It renders a page only when one is read."""

    def __init__(
        self, simulation: Simulation, settings: Settings, extensions: Sequence[Section[Any]]
    ) -> None:
        super().__init__(lambda: simulation.now, settings, extensions)
        self._simulation = simulation

    def emit(self, event: Event | Mapping[str, Any]) -> None:
        self._simulation.emit(event)

    def refresh(self) -> None:
        self._show(self._simulation.state)

    def _show(self, state: State) -> None:
        if self.reader.page.state is not state:
            self.reader.publish(state, prepare=False)

    def briefing(self, user: str, profile: str | None) -> Briefing:
        self._show(self._simulation.state_with(user))
        return super().briefing(user, profile)
