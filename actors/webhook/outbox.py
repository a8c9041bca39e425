"""The open incidents, and the messages that wait. With a store, they outlast the process."""

import threading
from collections.abc import Callable, Container
from dataclasses import dataclass
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.storage.private_files import replace_privately
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.actors.webhook.flaps import Flaps
from ambient_awareness.actors.webhook.messages import Message, message_for
from ambient_awareness.actors.webhook.paging import Incident, decide
from ambient_awareness.config.tables import Webhook
from ambient_awareness.events import AlertEscalated, Event, InvestigationFinished, Tick, UserErased
from ambient_awareness.state import State
from ambient_awareness.state.alerts.problems import slot_for

MAX_WAITING = 100
_LOSSES = "webhook messages"
_MAY_PAGE = (Tick, AlertEscalated, InvestigationFinished)


@dataclass
class _Stored:
    """One file, so that no message is kept without the note that it was, or the other way round."""

    waiting: list[Message]
    incidents: list[Incident]


class Outbox(Writer):
    """A message stays until it is `done`. With no `webhook`, no new one is taken."""

    def __init__(
        self, path: Path | None, webhook: Webhook | None, state: State, faults: Faults
    ) -> None:
        super().__init__("webhook outbox", faults)
        self.on_message: Callable[[], None] = lambda: None
        self._path, self._webhook, self._state = path, webhook, state
        self._lock = threading.Lock()
        self._sending: Message | None = None
        self._flaps = Flaps()
        self._lost = 0
        self._is_damaged = False
        stored = self._read()
        self._waiting, self._incidents = stored.waiting, stored.incidents
        if webhook and not (self._incidents or self._is_damaged):
            # What escalated before incidents were kept has had its message.
            self._incidents = decide([], state, state.now, webhook.repeat)[0]

    def _read(self) -> _Stored:
        try:
            if self._path and self._path.exists():
                content = self._path.read_bytes()
                if content.startswith(b"["):  # As 0.2.0 wrote it.
                    return _Stored(TypeAdapter(list[Message]).validate_json(content), [])
                return TypeAdapter(_Stored).validate_json(content)
        except (OSError, ValueError):
            self._is_damaged = True
            self._faults.report(_LOSSES, f"{self._path} cannot be read, so what waited is lost")
        return _Stored([], [])

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        self._state = state
        changed = self._is_damaged  # It cannot say whose messages it holds, so it is replaced.
        if erased := {event.user for event in folded if type(event) is UserErased}:
            with self._lock:
                self._waiting = [each for each in self._waiting if each.user not in erased]
                self._incidents = [each for each in self._incidents if each.user not in erased]
            changed = True
        if self._webhook:
            self._flaps.note(folded, state)
        if any(type(event) in _MAY_PAGE for event in folded):
            changed |= self._page(state)
        return changed

    def _page(self, state: State) -> bool:
        before, hook = self._incidents, self._webhook
        flapping = self._flaps.flapping(state)
        after, notices = (
            decide(before, state, state.now, hook.repeat, flapping) if hook else ([], [])
        )
        messages = [message_for(each) for each in notices]
        with self._lock:
            self._incidents = after
            for message in messages:
                self._put(message)
        if messages:
            self.on_message()
        return bool(messages) or after != before

    def _put(self, message: Message) -> None:
        waiting = ((each.key, each.user) for each in self._waiting)
        if message.kind == "reminder" and (message.key, message.user) in waiting:
            return
        self._waiting.append(message)
        unsent = [each for each in self._waiting if each is not self._sending]
        if len(unsent) > MAX_WAITING:
            self._waiting.remove(min(unsent, key=lambda each: each.rank))
            self._lose(1)

    def _lose(self, count: int) -> None:
        self._lost += count
        self._faults.report(_LOSSES, f"{self._lost} not delivered")

    def next(self, resting: Container[Message]) -> Message | None:
        """The oldest critical one, or else the oldest."""
        with self._lock:
            ready = (each for each in self._waiting if each not in resting)
            self._sending = max(ready, key=lambda each: each.is_critical, default=None)
            return self._sending

    def stands(self, message: Message) -> bool:
        """Whether one of its problems still does."""
        state, entries = self._state, message.alerts or [message]
        return any(slot_for(state, each.key, message.user) in state.alerts for each in entries)

    def done(self, message: Message, *, delivered: bool) -> None:
        with self._lock:
            if message in self._waiting:
                self._waiting.remove(message)
                if not delivered:
                    self._lose(1)
        self.handle_soon()

    def gather(self) -> None:
        """No pause, so that a message is on disk before the state that says it was escalated."""

    def write(self) -> None:
        if self._path:
            with self._lock:
                stored = _Stored(list(self._waiting), self._incidents)
            is_needed = stored.waiting or stored.incidents
            replace_privately(self._path, orjson.dumps(stored) if is_needed else None)
            self._is_damaged = False

    def unwritten(self) -> int:
        is_kept = self._path and not super().unwritten()
        return 0 if is_kept else len(self._waiting)

    def finish(self) -> None:
        with self._lock:
            if self._waiting and not self._path:
                self._lose(len(self._waiting))
