"""Playing a scenario file through a simulation."""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ambient_awareness.config import load_config
from ambient_awareness.events import Event
from ambient_awareness.events.codec import UnknownKind, did_you_mean
from ambient_awareness.events.fields import DEFAULT_USER, LAST_TIME, parse_time
from ambient_awareness.renderers.briefing import Briefing
from ambient_awareness.scenarios.expectations import Expectation, Failure, check_keys
from ambient_awareness.scenarios.reading import ScenarioError, read_lines
from ambient_awareness.scenarios.simulation import DEFAULT_START, Simulation, read_start
from ambient_awareness.state.durations import parse_duration
from ambient_awareness.state.section import Section

FORMAT = 1
MAX_KEPT = 100  # Failures and warnings; a long file must not fill the memory with them.
MAX_QUIET_TICKS = 2_000_000

_HEADER_KEYS = ("scenario", "name", "description", "start", "config")


@dataclass
class Replay:
    """How a file played out."""

    simulation: Simulation
    checked: int = 0
    failed: int = 0
    failures: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def briefing(self, user: str = DEFAULT_USER) -> Briefing:
        return self.simulation.briefing(user)


def replay(
    path: str | os.PathLike[str],
    *,
    extensions: Iterable[Section[Any]] = (),
    on_event: Callable[[Event], object] | None = None,
) -> Replay:
    """Play a scenario file to its end. Raises `ScenarioError` for a line that cannot be used."""
    name = os.fspath(path)
    with open(name, "rb") as file:
        lines = read_lines(file, name)
        number, first = next(lines, (0, None))
        if first is None:
            raise ScenarioError(f"{name}: the file has no lines to replay")
        try:
            is_header = "scenario" in first and "kind" not in first
            player = _Player(name, first if is_header else {}, extensions, on_event)
            for number, fields in lines if is_header else itertools.chain([(number, first)], lines):  # noqa: B020
                player.play(number, fields)
        except ScenarioError:
            raise
        except ValueError as error:
            raise ScenarioError(f"{name}:{number}: {error}") from error
    return player.result


class _Player:
    def __init__(
        self,
        name: str,
        header: Mapping[str, Any],
        extensions: Iterable[Section[Any]],
        on_event: Callable[[Event], object] | None,
    ) -> None:
        if header.get("scenario", FORMAT) != FORMAT:
            raise ValueError(f"this release reads scenario format {FORMAT} only")
        check_keys(header, _HEADER_KEYS, "the header")
        start, config = header.get("start", DEFAULT_START), header.get("config") or {}
        try:
            self._start, _ = read_start(start)
        except ValueError as error:
            raise ValueError(f"'start' {error}") from None
        if not isinstance(config, dict):
            raise ValueError("'config' must be a JSON object")
        self._name = name
        self._simulation = Simulation(
            load_config(config), extensions, start=start, on_event=on_event
        )
        self._skipped: set[str] = set()
        self.result = Replay(self._simulation)

    def play(self, number: int, fields: dict[str, Any]) -> None:
        simulation = self._simulation
        if (at := fields.get("at")) is not None:
            self._move_to(self._time(at))
        if "kind" not in fields:
            return self._expect(number, fields)
        fields["at"] = simulation.now
        try:
            simulation._step(simulation._entry.admit(fields, simulation.now))
        except UnknownKind as error:
            kind = fields["kind"]
            if kind not in self._skipped and len(self._skipped) < MAX_KEPT:
                self._skipped.add(kind)
                hint = did_you_mean(kind, simulation._entry.kinds)
                self.result.warnings.append(f"{self._name}:{number}: skipped {error}{hint}")
        if "expect" in fields:
            self._check(number, fields["expect"])
        return None

    def _time(self, at: object) -> float:
        if type(at) is float or type(at) is int:
            return self._start + at
        if isinstance(at, str):
            if (seconds := parse_duration(at)) is not None:
                return self._start + seconds
            if at.strip()[:4].isdigit():
                try:
                    return parse_time(at).timestamp()
                except ValueError as error:
                    raise ValueError(f"'at' {error}") from None
        raise ValueError("'at' must be seconds, a duration like \"1h30m\" or an ISO 8601 time")

    def _move_to(self, at: float) -> None:
        simulation = self._simulation
        if at < simulation.now:
            earlier, later = at - self._start, simulation.now - self._start
            raise ValueError(
                f"time runs backwards, from {later:g}s after the start to {earlier:g}s"
            )
        ticks = (at - simulation.now) / simulation.state.settings.tick_seconds
        if at > LAST_TIME or ticks > MAX_QUIET_TICKS:
            raise ValueError(
                f"'at' is {ticks:.3g} ticks after the line before; it counts from 'start'"
            )
        simulation._advance_to(at)

    def _expect(self, number: int, fields: dict[str, Any]) -> None:
        if "scenario" in fields:
            raise ValueError("a header must be the first line")
        if "expect" in fields:
            check_keys(fields, ("at", "expect"), "an expectation's line")
            self._check(number, fields["expect"])
        elif set(fields) != {"at"}:  # A time alone lets the clock run on.
            raise ValueError("a line needs 'kind' or 'expect'")

    def _check(self, number: int, given: object) -> None:
        simulation, result = self._simulation, self.result
        expectation = Expectation(given, simulation._entry.kinds)
        briefing = simulation.briefing(expectation.user)
        result.checked += 1
        if unmet := tuple(expectation.unmet(briefing, simulation.counts)):
            result.failed += 1
            if len(result.failures) < MAX_KEPT:
                result.failures.append(Failure(self._name, number, unmet, briefing.text))
