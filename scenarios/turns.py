"""What the turns in a recording were told."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ambient_awareness.events import UserMessage
from ambient_awareness.events.told import KIND, Told, told_from
from ambient_awareness.renderers.tokens import count_tokens
from ambient_awareness.scenarios.json_lines import CutOff, ScenarioError, read_lines
from ambient_awareness.scenarios.limits import Allowance
from ambient_awareness.scenarios.simulation import DEFAULT_START, read_start
from ambient_awareness.scenarios.times import line_time

LACKS_TURNS = (
    "it lacks what its turns were told, which the oldest recordings and cut stretches do not keep"
)


@dataclass(frozen=True, kw_only=True)
class RecordedTurn:
    """One turn. `prompt` is what the user said, if that was kept. `zone` is the machine's."""

    id: str
    user: str
    profile: str
    at: float
    zone: str
    prompt: str | None
    parts: tuple[Told, ...] = field(repr=False)

    @property
    def context(self) -> str | None:
        """Its `turn.context`: the last, if a call was tried again. `None` if it began elsewhere."""
        return next((each.text for each in reversed(self.parts) if not each.is_update), None)

    @property
    def updates(self) -> tuple[str, ...]:
        return tuple(each.text for each in self.parts if each.is_update)

    @property
    def sent(self) -> tuple[str, ...]:
        """Each text as the model got it, in order. From an integration that is a whole block."""
        return tuple(each.sent for each in self.parts if each.is_sent)

    @property
    def tokens(self) -> int:
        """Of all that was `sent`, by the library's cautious count."""
        return tokens_sent(self.parts)


def tokens_sent(parts: Iterable[Told]) -> int:
    return sum(count_tokens(each.sent) for each in parts if each.is_sent)


def recorded_turns(
    *paths: str | os.PathLike[str],
    id: str | None = None,
    on_warning: Callable[[str], object] = warnings.warn,
) -> list[RecordedTurn]:
    """The turns of a recording or of several parts of one, oldest first, or only that with `id`.

    Nothing is replayed, so no extensions are needed. Raises `ScenarioError` for a bad line, and
    when none of the files keeps turns.
    """
    parts: dict[str, list[list[Told]]] = {}  # Of each turn, what each file has.
    zones: dict[str, str] = {}
    prompts: dict[str, str | None] = {}
    names, lacking = dict.fromkeys(os.fspath(each) for each in paths), []
    for name in names:
        reader = _Reader(name, on_warning)
        in_file: dict[str, list[Told]] = {}
        for told in reader.read(prompts, id):
            in_file.setdefault(told.turn, []).append(told)
            zones.setdefault(told.turn, reader.zone)
        for turn, part in in_file.items():
            if part not in parts.setdefault(turn, []):  # A file may be given twice, or with a copy.
                parts[turn].append(part)
        if reader.lack:
            lacking.append(f"{name}: {reader.lack}")
    if lacking and len(lacking) == len(names):
        raise ScenarioError(lacking[0])
    for each in lacking:
        on_warning(each)
    turns = []
    for turn, in_files in parts.items():
        # Files may be named in any order. Within one, the order holds whatever the clock did.
        in_files.sort(key=lambda part: (part[0].is_update, part[0].at))
        told_in_it = [told for part in in_files for told in part]
        first = told_in_it[0]
        turns.append(
            RecordedTurn(
                id=turn,
                user=first.user,
                profile=first.profile,
                at=first.at,
                zone=zones[turn],
                prompt=prompts.get(turn),
                parts=tuple(told_in_it),
            )
        )
    return sorted(turns, key=lambda each: each.at)


def start_of(path: str) -> tuple[float, str]:
    """When a file begins, and its zone."""
    with open(path, "rb") as file:
        _, header = next(read_lines(file, path, Allowance()), (0, dict[str, Any]()))
    try:
        return read_start(header.get("start", DEFAULT_START))
    except ValueError as error:
        raise ScenarioError(f"{path}: 'start' {error}") from None


def read_told(fields: Mapping[str, Any], start: float) -> Told:
    return told_from({**fields, "at": line_time(fields.get("at"), start)})


class _Reader:
    def __init__(self, name: str, warn: Callable[[str], object]) -> None:
        self._name, self._warn = name, warn
        self.zone = "UTC"
        self.lack: str | None = "it is not a recording, and only those keep turns"

    def read(self, prompts: dict[str, str | None], id: str | None) -> Iterator[Told]:
        """It also fills in `prompts`."""
        with open(self._name, "rb") as file:
            lines = read_lines(file, self._name, Allowance())
            number, header = next(lines, (0, dict[str, Any]()))
            if not header.get("recorded"):
                return
            self.lack = LACKS_TURNS
            try:
                start, self.zone = read_start(header.get("start", ""))
                for number, fields in lines:
                    kind, turn = fields.get("kind"), fields.get("turn")
                    if kind is None and "snapshot" in fields:
                        self._note_snapshot(number, fields)
                    elif kind == KIND and id in (None, turn):
                        yield read_told(fields, start)
                    elif kind == UserMessage.kind and turn and id in (None, turn):
                        prompts[str(turn)] = (
                            None if fields.get("unnamed") else str(fields.get("text"))
                        )
            except CutOff as error:
                self._warn(f"{error.where}: cut off here; read up to this line")
            except ScenarioError:
                raise
            except ValueError as error:
                raise ScenarioError(f"{self._name}:{number}: {error}") from error

    def _note_snapshot(self, number: int, fields: Mapping[str, Any]) -> None:
        if fields.get("turns"):
            self.lack = None
        if lost := fields.get("lost"):
            self._warn(
                f"{self._name}:{number}: up to {lost} events and turns before this line "
                "could not be recorded"
            )
