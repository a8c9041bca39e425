"""What each line of a typed file, or of a recording, does to a simulation."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.guard import Guard
from ambient_awareness.config.loading import Config, ConfigLike, load_config
from ambient_awareness.config.plugins import load_plugins
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.fields import DEFAULT_USER, LAST_TIME
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.scenarios.expectations import check_keys
from ambient_awareness.scenarios.limits import Allowance
from ambient_awareness.scenarios.playback import Playback, Rerun
from ambient_awareness.scenarios.simulation import DEFAULT_START, Simulation, read_start
from ambient_awareness.scenarios.times import line_time
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.snapshot import load_state
from ambient_awareness.state.upcast import format_of, upcast

FORMAT = 1

_HEADER_KEYS = (
    *("scenario", "name", "description", "start", "config", "remedies", "jobs"),
    *("recorded", "decide", "format", "words_since"),  # Only in recordings, and cuts of them.
)


def player_for(
    header: Mapping[str, Any],
    extensions: Sequence[Section[Any]],
    config: ConfigLike,
    warn: Callable[[str], None],
) -> "Player":
    if header.get("scenario", FORMAT) != FORMAT:
        raise ValueError(f"this release reads scenario format {FORMAT} only")
    check_keys(header, _HEADER_KEYS, "the header")
    if not isinstance(header.get("config") or {}, dict):
        raise ValueError("'config' must be a JSON object")
    for key in ("recorded", "decide"):
        if not isinstance(header.get(key, False), bool):
            raise ValueError(f"{key!r} must be true or false")
    return (RecordingPlayer if header.get("recorded") else Player)(header, extensions, config, warn)


class Player:
    """Plays a typed file into `original`, and into `other` when there is another `config`."""

    def __init__(
        self,
        header: Mapping[str, Any],
        extensions: Sequence[Section[Any]],
        config: ConfigLike,
        warn: Callable[[str], None],
    ) -> None:
        self._start_as_given = header.get("start", DEFAULT_START)
        try:
            self.start, self.zone = read_start(self._start_as_given)
        except ValueError as error:
            raise ValueError(f"'start' {error}") from None
        self.extensions, self._warn = list(extensions), warn
        self.original, self.other = self._simulations(header, config)
        self.entry = Entry(each for section in self.extensions for each in section.events)
        self._all = [each for each in (self.original, self.other) if each]

    def _simulations(
        self, header: Mapping[str, Any], config: ConfigLike
    ) -> tuple[Simulation, Simulation | None]:
        # A file has one author, so what names no user there is one person's.
        own = load_config(header.get("config"), Config(default_user=DEFAULT_USER))
        plans = {key: header.get(key, []) for key in ("remedies", "jobs")}
        for key, given in plans.items():
            if not (isinstance(given, list) and all(isinstance(each, dict) for each in given)):
                raise ValueError(f"{key!r} must be a list of JSON objects")
        changed = load_config(config, own)
        # Both runs get the same plug-ins, so that neither meets a kind that it does not know.
        of_both = own.changed(plugins=own.plugins | changed.plugins)
        self.extensions += load_plugins(of_both, self.extensions)

        def simulation(settings: Config) -> Simulation:
            bare = settings.changed(plugins={})
            return Simulation(bare, self.extensions, start=self._start_as_given, **plans)

        return simulation(own), None if config is None else simulation(changed)

    def limit(self, allowance: Allowance | None) -> None:
        for simulation in self._all:
            simulation.allowance = allowance

    def time_of(self, fields: dict[str, Any]) -> float:
        now, at = self.original.now, fields.get("at")
        at = now if at is None else line_time(at, self.start)
        if at < now:
            earlier, later = at - self.start, now - self.start
            raise ValueError(
                f"time runs backwards, from {later:g}s after the start to {earlier:g}s"
            )
        return at

    def is_events_own(self, fields: dict[str, Any], name: str) -> bool:
        """Whether this key is a field of the line's event, or may be one of an unknown kind."""
        if "kind" not in fields:
            return False
        known = self.entry.kinds.get(str(fields["kind"]))
        return name in known.__dataclass_fields__ if known else isinstance(self, RecordingPlayer)

    def move_to(self, at: float) -> None:
        if at > LAST_TIME:
            raise ValueError("'at' is after the year 8000; it counts from 'start'")
        for simulation in self._all:
            simulation.advance_to(at)

    def event(self, fields: dict[str, Any], at: float) -> None:
        self.move_to(at)
        fields["at"] = at
        event = self.entry.validate(fields, is_stored=True)
        for name in event.unknown_among(fields):
            if name != "expect":
                self._warn(f"{event.kind} has no field {safe_text(name, 60)!r}, which is ignored")
        for simulation in self._all:
            simulation.play(event)

    def snapshot(self, fields: dict[str, Any]) -> None:
        raise ValueError("only a recording has snapshots")


class RecordingPlayer(Player):
    """Events stand in the order in which they were folded, which may not be that of their times."""

    original: Playback | Rerun
    other: Rerun | None

    def _simulations(
        self, header: Mapping[str, Any], config: ConfigLike
    ) -> tuple[Simulation, Simulation | None]:
        self._format, start = format_of(dict(header)), self._start_as_given
        self.extensions += load_plugins(load_config(config), self.extensions)
        # A section that raised when this was recorded must do the same as it did then.
        self.extensions = [Guard(Faults()).around(section) for section in self.extensions]
        other = None if config is None else Rerun(config, self.extensions, start=start)
        if header.get("decide"):  # It was cut from a recording, without the decisions.
            return Rerun(header.get("config"), self.extensions, start=start), other
        return Playback(None, self.extensions, start=start), other

    def time_of(self, fields: dict[str, Any]) -> float:
        """When it became known, which for a late report is after its own time."""
        at = fields["seen"] if self._says(fields, "seen") else fields.get("at")
        return self.original.now if at is None else line_time(at, self.start)

    def _says(self, fields: dict[str, Any], name: str) -> bool:
        """Whether the recorder wrote this key, as against its being a field of a host's event."""
        return name in fields and not self.is_events_own(fields, name)

    def move_to(self, at: float) -> None:
        super().move_to(max(at, self.original.now))

    def event(self, fields: dict[str, Any], at: float) -> None:
        if self._says(fields, "epoch"):
            at = line_time(fields["epoch"], 0)
        elif self._says(fields, "seen"):
            at = line_time(fields.get("at"), self.start)
        fields["at"] = at
        event = self.entry.read(upcast("event", fields, self._format))
        if self.other:
            self.other.play(event, self.original.state)
        self.original.play(event)

    def snapshot(self, fields: dict[str, Any]) -> None:
        if not isinstance(fields["snapshot"], dict):
            raise ValueError("a snapshot must be a JSON object")
        state = load_state(
            upcast("state", fields["snapshot"], self._format),
            self.extensions,
            lambda name, error: self._warn(f"section {name}: {error}"),
        )
        if not state.runs:
            state = evolve(state, is_first_release=True)
        if lost := fields.get("lost"):
            self._warn(f"up to {lost} events before this line could not be recorded")
        if unsaved := fields.get("unsaved"):
            self._warn(f"the sections {unsaved} could not be saved, and start again from here")
        self.original.resume(state)
        if self.other:
            self.other.resume(self.original.state)
