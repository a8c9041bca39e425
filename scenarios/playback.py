"""The two ways to play a recording: as it was, and deciding again under other settings."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from ambient_awareness import events
from ambient_awareness.config.loading import ConfigLike, load_config
from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.events import Event
from ambient_awareness.events.base import LIBRARY, Decision, UserMoved
from ambient_awareness.events.core import ClockStepped, Settings, UserPutAway, UserRead
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.frozen import evolve
from ambient_awareness.scenarios.simulation import Simulation, Start
from ambient_awareness.state import State, fold
from ambient_awareness.state.alerts.alerts import TIMED_OUT, alert_of, recounted
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.stored_users import dump_user

_MAX_OPEN_TURNS = 10_000


class OfRecording(Simulation):
    """What raised when it was recorded costs only its part here too."""

    _on_fault = staticmethod(lambda *fault: None)
    is_partial = False  # It began with users in the store, whom it has only once they are read.

    def __init__(
        self, config: ConfigLike, extensions: Iterable[Section[Any]], *, start: Start
    ) -> None:
        super().__init__(config, extensions, start=start)
        self.away: dict[str, bytes] = {}  # It stands in for the store.

    def lacks(self, user: str) -> bool:
        """Whether the store may have had something of this user that the recording does not."""
        return self.is_partial and user not in self.state_with(user).users

    def follow(self, earlier: "OfRecording") -> None:
        """After the first snapshot: if this part goes on where that one ended, know its users."""
        before, now = earlier.state, self._state
        if _place_of(before) == _place_of(now) and before.runs:
            gone = (name for name in before.users if name not in now.users)
            self.away = earlier.away | {name: dump_user(before, name).json for name in gone}
            self.is_partial &= earlier.is_partial

    def state_with(self, user: str) -> State:
        if user in self._state.users or user not in self.away:
            return self._state
        keys = tuple(each.key for each in self._extensions)
        read = UserRead(user=user, stored=self.away[user].decode(), sections=keys)
        return fold(self._state, read, self._extensions, on_fault=self._on_fault)

    def resume(self, state: State) -> None:
        self._state, self.now = state, state.now
        self.away, self.is_partial = {}, state.has_users_away

    def briefing(self, user: str = UNNAMED, profile: str | None = None) -> Briefing:
        """Whoever reads a recording may see all its words."""
        return super().briefing(self._state.settings.user_for(user), profile)


class Playback(OfRecording):
    """Folds a recording's own ticks and decisions, and makes none."""

    def _begin(self, settings: Settings, zone: str) -> None:
        """The snapshot that follows the header does that."""

    def play(self, event: Event) -> None:
        if isinstance(event, UserMoved | events.UserErased):
            self.away.pop(event.user, None)
            if isinstance(event, UserPutAway) and event.user in self._state.users:
                self.away[event.user] = dump_user(self._state, event.user).json
        state = fold(self._state, event, self._extensions, on_fault=self._on_fault)
        self.now = state.now
        self._note(event, state)

    def advance_to(self, end: float) -> None:
        self.now = max(self.now, end)


class Rerun(OfRecording):
    """Takes what a recording observed, and decides anew. `config` overrides its settings."""

    def __init__(
        self, config: ConfigLike, extensions: Iterable[Section[Any]], *, start: Start
    ) -> None:
        super().__init__(None, extensions, start=start)
        self._overrides = config
        self._own_ticks = False
        self._opened: dict[str, tuple[int, int]] = {}  # Both runs' news numbers as a turn began.

    def _begin(self, settings: Settings, zone: str) -> None:
        self._next_tick = math.inf

    def _settings(self, recorded: Settings) -> Settings:
        settings = load_config(self._overrides, load_config(vars(recorded))).settings()
        self._own_ticks = settings.tick_seconds != recorded.tick_seconds
        if not self._own_ticks:
            self._next_tick = math.inf
        elif self._next_tick == math.inf:
            self._next_tick = self.now + settings.tick_seconds
        return settings

    def resume(self, state: State) -> None:
        self.now = state.now
        super().resume(recounted(evolve(state, settings=self._settings(state.settings))))

    def play(self, event: Event, recorded: State | None = None) -> None:
        """`recorded` is the recording's own state before the event, if it has its decisions."""
        if isinstance(event, ClockStepped):
            self.advance_to(max(self.now, (event.at or 0) - event.seconds))
            self.now, self._next_tick = event.at or 0, self._next_tick + event.seconds
            self._step(event)
            return
        is_gap = isinstance(event, events.Tick) and event.gap is not None
        if is_gap and self._own_ticks:
            self._next_tick = (event.at or 0) + self._state.settings.tick_seconds
        self.advance_to(max(self.now, event.at or 0))
        if was_decided(event) or (
            isinstance(event, events.Tick) and self._own_ticks and not is_gap
        ):
            return
        # What it has decided for a user must not give way to the recorded run's, so all stay.
        if isinstance(event, UserMoved) and event.user in self._state.users:
            return
        if isinstance(event, events.UserErased):
            self.away.pop(event.user, None)
        changes = self._renumbered(event, recorded or self._state)
        if changes is not None:
            self._step(evolve(event, **changes))

    def _renumbered(self, event: Event, recorded: State) -> Mapping[str, Any] | None:
        """Alerts and news are numbered differently here. `None` leaves the event out."""
        if isinstance(event, events.Configured):
            return {"settings": self._settings(event.settings)}
        if isinstance(event, events.InvestigationFinished):
            alert = alert_of(recorded, event)
            return {"alert": None} if alert and event.alert in (None, alert.id) else None
        if isinstance(event, events.RemedyFinished):
            return {"id": None}
        if isinstance(event, events.RemedyApproved):
            keys = [key for key, fix in recorded.fixes.items() if fix.id == event.id]
            fix = self._state.fixes.get(keys[0]) if keys else None
            return {"id": fix.id} if fix else None
        if isinstance(event, events.UserMessage) and event.turn:
            self._opened[event.turn] = recorded.news_number, self._state.news_number
            if len(self._opened) > _MAX_OPEN_TURNS:
                del self._opened[next(iter(self._opened))]
        if isinstance(event, events.TurnCommitted):
            theirs, ours = self._opened.pop(
                event.turn, (recorded.news_number, self._state.news_number)
            )
            interrupts = tuple(
                each.number
                for key, each in self._state.interrupts.items()
                if key in recorded.interrupts
                and recorded.interrupts[key].number in event.interrupts
            )
            shift = ours - theirs
            owed = tuple((name, max(0, a + shift), max(0, b + shift)) for name, a, b in event.owed)
            return {"read": max(0, event.read + shift), "interrupts": interrupts, "owed": owed}
        return {}


def _place_of(state: State) -> tuple[object, ...]:
    """The same at the end of a part and at the start of the next, also across a restart."""
    return state.runs, state.ticks, state.news_number, state.observed_at


def was_decided(event: Event) -> bool:
    if isinstance(event, events.InvestigationFinished):
        return event.source == LIBRARY and event.error == TIMED_OUT
    if isinstance(event, events.Pain | events.Remediation | events.Note):
        return event.source == LIBRARY
    return isinstance(event, Decision)
