"""The engine behind a client. It holds no user's state: each read is an operation of the server."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, TypeVar

import orjson

from ambient_awareness.actors.memory.system import Recollection
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.process import call_after_fork, renew_locks
from ambient_awareness.actors.runtime.subscriptions import Subscriptions
from ambient_awareness.actors.status import LinkStatus
from ambient_awareness.api.client.answers import AWAY, RemoteBriefing, RemoteLook
from ambient_awareness.api.client.following import Follower
from ambient_awareness.api.client.losses import Losses
from ambient_awareness.api.client.outbox import Outbox
from ambient_awareness.api.client.streams import Stream
from ambient_awareness.api.client.transport import NoAnswer, ServerError, Transport
from ambient_awareness.conversation.blocks import Answer, History, ModelCall
from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.conversation.engine import Engine
from ambient_awareness.conversation.look import Look, Request
from ambient_awareness.conversation.marks import Mark, read_mark, write_mark
from ambient_awareness.conversation.reader import Reader, user_name
from ambient_awareness.conversation.turn import MAX_POSTED, message_of
from ambient_awareness.conversation.waiting import ANY, EVERYONE, Waiters
from ambient_awareness.events import Event, Heartbeat, InvalidEvent, TurnCommitted, UserMessage
from ambient_awareness.events.bus import Bus
from ambient_awareness.events.codec import UnknownKind, to_fields
from ambient_awareness.events.core import Settings
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.renderers.profiles import profile_named
from ambient_awareness.state import State
from ambient_awareness.state.core.sources import SourceRecord
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.snapshot import load_state

T = TypeVar("T")

_PATIENCE = 15.0  # Seconds for a request that no turn waits for.
_REST = 5.0  # Seconds for which turns do not ask a server that has left one waiting.
_MAX_BLOCKS = 100_000  # Characters of blocks in a request, which the server limits to 1 MiB.


class RemoteEngine(Engine):
    """Its reader has only the server's settings and keys, to check requests and blocks by."""

    def __init__(
        self, transport: Transport, extensions: Sequence[Section[Any]], timeout: float
    ) -> None:
        super().__init__(time.time, Settings(), extensions)
        self._transport, self._timeout = transport, timeout
        self._run: str | None = None  # The server's, once it has answered.
        self._heard_at: float | None = None
        self._rest_until, self._is_closed = 0.0, False
        self._lock = threading.RLock()
        self._faults = Faults()
        self._bus = Bus(self._faults.report)
        self.subscriptions = Subscriptions(self._bus, self._faults, State)
        self.reader = Reader(time.time)
        self._follower: Follower | None = None
        self._begin()
        call_after_fork(self._after_fork)

    def _begin(self) -> None:
        self.subscriptions.start()
        self._losses = Losses(self._faults)
        self._outbox = Outbox(self._send, self._losses)
        self._waiters = Waiters()
        self._stirs: Stream | None = None  # From the first wait on.

    def _send(self, batch: bytes) -> Any:
        answer = self._ask("take", batch, _PATIENCE)
        if answer["run"] != self._run:
            self.learn(self._ask("about", {}, _PATIENCE)["about"])
        self._losses.note_holder(answer["holder"], is_unstored=answer.get("is_unstored", False))
        return answer

    def _after_fork(self) -> None:
        """What waits is the parent's to send."""
        if self._is_closed:
            return
        renew_locks(self, self._faults)
        self.subscriptions.renew_locks()
        self._transport.forget_connections()
        self.forget_turns()
        self._begin()
        if self._follower:
            self._follower = Follower(self._transport, self._hear, self._losses)

    def close(self, timeout: float) -> None:
        self._is_closed = True
        self._outbox.wait_sent(timeout)
        self._outbox.close()
        self._waiters.end()
        for stream in (self._follower, self._stirs):
            if stream:
                stream.close()
        deadline = time.monotonic() + 0.5
        for actor in self.subscriptions.stop():
            actor.join(deadline)
        self._transport.close()

    def ask(self, operation: str, arguments: object, timeout: float = _PATIENCE) -> Any:
        """After the events that wait, so that it sees them. They may take half of the time."""
        deadline = time.monotonic() + timeout
        self._outbox.wait_sent(timeout / 2)
        return self._ask(operation, arguments, deadline - time.monotonic())

    def _ask(self, operation: str, arguments: object, timeout: float) -> Any:
        try:
            answer = self._transport.ask(operation, arguments, timeout)
        except ServerError as error:
            self._faults.report("server", error)
            raise
        self._heard_at, self._rest_until = time.time(), 0.0
        self._faults.recover("server")
        return answer

    def ask_for_turn(self, operation: str, arguments: dict[str, Any]) -> Any:
        """`None` while the server is away."""
        if time.monotonic() < self._rest_until:
            return None
        try:
            answer = self.ask(operation, arguments, self._timeout)
        except ServerError as error:
            if isinstance(error, NoAnswer):
                self._rest_until = time.monotonic() + _REST
            return None
        if isinstance(answer, dict) and (about := answer.get("about")):
            self.learn(about)
        return answer

    @property
    def knows_server(self) -> bool:
        return self._run is not None

    def learn(self, about: dict[str, Any]) -> None:
        self.reader.publish(load_state(about["state"]), prepare=False)
        self.sections, self._run = tuple(about["sections"]), about["run"]

    def check_sections(self, sections: Iterable[str]) -> tuple[str, ...]:
        if self.knows_server or isinstance(sections, str):
            return super().check_sections(sections)
        return tuple(sections)

    async def off_the_loop(self, look: Callable[[], T]) -> T:
        import asyncio

        return await asyncio.to_thread(look)

    def emit(self, event: Event | Mapping[str, Any], began: float | None = None) -> None:
        """A bad field raises here, if this process knows the event's kind."""
        try:
            valid = self.entry.validate(event)
            fields = to_fields(self.entry.admit_valid(valid, time.time()))
        except UnknownKind:
            fields = dict(event)  # type: ignore[arg-type]  # The server may know it.
        else:
            if valid.at is None:  # This clock may not be the server's.
                del fields["at"]
            if isinstance(valid, Heartbeat):  # The server turns them into a name.
                fields |= {"lat": valid.lat, "lon": valid.lon}
        self._losses.note_emit()
        try:
            self._outbox.put(orjson.dumps(fields), began)
        except TypeError as error:
            raise InvalidEvent(f"the event is not JSON: {error}") from None

    def emit_unless_erased(self, event: Event, since: float) -> None:
        self.emit(event, since)

    def post(self, event: UserMessage | TurnCommitted) -> None:
        self.emit(evolve(event, at=None))

    @property
    def state(self) -> State:
        return load_state(self.ask("state", {}), self.extensions)

    def briefing(self, user: str, profile: str | None) -> Briefing:
        asked = {"user": user_name(user), "profile": profile and profile_named(profile).name}
        if answer := self.ask_for_turn("briefing", asked):
            return RemoteBriefing(answer)
        state, reader = self.reader.page.state, Reader(time.time)
        # Until the server has answered, the config's profile may be `customer`.
        usual = state.settings.profile if self.knows_server else "customer"
        if not profile_named(profile or usual).only_own:
            server = SourceRecord(
                read_at=self._heard_at, error=self._faults.current().get("server")
            )
            state = evolve(state, sources=state.sources.put("server", server))
        reader.publish(state, prepare=False)
        return reader.briefing(user, profile or usual)

    def waiters(self) -> Waiters:
        """All share one connection, on which the server names those who should look."""
        with self._lock:
            if self._is_closed:
                raise RuntimeError("waiting for news needs a client that is not closed")
            if self._stirs is None:
                stir = self._waiters.stir
                self._stirs = Stream(self._transport, "/stirs", lambda names, _: stir(names))
                self._stirs.start()
        return self._waiters

    def stirred_under(self, request: Request) -> list[str]:
        """Until the server has answered, it is not known who the unnamed user is."""
        return super().stirred_under(request) if self.knows_server else [ANY, EVERYONE]

    def newest_news(self, request: Request, since: str | None) -> int | None:
        asked = {"user": request.reader, "sections": request.sections, "profile": request.profile}
        newest: int | None = self.ask_for_turn("newest_news", asked | {"since": since})
        return newest

    def explain(self, key: str, request: Request) -> str:
        asked = {"key": safe_text(key), "user": request.reader, "profile": request.profile}
        return str(self.ask("explain", asked)["text"])

    def history(self, request: Request) -> History:
        return _RemoteHistory(self, request)

    def look(
        self,
        turn: str,
        request: Request,
        since: Mark | str | None,
        *,
        message: str | None = None,
        is_update: bool = False,
    ) -> Look:
        mark = since if isinstance(since, Mark) else read_mark(since)
        since = write_mark(mark) if mark and mark.position else None
        message = message and safe_text(message, MAX_POSTED)
        asked = {"since": since, "message": message, "is_update": is_update}
        return RemoteLook(self.ask_to_look("look", turn, request, message, asked))

    def ask_to_look(
        self, operation: str, turn: str, request: Request, message: str | None, more: dict[str, Any]
    ) -> dict[str, Any]:
        """The server posts the user's `message`. While it is away, that waits with the events."""
        asked = {
            "turn": turn,
            "run": self._run,
            "user": request.reader,
            "human": bool(request.human),
            "sections": request.sections,
            "profile": request.profile,
            "facts": request.facts,
        }
        answer: dict[str, Any] | None = self.ask_for_turn(operation, asked | more)
        if message is not None and request.human:
            if answer:
                self._losses.note_holder(answer["holder"], is_unstored=answer["is_unstored"])
            else:
                self.post(evolve(message_of(turn, request, message, 0), user=request.reader))
        return answer or AWAY

    def recall(self, query: str, user: str, limit: int) -> list[Recollection]:
        asked = {"query": safe_text(query), "user": user, "limit": limit}
        return [Recollection(**each) for each in self.ask("recall", asked)]

    def erase(self, user: str, timeout: float) -> bool:
        return bool(self.ask("erase", {"user": user_name(user)}, timeout)["erased"])

    def flush(self, timeout: float) -> bool:
        """`False` too when an event has been dropped, or may be lost. A flush says that once."""
        deadline = time.monotonic() + timeout
        if not self._outbox.wait_sent(timeout, is_patient=True):
            return False
        unstored, follower = self._losses.unstored, self._follower

        def left() -> float:
            return max(0.0, deadline - time.monotonic())

        try:
            answer = self._ask("settle", {"timeout": left()}, left())
            is_heard = not follower or follower.wait_heard(left())
        except ServerError:
            return False
        is_flushed = answer["flushed"] and is_heard and self.subscriptions.wait_delivered(deadline)
        return bool(is_flushed) and self._losses.note_flush(answer["holder"], unstored)

    def listen(self) -> None:
        """For a new subscriber: it hears what follows, and the escalations that stand."""
        with self._lock:
            is_first = self._follower is None
            follower = self._follower = self._follower or Follower(
                self._transport, self._hear, self._losses
            )
        follower.has_tried.wait(self._timeout)
        if not is_first and (answer := self.ask_for_turn("escalations", {})):
            self._hear(answer["events"])

    def stop_listening(self) -> None:
        """Close the server's stream, unless a subscriber or a stream of the host's is left."""
        with self._lock:
            if self._bus.folded.receivers or not (follower := self._follower):
                return
            self._follower = None
        follower.close()

    def _hear(self, given: list[Any]) -> None:
        events = []
        for fields in given:
            with suppress(InvalidEvent):  # Of a kind that only the server knows.
                events.append(self.entry.read(fields))
        self._bus.publish(tuple(events), None)
        self.stop_listening()  # A stream that the host lets go of says nothing.

    def status(self) -> LinkStatus:
        faults = self._faults.current()
        return {
            "connected": self._heard_at is not None and "server" not in faults,
            "dropped": self._losses.dropped + self.subscriptions.dropped,
            "faults": faults,
        }


def _newest(blocks: Sequence[str]) -> list[str]:
    """Those that a request has room for. To the server, the history has then been trimmed."""
    sizes = accumulate(map(len, reversed(blocks)))
    count = max(1, sum(size <= _MAX_BLOCKS for size in sizes))
    return [each.encode(errors="replace").decode() for each in blocks[-count:]]


class _RemoteHistory(History):
    _engine: RemoteEngine

    def __init__(self, engine: RemoteEngine, request: Request) -> None:
        super().__init__(engine, request)
        self._has_asked, self.has_keys = False, engine.knows_server

    def is_ours(self, block: str) -> bool:
        """With no keys to tell by, it takes nothing away that the model has been shown."""
        if not (self._has_asked or (self.has_keys and super().is_ours(block))):
            self._engine.ask_for_turn("about", {})  # The server may have a newer key.
            self._read_keys()
            self._has_asked, self.has_keys = True, self._engine.knows_server
        return not self.has_keys or super().is_ours(block)

    def answer(self, call: ModelCall, new_id: str) -> Answer:
        turn, prompt = call.turn or new_id, safe_text(call.prompt, MAX_POSTED)
        asked = call._replace(blocks=_newest(call.blocks), prompt=prompt, turn=turn)._asdict()
        asked["rewound_to"] = call.rewound_to and _newest(call.rewound_to)
        asked["is_known"] = call.turn is not None
        message = prompt if call.is_new and not call.turn else None
        answer = self._engine.ask_to_look("block", turn, self._request, message, asked)
        since = answer.get("since") and read_mark(answer["since"])
        return Answer(answer.get("turn", turn), since, RemoteLook(answer), answer.get("block"))
