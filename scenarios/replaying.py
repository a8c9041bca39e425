"""Playing a scenario file to its end, or up to a time, and reporting how it went."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import Any

from ambient_awareness.config.loading import ConfigLike, load_config
from ambient_awareness.config.plugins import load_plugins
from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.conversation.reader import user_name
from ambient_awareness.events import Event, told
from ambient_awareness.events.alerts import AlertDecision
from ambient_awareness.events.base import UserMoved, did_you_mean
from ambient_awareness.events.codec import UnknownKind
from ambient_awareness.events.fields import DEFAULT_USER, UNNAMED
from ambient_awareness.renderers.profiles import profile_named
from ambient_awareness.scenarios.expectations import Expectation, Failure, check_keys
from ambient_awareness.scenarios.json_lines import CutOff, ScenarioError, read_lines
from ambient_awareness.scenarios.limits import Allowance
from ambient_awareness.scenarios.playback import OfRecording
from ambient_awareness.scenarios.players import Player, player_for
from ambient_awareness.scenarios.simulation import Simulation
from ambient_awareness.scenarios.timeline import Change, Timeline
from ambient_awareness.scenarios.times import stop_time
from ambient_awareness.scenarios.turns import read_told
from ambient_awareness.scenarios.watcher import Watcher
from ambient_awareness.state.durations import duration
from ambient_awareness.state.people.section import Section

# A long file must not fill the memory with what is said about it.
MAX_KEPT = 100
_OWN_KIND = " (if it is yours, give its section with --app or as `extensions`)"
_LACKS_USER = (
    "the user {!r} was not in memory up to here, so their briefing lacks what the store had of "
    "them; give the earlier parts too"
)
MAX_DIFFERENCES = 1000
_IDENTITY = attrgetter("kind", "key", "user", "at")  # Of a decision, under either config.


@dataclass(frozen=True)
class Difference:
    """A decision that was made only under the other config (`added`), or only without it."""

    added: bool
    event: AlertDecision


@dataclass
class Replay:
    """How a file played out. The lists are capped, and the counts beside them are exact."""

    name: str
    simulation: Simulation = field(init=False)
    checked: int = 0
    failed: int = 0
    differing: int = 0
    failures: list[Failure] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    profile: str | None = None

    def briefing(self, user: str = UNNAMED, profile: str | None = None) -> Briefing:
        """In the profile of the replay, unless another is named."""
        self.warn_if_lacking(user)
        return self.simulation.briefing(user, self.profile if profile is None else profile)

    def warn_if_lacking(self, user: str) -> None:
        played = self.simulation
        if user not in (UNNAMED, DEFAULT_USER) and isinstance(played, OfRecording):
            text = f"{self.name}: {_LACKS_USER.format(user := user_name(user))}"
            if played.lacks(user) and text not in self.warnings and len(self.warnings) < MAX_KEPT:
                self.warnings.append(text)


def replay(
    path: str | os.PathLike[str],
    *,
    at: datetime | str | float | None = None,
    config: ConfigLike = None,
    extensions: Iterable[Section[Any]] = (),
    user: str = UNNAMED,
    profile: str | None = None,
    on_event: Callable[[Event], object] | None = None,
    on_change: Callable[[Change], object] | None = None,
    on_progress: Callable[[int], object] | None = None,
    after: Replay | None = None,
) -> Replay:
    """Play a scenario file, as a stream. Raises `ScenarioError` for a bad line.

    It stops `at` a time of day, a time since the start or an ISO 8601 time. With `config` it
    decides again under those settings: the result and the callbacks are of that run, and the
    expectations are still checked against the file's own. `on_change` hears each change to
    `user`'s briefing in `profile`, and `on_progress` how many bytes have been read. `after` is the
    replay of the part before, whose users this one may have left in the store.
    """
    profile = None if profile is None else profile_named(profile).name
    timeline = Timeline(user, on_change, profile) if on_change else None
    result = play_file(
        Run(os.fspath(path), timeline, on_event, after), at, config, extensions, on_progress
    )
    result.profile = profile
    return result


def play_file(
    run: "Run",
    at: datetime | str | float | None = None,
    config: ConfigLike = None,
    extensions: Iterable[Section[Any]] = (),
    on_progress: Callable[[int], object] | None = None,
) -> Replay:
    name = run.name
    load_plugins(load_config(config))  # Its errors are its own, and not the file's first line's.
    with open(name, "rb") as file:
        try:
            lines = read_lines(file, name, run.allowance, on_progress)
            run.play(lines, at, config, tuple(extensions))
        except ScenarioError:
            raise
        except ValueError as error:
            raise ScenarioError(f"{name}:{run.number}: {error}") from error
    return run.result


class Run:
    """One playing of a file's lines."""

    def __init__(
        self,
        name: str,
        watcher: Watcher | None,
        on_event: Callable[[Event], object] | None = None,
        after: Replay | None = None,
    ) -> None:
        self.name, self.on_event, self._watcher = name, on_event, watcher
        self._skipped: set[str] = set()
        self._unmatched: list[Difference] = []
        self.number = 0
        self.result, self.allowance = Replay(name), Allowance()
        self._earlier = after and after.simulation

    def play(
        self,
        lines: Iterator[tuple[int, dict[str, Any]]],
        at: datetime | str | float | None,
        config: ConfigLike,
        extensions: tuple[Section[Any], ...],
    ) -> None:
        self.number, first = next(lines, (0, None))
        if first is None:
            raise ScenarioError(f"{self.name}: the file has no lines to replay")
        header = first if "scenario" in first and "kind" not in first else {}
        if not header:
            lines = itertools.chain([(self.number, first)], lines)
        self._player = player = player_for(header, extensions, config, self._warn)
        self._listen(player)
        player.limit(self.allowance)
        try:
            if self._watcher:
                self._watcher.begin(player)
            stop = math.inf if at is None else stop_time(at, player.start, player.zone)
        except ValueError as error:
            raise ScenarioError(f"{self.name}: {error}") from None
        reached = False
        try:
            reached = self._play_until(lines, stop)
        except CutOff as error:
            if not header.get("recorded"):
                raise
            self.result.warnings.append(f"{error.where}: cut off here; replayed up to this line")
        if at is not None:
            if not reached and stop > (end := player.original.now):
                self.result.warnings.append(
                    f"{self.name}: it ends {duration(stop - end)} before that time"
                )
            try:
                player.move_to(stop)
            except ValueError:
                raise ScenarioError(f"{self.name}: {at} is too long after its end") from None
        player.limit(None)  # The caller may play on.
        self._settle_differences(math.inf)

    def _play_until(self, lines: Iterable[tuple[int, dict[str, Any]]], stop: float) -> bool:
        """Whether there are lines after `stop`."""
        player = self._player
        for self.number, fields in lines:
            if fields.get("kind") == told.KIND:  # It moves no clock, and may be out of order.
                if self._watcher and (record := read_told(fields, player.start)).at <= stop:
                    self._watcher.told(record)
                continue
            at = player.time_of(fields)
            if at > stop:
                return True
            if "kind" in fields:
                try:
                    player.event(fields, at)
                except UnknownKind as error:
                    self._skip(fields["kind"], error)
            elif "snapshot" in fields:
                player.snapshot(fields)
                shown, earlier, self._earlier = self.result.simulation, self._earlier, None
                if isinstance(shown, OfRecording) and isinstance(earlier, OfRecording):
                    shown.follow(earlier)
                if self._watcher:
                    self._watcher.resumed(keeps_turns=bool(fields.get("turns")))
            elif "scenario" in fields:
                raise ValueError("a header must be the first line")
            elif "expect" in fields or set(fields) == {"at"}:  # A time alone lets the clock run.
                check_keys(fields, ("at", "expect"), "an expectation's line")
                player.move_to(at)
            else:
                raise ValueError("a line needs 'kind' or 'expect'")
            if "expect" in fields and not player.is_events_own(fields, "expect"):
                self._check(fields["expect"])
            if self._unmatched:
                self._settle_differences(at)
        return False

    def _listen(self, player: Player) -> None:
        shown = self.result.simulation = player.other or player.original

        def hear(event: Event) -> None:
            if player.other:
                self._compare(event, added=True)
            if self.on_event and not isinstance(event, UserMoved):
                self.on_event(event)
            if self._watcher:
                self._watcher.look(shown, event)

        if player.other:
            player.original.on_event = lambda event: self._compare(event, added=False)
        if player.other or self.on_event or self._watcher:
            shown.on_event = hear

    def _compare(self, event: Event, *, added: bool) -> None:
        if not isinstance(event, AlertDecision):
            return
        for other in self._unmatched:
            if other.added != added and _IDENTITY(other.event) == _IDENTITY(event):
                self._unmatched.remove(other)
                return
        self._unmatched.append(Difference(added, event))

    def _settle_differences(self, now: float) -> None:
        """A decision with no twin, once its instant has passed, is a difference."""
        result = self.result
        past = [each for each in self._unmatched if (each.event.at or 0) < now]
        self._unmatched = [each for each in self._unmatched if (each.event.at or 0) >= now]
        result.differing += len(past)
        past.sort(key=lambda each: each.event.at or 0)
        result.differences += past[: MAX_DIFFERENCES - len(result.differences)]

    def _warn(self, text: str) -> None:
        if len(self.result.warnings) < MAX_KEPT:
            self.result.warnings.append(f"{self.name}:{self.number}: {text}")

    def _skip(self, kind: str, error: UnknownKind) -> None:
        if kind not in self._skipped and len(self._skipped) < MAX_KEPT:
            self._skipped.add(kind)
            hint = did_you_mean(kind, self._player.entry.kinds)
            self._warn(f"skipped {error}{hint or _OWN_KIND}")

    def _check(self, given: object) -> None:
        simulation, result = self._player.original, self.result
        expectation = Expectation(given, self._player.entry.kinds)
        briefing = simulation.briefing(expectation.user, expectation.profile)
        if self._watcher:
            self._watcher.checked(briefing)
        result.checked += 1
        if unmet := tuple(expectation.unmet(briefing, simulation.counts)):
            result.failed += 1
            if len(result.failures) < MAX_KEPT:
                result.failures.append(Failure(self.name, self.number, unmet, briefing.text))
