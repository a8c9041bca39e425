"""Writing the order of record as a scenario file. `docs/scenarios.md` has the format."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.sources.worktree.gil import yielding_gil
from ambient_awareness.actors.storage.parts import Parts
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.config import Config
from ambient_awareness.events import Event
from ambient_awareness.events.codec import UNWRITABLE, to_fields
from ambient_awareness.events.fields import zone_named
from ambient_awareness.state import State, fold
from ambient_awareness.state.section import Section
from ambient_awareness.state.snapshot import snapshot_json
from ambient_awareness.state.upcast import stamp

MAX_WAITING = 200_000
_LONGEST_LINE = 500_000  # Readers refuse lines over 1 MiB, so a longer one is written in pieces.
_PIECE = 120_000  # Bytes, which escaping may double.


class Recorder(Writer):
    """Each part starts from a snapshot. So does what follows events that could not be written."""

    def __init__(
        self,
        path: Path,
        config: Config,
        extensions: Sequence[Section[Any]],
        now: Callable[[], float],
        faults: Faults,
    ) -> None:
        super().__init__("recording", faults)
        self._parts = Parts(path, config.record_parts, config.record_max_mb * 2**20)
        self._limit = int(config.record_max_mb * 2**20)
        self._extensions, self._now = extensions, now
        self._lock = threading.Lock()
        self._waiting: list[tuple[Event, float]] = []  # Each with when it was published.
        self._before = self._after = State()  # The states around the waiting events.
        self._lost = 0
        self._start = 0

    def begin_with(self, state: State) -> None:
        self._before = self._after = state

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        now = self._now()
        with self._lock:
            self._waiting += ((event, now) for event in folded)
            self._after = state
            if len(self._waiting) > MAX_WAITING:
                self._lost += len(self._waiting)
                self._waiting, self._before = [], state
        return True

    def write(self) -> None:
        with self._lock:
            events, state, after, lost = self._waiting, self._before, self._after, self._lost
            self._waiting, self._before, self._lost = [], after, 0
        try:
            self._write(events, state, lost)
        except Exception:
            with self._lock:
                self._lost += lost + len(events)
            raise

    def _write(self, events: list[tuple[Event, float]], state: State, lost: int) -> None:
        parts, folded = self._parts, 0
        lines: list[bytes] = []

        def state_before(index: int) -> State:
            nonlocal state, folded
            for event, _ in events[folded:index]:
                state = fold(state, event, self._extensions, on_fault=lambda *_: None)
            folded = index
            return state

        def write_lines() -> None:
            if lines:
                parts.append([b"".join(lines)])
                lines.clear()

        parts.notice_removal()
        has_events = bool(parts.size)
        if not parts.size:
            self._begin_part(state, lost)
        elif lost:
            parts.append(self._snapshot(state, lost))
        size = parts.size
        for index, (event, seen) in enumerate(events):
            line = self._event(event, seen)
            if has_events and size + len(line) > self._limit:
                write_lines()
                parts.rotate()
                self._begin_part(state_before(index), 0)
                size, line = parts.size, self._event(event, seen)
            if line:
                lines.append(line)
            else:
                write_lines()
                parts.append(self._snapshot(state_before(index + 1), 1))
            size, has_events = max(size, parts.size) + len(line), True
        write_lines()

    def _begin_part(self, state: State, lost: int) -> None:
        self._parts.append(chain([self._header(state)], self._snapshot(state, lost)))
        # A snapshot near the limit would otherwise make a part of every event.
        self._limit = max(self._limit, self._parts.size * 5 // 4)

    def _header(self, state: State) -> bytes:
        self._start = int(state.now)
        start = datetime.fromtimestamp(self._start, zone_named(state.machine_zone))
        return _line({"scenario": 1, "recorded": True, "start": start.isoformat()} | stamp())

    def _snapshot(self, state: State, lost: int) -> Iterator[bytes]:
        unsaved = []

        def on_loss(section: str, error: Exception) -> None:
            unsaved.append(section)
            self.report_loss(section, error)

        def json() -> Iterator[bytes]:
            yield b'{"snapshot":'
            yield from yielding_gil(snapshot_json(state, self._extensions, on_loss))
            for key, value in (("lost", lost), ("unsaved", unsaved)):
                if value:
                    yield b',"%b":%b' % (key.encode(), orjson.dumps(value))
            yield b"}"

        yield from _lines(json())
        for section in self._extensions:
            if section.name not in unsaved:
                self.report_saved(section.name)

    def _event(self, event: Event, seen: float) -> bytes:
        """Nothing for a host's event that holds what JSON cannot. A snapshot then stands in."""
        at, own = event.at or 0.0, event.__dataclass_fields__
        times = {"at": at - self._start}
        # Only for a time that is decades away. A host's field of either name keeps its meaning.
        if self._start + (at - self._start) != at and "epoch" not in own:
            times["epoch"] = at
        if seen - at >= 1 and "seen" not in own:
            times["seen"] = seen - self._start
        try:
            line = _line({"at": None} | to_fields(event) | times)
        except UNWRITABLE as error:
            self._faults.report(f"recording of {event.kind}", error)
            return b""
        self._faults.recover(f"recording of {event.kind}")
        return line

    def finish(self) -> None:
        self._parts.close()


def _line(fields: dict[str, Any]) -> bytes:
    line = orjson.dumps(fields, option=orjson.OPT_APPEND_NEWLINE)
    if len(line) <= _LONGEST_LINE:
        return line
    return b"".join(_lines([line[:-1]]))


def _lines(json: Iterable[bytes]) -> Iterator[bytes]:
    """One JSON object, given in parts, as a line or as the lines of its pieces."""
    held, is_in_pieces = bytearray(), False
    for part in json:
        held += part
        while len(held) >= (_PIECE + 4 if is_in_pieces else _LONGEST_LINE):
            end, is_in_pieces = _PIECE, True
            while held[end] & 0xC0 == 0x80:  # Within a character.
                end += 1
            yield _line({"piece": held[:end].decode(), "last": False})
            del held[:end]
    yield _line({"piece": held.decode(), "last": True}) if is_in_pieces else bytes(held) + b"\n"
