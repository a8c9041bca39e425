"""The operations that only a client asks for: its turns, and its queue of events."""

import threading
import time
from collections.abc import Callable
from typing import Any

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.api.stored import wait_committed
from ambient_awareness.conversation.blocks import ModelCall
from ambient_awareness.conversation.look import Look, Request
from ambient_awareness.conversation.marks import write_mark
from ambient_awareness.conversation.recent import Recent
from ambient_awareness.events import InvalidEvent, TurnCommitted, UserMessage
from ambient_awareness.events.codec import writable
from ambient_awareness.events.frozen import evolve
from ambient_awareness.service.arguments import Arguments, ProfileName, Unavailable, User
from ambient_awareness.state import State
from ambient_awareness.state.alerts.alerts import standing_escalations
from ambient_awareness.state.core.news import run_of
from ambient_awareness.state.snapshot import dump_state

Json = dict[str, Any]

_AT_ONCE = 2.0  # Seconds within which an event needs no date: the server's stamp will do.
_PUBLISH_WAIT = 1.0


class Asking(Arguments):
    turn: str
    run: str | None  # The last that the client has heard of.
    user: User
    human: bool
    sections: list[str] | None
    profile: ProfileName | None
    facts: dict[str, str] | None


class Looking(Asking):
    since: str | None
    message: str | None
    is_update: bool


class Calling(Asking):
    """The fields of a `ModelCall`, whose turn is `turn` if that `is_known`."""

    blocks: list[str]
    prompt: str
    is_new: bool
    is_known: bool
    retells: bool
    rewound_to: list[str] | None


class Batch(Arguments):
    sender: str
    number: int
    # Each is when it was emitted and when what it tells of began, by this clock, and its fields.
    events: list[list[Any]]


class Settling(Arguments):
    timeout: float


class Approval(Arguments):
    id: str


class _Clients:
    def __init__(self, aware: Awareness) -> None:
        self._aware, self._engine = aware, aware.engine
        # A client sends a batch, or a turn's message, again when the answer did not reach it.
        self._batches: Recent[tuple[int, Json]] = Recent()  # The latest of each sender.
        self._senders: Recent[threading.Lock] = Recent()
        self._begun: Recent[object] = Recent()  # By turn.

    def about(self, given: Arguments) -> Json:
        """What a client checks requests and blocks by."""
        state = self._engine.state
        fields = {name: getattr(state, name) for name in ("settings", "runs", "machine_zone")}
        basis = evolve(State(), **fields)
        about = {"state": dump_state(basis), "sections": self._engine.sections}
        return {"about": about | {"run": run_of(state)}}

    def look(self, given: Looking) -> Json:
        engine, request = self._engine, self._request(given)
        message = given.message if given.message is not None and self._begins(given.turn) else None
        look = engine.look(
            given.turn, request, given.since, message=message, is_update=given.is_update
        )
        if not given.is_update or look.is_worth_telling():
            engine.record(given.turn, look)
        return self._answer(given, look) | self._stored(request, begins=message is not None)

    def block(self, given: Calling) -> Json:
        history = self._engine.history(request := self._request(given))
        is_known = given.is_known or (given.is_new and not self._begins(given.turn))
        turn = given.turn if is_known else None
        call = ModelCall(
            given.blocks, given.prompt, given.is_new, turn, given.retells, given.rewound_to
        )
        turn, since, look, block = history.answer(call, given.turn)
        answer = {"turn": turn, "since": since and write_mark(since), "block": block}
        return self._answer(given, look) | answer | self._stored(request, begins=given.is_new)

    def _stored(self, request: Request, *, begins: bool) -> Json:
        """A turn's commit may go to another server, which must find its message."""
        is_stored = begins and request.human and wait_committed(self._engine, request.user)
        return {"holder": self._holder(), "is_unstored": not is_stored}

    def _holder(self) -> str:
        """Names the memory that has what is not stored yet. Replicas all have the same run."""
        shared = self._engine.storage.shared
        return shared.lease.id if shared else run_of(self._engine.state)

    def _request(self, given: Asking) -> Request:
        if not self._engine.is_running:
            raise Unavailable("the loop is not running")
        asked = given.sections, given.profile, given.facts, given.human
        return self._engine.request(given.user, *asked)

    def _begins(self, turn: str) -> bool:
        """True only the first time."""
        return self._begun.setdefault(turn, token := object()) is token

    def _answer(self, given: Asking, look: Look) -> Json:
        mark, receipt = look.mark(), look.receipt()
        answer = {"text": look.text, "is_quiet": look.is_quiet, "receipt": receipt}
        answer |= {"is_worth_telling": look.is_worth_telling(), "mark": mark and write_mark(mark)}
        return answer if given.run == receipt["run"] else answer | self.about(given)

    def take(self, given: Batch) -> Json:
        """Says how many were `dropped`, and `why`, or why the others may not be stored."""
        if not self._engine.is_running:
            raise Unavailable("the loop is not running")
        with self._senders.setdefault(given.sender, threading.Lock()):
            number, answer = self._batches.get(given.sender) or (-1, {})
            if not given.events:
                answer = {"dropped": 0, "why": None}
            elif given.number > number:
                answer = self._take(given.events)
                self._batches.put(given.sender, (given.number, answer))
        about = {"now": time.time(), "run": run_of(self._engine.state), "holder": self._holder()}
        return answer | about

    def _take(self, batch: list[list[Any]]) -> Json:
        engine, reasons, cause = self._engine, [], None
        for emitted, began, fields in batch:
            try:
                self._emit(fields, emitted, began)
            except InvalidEvent as error:
                reasons.append(str(error))
        shared = engine.storage.shared
        if shared and not shared.may_answer():  # The next turn would wait for them in vain.
            is_unstored = True
        elif all(fields.get("kind") == TurnCommitted.kind for *_, fields in batch):
            # The next turn is waiting for these.
            loop, deadline = engine.loop, time.monotonic() + _PUBLISH_WAIT
            is_published = loop and loop.wait_published(deadline)
            is_unstored = not (is_published and shared)
        else:
            cause = engine.store([])
            is_unstored = bool(cause and shared)  # Another's flush would not know.
        why = reasons[0] if reasons else cause
        return {"dropped": len(reasons), "why": why, "is_unstored": is_unstored}

    def _emit(self, fields: Any, emitted: float, began: float) -> None:
        engine, waited = self._engine, time.time() - emitted
        event = engine.entry.validate(fields)
        if isinstance(event, UserMessage) and event.turn and not self._begins(event.turn):
            return
        if event.at is None and waited > _AT_ONCE:
            event = evolve(event, at=engine.now() - waited)
        with engine.erasures.lock:
            if engine.is_erased(event, emitted):
                raise InvalidEvent("their user was erased while they waited")
            if not (engine.is_erased(event, began) or engine.wiring.emit(event)):
                raise InvalidEvent("too many events are waiting in the server")

    def settle(self, given: Settling) -> Json:
        is_stored = self._engine.flush(given.timeout) and self._engine.store([]) is None
        if is_stored and (shared := self._engine.storage.shared) and shared.lease.replicas > 1:
            from ambient_awareness.actors.replica import FRESH

            time.sleep(FRESH)  # Until every replica has what another server took from this client.
        return {"flushed": is_stored, "holder": self._holder()}

    def escalations(self, given: Arguments) -> Json:
        return {"events": list(writable(standing_escalations(self._engine.state)))}

    def approve(self, given: Approval) -> None:
        self._aware.approve(given.id)

    def state(self, given: Arguments) -> Json:
        """Without the value of a section that is not JSON."""
        return dump_state(self._engine.state, self._engine.extensions, lambda *loss: None)


def operations(aware: Awareness) -> list[Callable[[Any], Any]]:
    own = _Clients(aware)
    of_turns = own.about, own.look, own.block
    return [*of_turns, own.take, own.settle, own.escalations, own.approve, own.state]
