"""A stretch of a recording as a scenario, which expects what was shown in it."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import pairwise
from typing import Any, TypeGuard

import orjson

from ambient_awareness.actors.storage.lines import event_fields, header_fields
from ambient_awareness.config.loading import ConfigLike
from ambient_awareness.conversation.reader import Reader, user_name
from ambient_awareness.conversation.reading import Reading
from ambient_awareness.events import Configured, Event, RuleChecked, Tick
from ambient_awareness.events.alerts import AlertDecision
from ambient_awareness.events.base import UserMoved, owner_of
from ambient_awareness.events.core import NewsErased, UserRead
from ambient_awareness.events.fields import DEFAULT_USER, zone_named
from ambient_awareness.events.told import Told
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.happenings import is_routine
from ambient_awareness.scenarios.json_lines import ScenarioError
from ambient_awareness.scenarios.limits import Allowance
from ambient_awareness.scenarios.playback import was_decided
from ambient_awareness.scenarios.players import Player, RecordingPlayer
from ambient_awareness.scenarios.private_parts import is_of_others, renumbered, snapshot_for
from ambient_awareness.scenarios.replaying import Run, play_file
from ambient_awareness.scenarios.shrinking import Draft, Step, passes, shrunk
from ambient_awareness.scenarios.simulation import Simulation
from ambient_awareness.scenarios.times import clock_time, stretch_of
from ambient_awareness.scenarios.turns import LACKS_TURNS
from ambient_awareness.scenarios.watcher import Watcher
from ambient_awareness.state import State
from ambient_awareness.state.alerts.problems import health
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.snapshot import snapshot_json
from ambient_awareness.state.stored_users import Part, part_of, with_parts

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
    name, stretch = os.fspath(path), _Stretch(since, until)
    run = Run(name, stretch)
    played = play_file(run, until, config, extensions)
    played.warn_if_lacking(user or DEFAULT_USER)
    for warning in played.warnings:
        warn(warning)
    if not (stretch.events or stretch.turns):
        begins = clock_time(max(stretch.since, stretch.player.start), stretch.player.zone)
        raise ScenarioError(f"{name}: nothing was recorded in that stretch, from {begins}")
    if not stretch.keeps_turns:
        warn(f"{name}: {LACKS_TURNS}, so only alerts and the last briefing are expected")
    if rules := sorted({each.key for each in stretch.events if isinstance(each, RuleChecked)}):
        warn(
            f"{name}: a replay does not run rules written in Python ({clean(', '.join(rules))}), "
            "so the file has their recorded answers and cannot test them"
        )
    user = None if user is None else user_name(user)
    if stretch.keeps_turns and user and all(told.user != user for _, told in stretch.turns):
        warn(f"{name}: the user {user!r} has no turn in that stretch; --turns lists the turns")
    notes: list[str] = []
    draft = _Drafter(stretch, run.allowance, notes.append, only=user).draft(name, user, profile)
    if user is not None and not passes(draft):
        notes = [f"{name}: what that user was shown depends on others, whose events may remain"]
        draft = _Drafter(stretch, run.allowance, notes.append, only=None).draft(name, user, profile)
    for note in notes:
        warn(note)
    return shrunk(draft, warn)


class _Stretch(Watcher):
    """`states` has the state before each of its events, and the one after the last."""

    def __init__(self, since: Time, until: Time) -> None:
        self._given = since, until
        self.events: list[Event] = []
        self.states: list[State] = []
        self.turns: list[tuple[int, Told]] = []  # Each with the number of events before it.
        self.keeps_turns = False

    def begin(self, player: Player) -> None:
        if not isinstance(player, RecordingPlayer):
            raise ValueError("only a recording can be cut")
        self.player = player
        self.since, _ = stretch_of(*self._given, player.start, player.zone)
        player.other = None  # A config is only for its plug-ins here.
        player.original.on_event = lambda event: self.look(player.original, event)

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
    def __init__(
        self, stretch: _Stretch, allowance: Allowance, warn: Callable[[str], None], only: str | None
    ) -> None:
        """With `only`, it leaves out what belongs to any other user."""
        self._only, self._allowance = only, allowance
        self._events, self._states, self._turns = stretch.events, stretch.states, stretch.turns
        self._warn, self._player = warn, stretch.player
        self._reader = Reader(lambda: 0, stretch.player.original.engine.reader.extra)
        self._reader.on_fault = lambda *fault: None
        self._start = int(max(stretch.since, self._states[0].now))
        self._zone = self._states[-1].machine_zone
        self._gone_news = [
            number
            for event, (before, after) in zip(self._events, pairwise(self._states), strict=True)
            if not self._is_kept(event)
            for number in range(before.news_number + 1, after.news_number + 1)
        ]
        # What a section takes in may make no difference today, and be what its mend needs.
        self._evidence = tuple(
            kind for each in self._player.extensions for kind in each.events if kind is not Tick
        )
        self._checks: dict[int, list[Step]] = {}  # By the number of events before them.

    def draft(self, name: str, user: str | None, profile: str | None) -> Draft:
        self._expect_decisions()
        turns = [each for each in self._turns if user in (None, each[1].user)]
        if missed := sum(self._expect_turn(*each) for each in turns):
            self._warn(
                f"{name}: {missed} of the lines that turns were shown depend on a turn's own facts "
                "or history, or on a section that is not loaded or has changed; they are only "
                "comments"
            )
        self._expect_end(user or DEFAULT_USER, profile)
        steps: list[Step] = []
        for place in range(len(self._states)):
            steps += sorted(self._checks.get(place, ()), key=lambda step: step.fields["at"])
            if place < len(self._events) and self._is_kept(self._events[place]):
                steps.append(self._step(place))
        extensions = self._player.extensions
        first = self._first_state(user or DEFAULT_USER)
        snapshot = snapshot_json(first, extensions, lambda _, e: self._warn(str(e)))
        fields = orjson.loads(b"".join(snapshot))
        runs = {run for run, _ in self._states[0].runs}
        runs |= {each.run for each in self._events if isinstance(each, Configured) and each.run}
        return Draft(
            {"scenario": 1, "name": f"From {os.path.basename(name)}"}
            | header_fields(self._start, self._zone),
            fields if self._only is None else snapshot_for(fields, [self._only]),
            tuple(steps),
            tuple(extensions),
            secrets=tuple(sorted(runs - {""})),  # Whoever knows a run's id can sign a block.
        )

    def _first_state(self, reader: str) -> State:
        """With all whom the stretch needs from the store, so that a cut has no moves of users."""
        first, seen = self._states[0], set[str | None]()
        parts: dict[str | None, Part] = {}
        for event, after in zip(self._events, self._states[1:], strict=True):
            if isinstance(event, UserRead) and event.user not in seen:
                parts[event.user] = part_of(after, event.user)
            seen.add(owner_of(event))
        if reader not in seen and reader not in first.users:
            parts[reader] = part_of(self._player.original.state_with(reader), reader)
        return with_parts(first, parts)

    def _is_kept(self, event: Event) -> bool:
        is_of_another = self._only is not None and is_of_others(vars(event), [self._only])
        return not (is_of_another or isinstance(event, NewsErased | UserMoved))

    def _is_counted(self, event: Event) -> TypeGuard[AlertDecision]:
        return isinstance(event, AlertDecision) and self._is_kept(event)

    def _step(self, place: int) -> Step:
        event, alerts = self._events[place], self._states[place].alerts
        # Under other settings, an alert might escalate at this tick.
        may_decide = isinstance(event, Tick) and any(
            each.standing and self._only in (None, each.user or self._only)
            for each in alerts.values()
        )
        thread = (event.kind, event.merge_key(), vars(event).get("name"))
        may_go = is_routine(event) and not (may_decide or isinstance(event, self._evidence))
        return Step(
            event_fields(renumbered(event, self._gone_news), self._start),
            is_decision=was_decided(event),
            routine=thread if may_go else None,
        )

    def _is_settled(self, place: int) -> bool:
        """Whether a reader could have seen that state: no decision on it was still to come."""
        return place == len(self._events) or not was_decided(self._events[place])

    def _read(self, place: int, at: float, user: str, profile: str | None) -> Reading:
        self._allowance.check()
        is_last = place == len(self._events)
        state = self._player.original.state_with(user) if is_last else self._states[place]
        self._reader.publish(state, prepare=False)
        return self._reader.read(user, max(at, state.now), profile=profile)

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
            if self._is_counted(event):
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
            found = _found(shown, self._read(near, told.at, told.user, told.profile).text)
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
        now = max([now, *(told.at for before, told in self._turns if before == place)])
        expect: dict[str, Any] = {"user": user} | ({"profile": profile} if profile else {})
        reading = self._read(place, now, user, profile)
        expect["contains"] = reading.text.split("\n")[1:]
        if not reading.view.audience.profile.only_own:
            expect["health"] = health(self._states[place], user)
        counts = Counter(each.kind for each in self._events if self._is_counted(each))
        expect["events"] = {"alert_raised": 0, "alert_escalated": 0} | counts
        self._expect(place, now, expect, "the end")


def _found(lines: list[str], text: str) -> dict[str, str]:
    """What `text` has of each line. An update's news may stand there behind older news."""
    found = {}
    for line in lines:
        if part := next((p for p in (line, line.partition(": ")[2]) if p and p in text), None):
            found[line] = part
    return found
