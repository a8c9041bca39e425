"""Writing the order of record as a scenario file. `docs/scenarios.md` has the format."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.runtime.listener import Receiver
from ambient_awareness.actors.storage.lines import (
    event_fields,
    header_fields,
    in_pieces,
    line_of,
)
from ambient_awareness.actors.storage.parts import Parts
from ambient_awareness.actors.storage.purging import Purger, wordless_user
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.config.loading import Config
from ambient_awareness.events import (
    Configured,
    Event,
    FilesTouched,
    Tick,
    TurnCommitted,
    UserErased,
)
from ambient_awareness.events.bus import Bus
from ambient_awareness.events.codec import UNWRITABLE
from ambient_awareness.events.core import UserPutAway, UserRead
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.told import Told
from ambient_awareness.state import State, fold
from ambient_awareness.state.people.retention import word_times, words_kept_from
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.snapshot import snapshot_json

MAX_WAITING = 200_000


class Recorder(Writer):
    """Each part starts from a snapshot. So does what follows events that could not be written."""

    is_of_store = False

    def __init__(
        self,
        path: Path,
        state: State,
        config: Config,
        extensions: Sequence[Section[Any]],
        now: Callable[[], float],
        faults: Faults,
    ) -> None:
        super().__init__("recording", faults)
        self._parts = Parts(path, config.record_parts, config.record_max_mb * 2**20)
        self._limit = int(config.record_max_mb * 2**20)
        self._extensions, self._now = extensions, now
        self._lock = threading.RLock()  # A signal handler may take a turn.
        self._waiting: list[tuple[Event | Told, float]] = []  # Each with when it was published.
        self._before = self._after = state  # The states around the waiting events.
        self._lost = 0
        self._start = 0
        self._erased: deque[str] = deque(maxlen=1024)  # A turn of theirs may still be under way.
        self._to_erase: set[str] = set()
        self._kept_from = 0.0
        self._purger = Purger(self._parts, extensions, faults)

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        now = self._now()
        with self._lock:
            self._after = state
            for event in folded:
                if type(event) is UserErased:
                    self._erased.append(event.user)
                    self._to_erase.add(event.user)
                elif type(event) is UserPutAway and event.user in self._erased:
                    # They came back, and their absence from the state no longer says otherwise.
                    others = [name for name in self._erased if name != event.user]
                    self._erased = deque(others, self._erased.maxlen)
                elif type(event) in (Tick, Configured):
                    self._kept_from = words_kept_from(state)
                if not (
                    isinstance(event, TurnCommitted | FilesTouched) and self._is_gone(event.user)
                ):
                    self._waiting.append((event, now))
            self._shed()
        return True

    def receivers(self, bus: Bus) -> list[Receiver]:
        return [(bus.recorded, self.hear), (bus.told, self._hear_told)]

    def _hear_told(self, told: Told) -> None:
        """On the turn's thread."""
        with self._lock:
            if told.is_update and self._is_gone(told.user):
                return
            self._waiting.append((told, told.at))
            self._shed()
        self.handle_soon()

    def _is_gone(self, user: str | None) -> bool:
        return bool(self._erased) and user not in self._after.users and user in self._erased

    def _shed(self) -> None:
        if len(self._waiting) > MAX_WAITING:
            self._lost += len(self._waiting)
            self._waiting, self._before = [], self._after

    def write(self) -> None:
        with self._lock:
            events, state, after, lost = self._waiting, self._before, self._after, self._lost
            self._waiting, self._before, self._lost = [], after, 0
            users, self._to_erase, before = self._to_erase, set(), self._kept_from
        try:
            self._write(events, state, lost)
        except Exception:
            with self._lock:
                self._lost += lost + len(events)
            raise
        finally:
            self._purger.purge(users, before, after)

    def _write(self, events: list[tuple[Event | Told, float]], state: State, lost: int) -> None:
        parts, folded = self._parts, 0
        lines: list[bytes] = []

        def state_before(index: int) -> State:
            nonlocal state, folded
            for event, _ in events[folded:index]:
                if isinstance(event, Event):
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
        self._start = int(state.now)
        # With this, a purge need not read the snapshot, which may be as large as the state.
        times = (at for user in yielding_gil(state.users.values()) for at in word_times(user))
        away = [state.words_since] if state.has_users_away else []
        since = {"words_since": min(chain([self._start], times, away))}
        header = line_of(header_fields(self._start, state.machine_zone) | since)
        self._parts.append(chain([header], self._snapshot(state, lost)))
        # A snapshot near the limit would otherwise make a part of every event.
        self._limit = max(self._limit, self._parts.size * 5 // 4)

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
            yield b',"turns":true}'

        yield from in_pieces(json())
        for section in self._extensions:
            if section.name not in unsaved:
                self.report_saved(section.name)

    def _event(self, event: Event | Told, seen: float) -> bytes:
        """Nothing for a host's event that holds what JSON cannot. A snapshot then stands in."""
        if isinstance(event, Told):
            return line_of(event.fields() | {"at": event.at - self._start})
        if type(event) is UserRead:  # The store may be behind with words that the purge is past.
            event = evolve(event, stored=wordless_user(event, self._kept_from)[0])
        try:
            line = line_of(event_fields(event, self._start, seen))
        except UNWRITABLE as error:
            self._faults.report(f"recording of {event.kind}", error)
            return b""
        self._faults.recover(f"recording of {event.kind}")
        return line

    def finish(self) -> None:
        self._parts.close()
