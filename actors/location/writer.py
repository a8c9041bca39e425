"""What folded events do to users' trails, in either store."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ambient_awareness import events
from ambient_awareness.actors.location.arrivals import Arrival, Arrivals
from ambient_awareness.actors.location.trail import Trail, told_by
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.events import Event, Heartbeat
from ambient_awareness.events.base import LIBRARY, owner_of
from ambient_awareness.state import State
from ambient_awareness.state.core.users import NOBODY, User

# After one of these, its user may have to leave at another time.
_PLANS = (events.Commitment, events.CommitmentCancelled, events.PlaceHabits, events.LocalTime)


@dataclass(repr=False)
class Change:
    """For one user. Even one with no `reports` makes their departures due."""

    is_erased: bool = False  # Before the reports.
    reports: list[tuple[Heartbeat, Arrival | None]] = field(default_factory=list)
    known: User = NOBODY  # As they were folded.
    now: float = 0.0
    usual_zone: str | None = None
    guess: tuple[Arrival, dict[str, str]] | None = None  # The town's zone and locale, if news.

    def applied_to(self, trail: Trail) -> Trail:
        known, has_travelled = {"timezone": self.known.zone, "locale": self.known.locale}, False
        for beat, arrival in self.reports:
            position, zone = arrival.position if arrival else None, trail.zone
            trail, said = trail.after(beat, position, self.now, self.usual_zone)
            if arrival and said is not None:
                # After a journey `known` proves nothing, as the last town's word may be on its way.
                has_travelled = has_travelled or trail.zone != zone
                is_news = has_travelled or not said.items() <= known.items()
                self.guess = (arrival, said) if is_news else None
        return trail


class TrailWriter(Writer):
    """`emit` takes an event and a time, and drops it if its user has been erased since."""

    def __init__(
        self, arrivals: Arrivals, emit: Callable[[Heartbeat, float], None], faults: Faults
    ) -> None:
        super().__init__("visits", faults)
        self._arrivals, self._emit = arrivals, emit

    def hear(self, folded: tuple[Event, ...], state: State) -> None:
        super().hear(folded, state)
        for event in folded:
            if isinstance(event, Heartbeat):
                self._arrivals.release(event)

    def changes_in(self, folded: Iterable[Event], state: State) -> dict[str, Change]:
        changes: dict[str, Change] = {}
        for event in folded:
            if type(event) is events.UserErased:
                changes[event.user] = Change(is_erased=True)
            elif isinstance(event, Heartbeat):
                arrival = self._arrivals.of(event)
                if arrival or told_by(event) or event.local_time:
                    change = changes.setdefault(event.user, Change())
                    if arrival or (told_by(event) and event.source != LIBRARY):
                        change.reports.append((event, arrival))
            elif isinstance(event, _PLANS) and (user := owner_of(event)):
                changes.setdefault(user, Change())
        for user, change in changes.items():
            change.known, change.now = state.users.get(user, NOBODY), state.now
            change.usual_zone = state.settings.timezone
        return changes

    def follow_up(self, user: str, change: Change) -> None:
        """Only a trail shows what the app has said before, so the town has its say after it."""
        if change.guess is None:
            return
        arrival, said = change.guess
        said = {name: each for name, each in said.items() if not arrival.is_overruled(name)}
        if said:
            beat = Heartbeat.from_fields({"user": user, "source": LIBRARY, **said})
            self._emit(beat, arrival.came_at)
            self.emitted += 1
