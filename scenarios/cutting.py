"""A stretch of a recording as a scenario, which expects what was shown in it."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

import orjson

from ambient_awareness.actors.storage.lines import event_fields, header_fields
from ambient_awareness.config import ConfigLike
from ambient_awareness.events import Configured, Event
from ambient_awareness.events.alerts import AlertDecision
from ambient_awareness.events.fields import DEFAULT_USER, zone_named
from ambient_awareness.events.told import Told
from ambient_awareness.reading import Reader, user_name
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.happenings import is_routine
from ambient_awareness.scenarios.json_lines import ScenarioError
from ambient_awareness.scenarios.playback import was_decided
from ambient_awareness.scenarios.players import Player, RecordingPlayer
from ambient_awareness.scenarios.replaying import Run, play_file
from ambient_awareness.scenarios.shrinking import Draft, Step, shrunk
from ambient_awareness.scenarios.simulation import Simulation
from ambient_awareness.scenarios.times import stop_time
from ambient_awareness.scenarios.turns import LACKS_TURNS
from ambient_awareness.scenarios.watcher import Watcher
from ambient_awareness.state import State
from ambient_awareness.state.section import Section
from ambient_awareness.state.snapshot import snapshot_json
from ambient_awareness.state.subjects.problems import health

MAX_EVENTS = 100_000
_NEARBY = 32  # A turn that raced the fold read a state within this many events of its line.

Time = datetime | str | float | None


def cut(
    path: str | os.PathLike[str],
    since: Time,
    until: Time,
    warn: Callable[[str], None],
    *,
    user: str | None = None,
    profile: str | None = None,
    config: ConfigLike = None,
    extensions: Iterable[Section[Any]] = (),
) -> Draft:
    """With a `user`, only their turns are expected. The last briefing is theirs, in `profile`."""
    name, stretch = os.fspath(path), _Stretch(since)
    for warning in play_file(Run(name, stretch), until, config, extensions).warnings:
        warn(warning)
    if not (stretch.events or stretch.turns):
        raise ScenarioError(f"{name}: nothing was recorded in that stretch")
    if not stretch.keeps_turns:
        warn(f"{name}: {LACKS_TURNS}, so only alerts and the last briefing are expected")
    user = None if user is None else user_name(user)
    return shrunk(_Drafter(stretch, warn).draft(name, user, profile), warn)


class _Stretch(Watcher):
    """`states` has the state before each of its events, and the one after the last."""

    def __init__(self, since: Time) -> None:
        self._given = since
        self.events: list[Event] = []
        self.states: list[State] = []
        self.turns: list[tuple[int, Told]] = []  # Each with the number of events before it.
        self.keeps_turns = False

    def begin(self, player: Player) -> None:
        if not isinstance(player, RecordingPlayer):
            raise ValueError("only a recording can be cut")
        self.player, given = player, self._given
        self.since = 0.0 if given is None else stop_time(given, player.start, player.zone)
        player.other = None  # A config is only for its plug-ins here.
        player.original._on_event = lambda event: self.look(player.original, event)

    def resumed(self, *, keeps_turns: bool) -> None:
        if self.events:
            raise ValueError("events were lost here, so end the stretch before or begin it after")
        self.states, self.keeps_turns = [self.player.original.state], keeps_turns

    def look(self, simulation: Simulation, event: Event) -> None:
        if self.events or self.turns or simulation.now >= self.since:
            if len(self.events) >= MAX_EVENTS:
                raise ValueError(
                    f"the stretch has over {MAX_EVENTS:,} events; choose a shorter one"
                )
            self.events.append(event)
            self.states.append(simulation.state)
        else:
            self.states = [simulation.state]

    def told(self, told: Told) -> None:
        if told.at >= self.since and told.is_sent:
            self.turns.append((len(self.events), told))


class _Drafter:
    def __init__(self, stretch: _Stretch, warn: Callable[[str], None]) -> None:
        self._events, self._states, self._turns = stretch.events, stretch.states, stretch.turns
        self._warn, self._player = warn, stretch.player
        self._reader = Reader(lambda: 0, stretch.player.original._reader._extra)
        self._reader.on_fault = lambda *fault: None
        self._start = int(max(stretch.since, self._states[0].now))
        self._zone = self._states[-1].machine_zone
        self._checks: dict[int, list[Step]] = {}  # By the number of events before them.

    def draft(self, name: str, user: str | None, profile: str | None) -> Draft:
        self._expect_decisions()
        turns = [each for each in self._turns if user in (None, each[1].user)]
        if missed := sum(self._expect_turn(*each) for each in turns):
            self._warn(
                f"{name}: {missed} of the lines that turns were shown depend on a turn's own facts "
                "or history, or on a section that is not loaded; they are only comments"
            )
        self._expect_end(user or DEFAULT_USER, profile)
        steps: list[Step] = []
        for place in range(len(self._states)):
            steps += sorted(self._checks.get(place, ()), key=lambda step: step.fields["at"])
            steps += map(self._step, self._events[place : place + 1])
        extensions = self._player.extensions
        snapshot = snapshot_json(self._states[0], extensions, lambda _, e: self._warn(str(e)))
        runs = {run for run, _ in self._states[0].runs}
        runs |= {each.run for each in self._events if isinstance(each, Configured) and each.run}
        return Draft(
            {"scenario": 1, "name": f"From {os.path.basename(name)}"}
            | header_fields(self._start, self._zone),
            orjson.loads(b"".join(snapshot)),
            tuple(steps),
            tuple(extensions),
            secrets=tuple(sorted(runs - {""})),  # Whoever knows a run's id can sign a block.
        )

    def _step(self, event: Event) -> Step:
        thread = (event.kind, event.merge_key(), vars(event).get("name"))
        return Step(
            event_fields(event, self._start),
            is_decision=was_decided(event),
            routine=thread if is_routine(event) else None,
        )

    def _is_settled(self, place: int) -> bool:
        """Whether a reader could have seen that state: no decision on it was still to come."""
        return place == len(self._events) or not was_decided(self._events[place])

    def _text(self, place: int, at: float, user: str, profile: str | None) -> str:
        self._reader.publish(state := self._states[place], prepare=False)
        return self._reader.read(user, max(at, state.now), profile=profile).text

    def _expect(self, place: int, at: float, expect: dict[str, Any], *comments: str) -> None:
        at = max(at, self._states[place].now)
        clock = f"{datetime.fromtimestamp(at, zone_named(self._zone)):%H:%M:%S}"
        fields = {"at": at - self._start} | ({"expect": expect} if expect else {})
        step = Step(fields, comments=(f"{clock} {comments[0]}", *comments[1:]))
        self._checks.setdefault(place, []).append(step)

    def _expect_decisions(self) -> None:
        counts: Counter[str] = Counter()
        due: list[str] = []
        for place, event in enumerate(self._events, 1):
            if isinstance(event, AlertDecision):
                counts[event.kind] += 1
                due.append(f"{event.kind} {clean(event.key)}")
            if due and self._is_settled(place):
                self._expect(place, 0, {"events": dict(counts)}, clean(", ".join(due), 200))
                due = []

    def _expect_turn(self, place: int, told: Told) -> int:
        """Returns how many of its lines cannot be expected."""
        shown = told.text.split("\n")[1:]
        around = range(max(0, place - _NEARBY), min(len(self._states), place + _NEARBY + 1))
        best: tuple[int, dict[str, str]] | None = None
        for near in sorted(filter(self._is_settled, around), key=lambda each: abs(each - place)):
            found = _found(shown, self._text(near, told.at, told.user, told.profile))
            if best is None or len(found) > len(best[1]):
                best = near, found
            if len(found) == len(shown):
                break
        place, found = best or (place, {})
        expect = {"user": told.user, "profile": told.profile, "contains": [*found.values()]}
        what = f"{'an update in ' * told.is_update}turn {clean(told.turn)}"
        missed = [f"Also shown: {line}" for line in shown if line not in found]
        if shown:
            self._expect(place, told.at, expect if found else {}, what, *missed)
        return len(missed)

    def _expect_end(self, user: str, profile: str | None) -> None:
        place, now = len(self._events), self._player.original.now
        now = max([now, *(told.at for _, told in self._turns)])
        expect: dict[str, Any] = {"user": user} | ({"profile": profile} if profile else {})
        expect["contains"] = self._text(place, now, user, profile).split("\n")[1:]
        if not self._reader.read(user, now, profile=profile).view.audience.profile.only_own:
            expect["health"] = health(self._states[place], user)
        counts = Counter(each.kind for each in self._events if isinstance(each, AlertDecision))
        expect["events"] = {"alert_raised": 0, "alert_escalated": 0} | counts
        self._expect(place, now, expect, "the end")


def _found(lines: list[str], text: str) -> dict[str, str]:
    """What `text` has of each line. An update's news may stand there behind older news."""
    found = {}
    for line in lines:
        if part := next((p for p in (line, line.partition(": ")[2]) if p and p in text), None):
            found[line] = part
    return found
