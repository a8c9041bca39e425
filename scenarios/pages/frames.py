"""A replay as frames: how things stood at the end of each second with events, and at each turn.

Times lie on one axis that never runs backwards. `clocks` says what the clock read along it.
"""

from collections.abc import Callable
from operator import is_
from typing import Any

from ambient_awareness.conversation.reader import Reader
from ambient_awareness.events import Configured, Event, SystemLoad, UserMessage
from ambient_awareness.events.base import UserMoved
from ambient_awareness.events.core import ClockStepped
from ambient_awareness.events.told import Told
from ambient_awareness.renderers.happenings import Repeats
from ambient_awareness.renderers.profiles import PROFILES
from ambient_awareness.scenarios.changes import Changes, as_for_a_model
from ambient_awareness.scenarios.pages.rows import (
    Row,
    alert_row,
    briefing_row,
    by_severity,
    event_row,
    health_with,
    utc_offset,
)
from ambient_awareness.scenarios.players import Player
from ambient_awareness.scenarios.simulation import Simulation
from ambient_awareness.scenarios.watcher import Watcher
from ambient_awareness.state import State
from ambient_awareness.state.alerts.problems import Alert
from ambient_awareness.state.people.presence import zone_of

CHUNK = 200
MAX_ALERTS = 30
_ALERT_TIMES = ("since", "advised_at", "expires_at", "acknowledged")

Pack = Callable[[str, object], None]


class _Series:
    """A long list, which is handed on a chunk at a time."""

    def __init__(self, name: str, pack: Pack) -> None:
        self._name, self._pack = name, pack
        self.held: list[Row] = []
        self.size = 0

    def add(self, row: Row) -> None:
        self.held.append(row)
        self.size += 1
        if len(self.held) == CHUNK:
            self.flush()

    def flush(self) -> None:
        if self.held:
            self._pack(f"{self._name}-{(self.size - 1) // CHUNK}", self.held)
            self.held = []


class Frames(Watcher):
    def __init__(self, user: str, profile: str | None, pack: Pack) -> None:
        self._user, self._profile = user, profile
        self._frames, self._events = _Series("frames", pack), _Series("events", pack)
        self._changes, self._repeats = Changes(as_for_a_model), Repeats()
        self._pending: tuple[State, float] | None = None  # With its time by the recorded clock.
        self._shift = 0.0  # From that clock to the axis.
        self._last_change: Row = {}
        self._alerts: tuple[tuple[object, ...], list[Row], list[Alert]] = (), [], []
        self._is_after_gap = self._keeps_turns = False
        self._run: str | None = None
        self._changed_frames: list[int] = []
        self._clocks: list[tuple[float, float]] = []
        self._load: list[tuple[float, float, float, bool]] = []
        self._spans: list[list[Any]] = []  # From, to and severity.
        self._open: dict[str, list[Any]] = {}
        self.times: list[float] = []
        self.turns: dict[str, tuple[int, list[Told]]] = {}  # With the frame of each.
        self.briefings: dict[str, Row] = {}  # By turn: that of its user and profile, at its frame.
        self.prompts: dict[str, str] = {}

    def begin(self, player: Player) -> None:
        self._simulation = player.other or player.original
        self._reader = Reader(lambda: 0, self._simulation.engine.reader.extra)
        self._reader.on_fault = self._simulation.engine.reader.on_fault

    def resumed(self, *, keeps_turns: bool) -> None:
        self._close_frame()
        self._keeps_turns |= keeps_turns

    def look(self, simulation: Simulation, event: Event) -> None:
        now = simulation.now
        if type(event) is ClockStepped:
            self._close_frame()
            self._shift -= event.seconds
        self._hold(now)
        at = self._on_axis(now)
        if type(event) is Configured and event.run != self._run:
            self._run, self._is_after_gap = event.run, True
        if type(event) is SystemLoad:
            self._load.append((at, round(event.cpu, 1), round(event.ram, 1), self._is_after_gap))
            self._is_after_gap = False
        elif type(event) is UserMessage and event.turn:
            self.prompts[event.turn] = event.text
        if not isinstance(event, UserMoved) and self._repeats.has_happened(event):
            self._events.add(event_row(event) | {"at": at})

    def told(self, told: Told) -> None:
        if told.turn not in self.turns:
            self._hold(now := max(told.at, self._simulation.now))
            self._close_frame()
            self._reader.publish(self._simulation.state_with(told.user), prepare=False)
            profile = told.profile if told.profile in PROFILES else None
            reading = self._reader.read(told.user, now, profile=profile)
            self.briefings[told.turn] = briefing_row(reading)
            self.turns[told.turn] = len(self.times) - 1, []
        self.turns[told.turn][1].append(told._replace(at=told.at + self._shift))

    def end_file(self) -> None:
        self._hold(self._simulation.now)
        self._close_frame()

    def finish(self) -> Row:
        self._frames.flush()
        self._events.flush()
        for span in self._open.values():
            span[1] = self.times[-1]
        return {
            "chunk": CHUNK,
            "times": self.times,
            "changes": self._changed_frames,
            "clocks": self._clocks,
            "load": self._load,
            "spans": self._spans,
            "keeps_turns": self._keeps_turns,
        }

    def _on_axis(self, now: float) -> float:
        return max([round(now + self._shift, 3), *self.times[-1:]])

    def _hold(self, now: float) -> None:
        """The state is the next frame, in place of any earlier one of the same second."""
        if self._pending and self._pending[1] // 1 != now // 1:
            self._close_frame()
        self._pending = self._simulation.state_with(self._user), now

    def _close_frame(self) -> None:
        if self._pending is None:
            return
        (state, now), self._pending = self._pending, None
        at = self._on_axis(now)
        offset = utc_offset(zone_of(state, self._user), now) - self._shift
        if not self._clocks or self._clocks[-1][1] != offset:
            self._clocks.append((at, offset))
        self._reader.publish(state, prepare=False)
        reading = self._reader.read(self._user, now, profile=self._profile)
        added, removed = self._changes.to(reading)
        if self.times and (removed or added):
            self._last_change = {"at": at, "removed": removed, "added": [*added]}
            self._changed_frames.append(len(self.times))
        have_changed = self._follow_alerts(state, at)
        frame = briefing_row(reading) | {
            "health": health_with(state, self._user, self._alerts[2]),
            "change": self._last_change,
            "events": self._events.size,
        }
        if have_changed or not self._frames.held:  # Else they are as before.
            frame["alerts"] = {"rows": self._alerts[1], "total": len(self._alerts[2])}
        self._frames.add(frame)
        self.times.append(at)

    def _follow_alerts(self, state: State, at: float) -> bool:
        """Whether they differ from those of the last frame."""
        basis = state.alerts, state.fixes, state.silences
        if self._alerts[0] and all(map(is_, basis, self._alerts[0])):
            return False
        standing = by_severity(state.alerts.values())
        severities = {each.slot: each.severity for each in standing}
        for slot, span in list(self._open.items()):
            if severities.get(slot) != span[2]:
                self._open.pop(slot)[1] = at
        for slot in [each for each in severities if each not in self._open]:
            self._spans.append(self._open.setdefault(slot, [at, at, severities[slot]]))
        rows = [self._shifted(alert_row(state, each)) for each in standing[:MAX_ALERTS]]
        self._alerts = basis, rows, standing
        return True

    def _shifted(self, row: Row) -> Row:
        for each in row["silences"]:
            each["until"] += self._shift
        return row | {
            name: row[name] + self._shift for name in _ALERT_TIMES if isinstance(row[name], float)
        }
