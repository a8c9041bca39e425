"""Writing the order of record as a scenario file. `docs/scenarios.md` has the format."""

import threading
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import orjson

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.storage.parts import Parts
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.config import Config
from ambient_awareness.events import Event
from ambient_awareness.events.codec import UNWRITABLE, to_fields
from ambient_awareness.events.fields import zone_named
from ambient_awareness.state import State, fold
from ambient_awareness.state.section import Section
from ambient_awareness.state.snapshot import dump_state
from ambient_awareness.state.upcast import stamp

MAX_WAITING = 200_000
_LONGEST_LINE = 500_000  # Readers refuse lines over 1 MiB, so a longer one is written in pieces.
_PIECE = 120_000  # Characters, of up to 4 bytes each.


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
        lines, folded = [], 0

        def state_before(index: int) -> State:
            nonlocal state, folded
            for event, _ in events[folded:index]:
                state = fold(state, event, self._extensions, on_fault=lambda *_: None)
            folded = index
            return state

        self._parts.notice_removal()
        if not self._parts.size:
            lines.append(self._header(state))
        if lost or not self._parts.size:
            lines.append(self._snapshot(state, lost))
        size, has_events = self._parts.size + sum(map(len, lines)), bool(self._parts.size)
        for index, (event, seen) in enumerate(events):
            line = self._event(event, seen)
            if has_events and size + len(line) > self._limit:
                self._parts.append(b"".join(lines))
                self._parts.rotate()
                before = state_before(index)
                lines = [self._header(before), self._snapshot(before, 0)]
                size, line = sum(map(len, lines)), self._event(event, seen)
                # A snapshot near the limit would otherwise make a part of every event.
                self._limit = max(self._limit, size + size // 4)
            lines.append(line or self._snapshot(state_before(index + 1), 1))
            size, has_events = size + len(lines[-1]), True
        self._parts.append(b"".join(lines))

    def _header(self, state: State) -> bytes:
        self._start = int(state.now)
        start = datetime.fromtimestamp(self._start, zone_named(state.machine_zone))
        return _line({"scenario": 1, "recorded": True, "start": start.isoformat()} | stamp())

    def _snapshot(self, state: State, lost: int) -> bytes:
        unsaved = []

        def on_loss(section: str, error: Exception) -> None:
            unsaved.append(section)
            self.report_loss(section, error)

        fields = {
            "snapshot": dump_state(state, self._extensions, on_loss),
            "lost": lost,
            "unsaved": unsaved,
        }
        for section in self._extensions:
            if section.name not in unsaved:
                self.report_saved(section.name)
        return _line({key: value for key, value in fields.items() if value})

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
    text = line.decode()
    starts = range(0, len(text), _PIECE)
    return b"".join(_line({"piece": text[i : i + _PIECE], "last": i == starts[-1]}) for i in starts)
