"""The messages that wait for the webhook. With a store, they outlast the process."""

import threading
from collections import deque
from collections.abc import Callable, Container
from dataclasses import asdict
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.storage.private_files import replace_privately
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.actors.webhook.messages import LONGEST_ADVICE, LONGEST_PROBLEM, Message
from ambient_awareness.events import AlertEscalated, Event, InvestigationFinished, UserErased
from ambient_awareness.events.base import owner_of
from ambient_awareness.renderers.escaping import legible
from ambient_awareness.state import State
from ambient_awareness.state.alerts.alerts import alert_of
from ambient_awareness.state.alerts.problems import slot_for

MAX_WAITING = 100
_LOSSES = "webhook messages"


class Outbox(Writer):
    """A message stays until it is `done`. With no `on_message`, no new one is taken."""

    def __init__(self, path: Path | None, faults: Faults) -> None:
        super().__init__("webhook outbox", faults)
        self.on_message: Callable[[], None] | None = None
        self._path = path
        self._lock = threading.Lock()
        self._advised: deque[int] = deque(maxlen=1024)
        self._sending: Message | None = None
        self._lost = 0
        self._state = State()
        self._is_damaged = False
        self._waiting = self._read()

    def _read(self) -> list[Message]:
        try:
            if self._path and self._path.exists():
                return TypeAdapter(list[Message]).validate_json(self._path.read_bytes())
        except (OSError, ValueError):
            self._is_damaged = True
            self._faults.report(_LOSSES, f"{self._path} cannot be read, so what waited is lost")
        return []

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        self._state = state
        changed = self._is_damaged  # It cannot say whose messages it holds, so it is replaced.
        for event in folded:
            if type(event) is UserErased:
                with self._lock:
                    self._waiting = [each for each in self._waiting if each.user != event.user]
                changed = True
            elif self.on_message and (message := self._message_for(event, state)):
                self._put(message)
                self.on_message()
                changed = True
        return changed

    def _message_for(self, event: Event, state: State) -> Message | None:
        if type(event) is AlertEscalated:
            alert = alert_of(state, event)
            advice = alert.recommendation if alert and alert.id == event.alert else None
            key, number, problem, severity = event.key, event.alert, event.text, event.severity
        elif type(event) is InvestigationFinished and event.recommendation:
            alert, advice = alert_of(state, event), event.recommendation.strip()
            if not alert or alert.id in self._advised or alert.recommendation != advice:
                return None
            self._advised.append(alert.id)
            key, number, problem, severity = alert.key, alert.id, alert.text, alert.severity
        else:
            return None
        return Message(
            kind="alert_escalated" if type(event) is AlertEscalated else "advice",
            key=key,
            alert=number,
            severity=severity,
            problem=legible(problem, LONGEST_PROBLEM),
            recommendation=advice and legible(advice, LONGEST_ADVICE),
            at=event.at or 0.0,
            user=owner_of(event),
        )

    def _put(self, message: Message) -> None:
        with self._lock:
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
        """Whether its problem still does."""
        return slot_for(self._state, message.key, message.user) in self._state.alerts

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
                rows = [asdict(each) for each in self._waiting]
            replace_privately(self._path, orjson.dumps(rows) if rows else None)
            self._is_damaged = False

    def unwritten(self) -> int:
        is_kept = self._path and not super().unwritten()
        return 0 if is_kept else len(self._waiting)

    def finish(self) -> None:
        with self._lock:
            if self._waiting and not self._path:
                self._lose(len(self._waiting))
