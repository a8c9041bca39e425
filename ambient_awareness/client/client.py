"""A local copy of a server's state, with the calls of `Awareness` on it."""

import atexit
import os
import threading
import time
import weakref
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, Self, TypeVar

import orjson

from ambient_awareness.actors.memory.system import Recollection
from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.runtime.faults import Faults, describe
from ambient_awareness.actors.runtime.subscriptions import Subscriptions
from ambient_awareness.client.following import Follower
from ambient_awareness.client.outbox import Outbox
from ambient_awareness.client.transport import ServerError, TokenRefused, Transport
from ambient_awareness.conversation import LiveConversation
from ambient_awareness.events import (
    Event,
    FilesTouched,
    Heartbeat,
    InvalidEvent,
    TurnCommitted,
    UserMessage,
)
from ambient_awareness.events.bus import Bus
from ambient_awareness.events.codec import UnknownKind, to_fields
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.settings import Settings
from ambient_awareness.events.told import Told
from ambient_awareness.events.versions import is_newly_private
from ambient_awareness.reading import user_name
from ambient_awareness.renderers.line import Slot
from ambient_awareness.renderers.sections import host_line
from ambient_awareness.state import State
from ambient_awareness.state.section import Section
from ambient_awareness.state.snapshot import with_differences
from ambient_awareness.state.subjects.sources import SourceRecord
from ambient_awareness.status import ClientStatus, LinkStatus

E = TypeVar("E", bound=Event)

_MAX_OPEN_TURNS = 10_000
_OLD_SERVER = (
    "the server is 0.1.0, which ignores `ttl` and `public`, cannot keep most kinds private, "
    "and streams the paths given to `touched` to every user; upgrade it"
)
_OPEN: "weakref.WeakSet[Client]" = weakref.WeakSet()


def connect(
    url: str,
    token: str | None = None,
    *,
    extensions: Iterable[Section[Any]] = (),
    timeout: float = 2,
) -> "Client":
    """Share the loop of the server at `url`. The token is `AMBIENT_TOKEN` unless it is given.

    It returns with the first copy of the state, or after `timeout` with a briefing that says the
    server is away. A token that is refused raises. `extensions` are for hearing their events.
    """
    token = token or os.environ.get("AMBIENT_TOKEN")
    if not token:
        raise ValueError("connect() needs a token: pass one, or set AMBIENT_TOKEN")
    client = Client(Transport(url, token), tuple(extensions))
    client._follower.answered.wait(timeout)
    if isinstance(error := client._error, TokenRefused):
        client.close()
        raise error
    return client


class Client(LiveConversation):
    """Reads and turns use the local copy and never wait. It keeps working in a forked child."""

    def __init__(self, transport: Transport, extensions: tuple[Section[Any], ...]) -> None:
        super().__init__(time.time, Settings(), extensions)
        self._transport = transport
        self._copy, self._epoch = _with_a_run(State(), os.urandom(8).hex()), ""
        self._version = 0
        self._heard_at: float | None = None
        self._error: Exception | None = None
        self._turns: dict[str, str] = {}  # The epoch in which each open turn read.
        self._reports: dict[str, list[dict[str, Any]]] = {}
        self._reader._extra = ()
        self._faults = Faults()
        self._reader.on_fault, self._reader.on_recovery = self._faults.report, self._faults.recover
        self._bus = Bus(self._faults.report)
        self._subscriptions = Subscriptions(self._bus, self._faults, lambda: self._copy)
        self._server_keeps_turns = False  # 0.1.0 would refuse them.
        self._told.connect(self._send_told)
        self._show(SourceRecord())
        self._begin()
        _OPEN.add(self)

    def _begin(self) -> None:
        self._progress = threading.Condition()
        self._subscriptions.start()
        self._outbox = Outbox(self._transport, self._report_old_server)
        self._follower = Follower(self._transport, self._hear, self._lose)

    def _after_fork(self) -> None:
        self._reader._lock = threading.RLock()
        self._subscriptions.renew_locks()
        self._new_turn_ids()
        self._begin()

    def _hear(self, message: dict[str, Any], is_first: bool) -> None:
        copy = with_differences(
            State() if is_first else self._copy, message["changed"], message["gone"]
        )
        self._copy = _with_a_run(copy, message["epoch"])
        self._reports |= message.get("reports", {})  # A section's come again when they change.
        self._reader._extra = _slots(message, self._reports, self._copy.now)
        self._section_names = tuple(message["sections"])
        self._heard_at, self._error = time.time(), None
        self._server_keeps_turns = message.get("keeps_turns", False)
        if is_first:
            self._reader.forget_drains()
        self._reader.publish(self._copy)
        self._epoch = message["epoch"]
        self._faults.recover("server")
        if "shape" in message:
            self._faults.recover("server version")
        else:
            self._faults.report("server version", _OLD_SERVER)
        events = []
        for fields in message["events"]:
            with suppress(InvalidEvent):
                events.append(self._entry.read(fields))
        self._bus.publish(tuple(events), self._copy)
        if is_first:
            self._subscriptions.catch_up()
        with self._progress:
            self._version = message["version"]
            self._progress.notify_all()

    def _lose(self, error: Exception) -> None:
        self._error = error
        self._faults.report("server", describe(error))
        self._show(SourceRecord(read_at=self._heard_at, error=describe(error)))

    def _report_old_server(self) -> None:
        self._faults.report(
            "private events",
            "dropped, as the server is 0.1.0 and would show them to every user; upgrade it",
        )

    def _show(self, server: SourceRecord) -> None:
        """Name the server under `Possibly out of date:`, like any source."""
        self._reader.publish(evolve(self._copy, sources=self._copy.sources.put("server", server)))

    def emit(self, event: Event | Mapping[str, Any]) -> None:
        """Does not wait. A bad field raises here, if this process knows the event's kind."""
        is_private, is_dated = False, True
        try:
            valid = self._entry.validate(event)
            fields = to_fields(self._entry.admit(valid, time.time()))
        except UnknownKind:
            fields = dict(event)  # type: ignore[arg-type]  # The server may know it.
        else:
            if not (is_dated := valid.at is not None):  # This clock may not be the server's.
                del fields["at"]
            if isinstance(valid, Heartbeat):  # The server turns them into a name.
                fields |= {"lat": valid.lat, "lon": valid.lon}
            # Without its claim, a turn's own edits would be named in everyone's news.
            is_private = is_newly_private(valid) and not isinstance(valid, FilesTouched)
        try:
            self._outbox.put(orjson.dumps(fields), is_private=is_private, is_dated=is_dated)
        except TypeError as error:
            raise InvalidEvent(f"the event is not JSON: {error}") from None

    def _post(self, event: UserMessage | TurnCommitted) -> None:
        fields = to_fields(self._entry.read(event))
        if isinstance(event, UserMessage):
            self._turns[event.turn or ""] = self._epoch
            if len(self._turns) > _MAX_OPEN_TURNS:
                self._turns.pop(next(iter(self._turns)), None)
        else:
            fields["epoch"] = self._turns.pop(event.turn, self._epoch)
            if fields["epoch"] != self._epoch:
                self._reader.forget_drains()
        self._outbox.put(orjson.dumps(fields))

    def _send_told(self, told: Told) -> None:
        if self._server_keeps_turns:
            self._outbox.put(orjson.dumps(told.fields()), gives_way=True)

    def flush(self, timeout: float = 5) -> bool:
        """Wait until the server has folded and stored what was emitted, and this copy shows it."""
        deadline = time.monotonic() + timeout
        if not self._outbox.wait_sent(deadline):
            return False
        try:
            body = {"sender": "flush", "number": 0, "events": [], "flush": True}
            answer = self._transport.call("/replica", body, max(0.01, deadline - time.monotonic()))
        except ServerError:
            return False
        with self._progress:
            is_current = self._progress.wait_for(
                lambda: self._version >= answer["version"], deadline - time.monotonic()
            )
        return answer["flushed"] and is_current and self._subscriptions.wait_delivered(deadline)

    def subscribe(self, event_class: type[E], callback: Callable[[E], Any]) -> Callable[[], None]:
        """Events that the server folds while it cannot be reached are not heard."""
        return self._subscriptions.subscribe(event_class, Callback(callback))

    def stream(self, event_class: type[E]) -> AsyncIterator[E]:
        return self._subscriptions.stream(event_class)

    def recall(self, query: str, *, user: str = UNNAMED, limit: int = 5) -> list[Recollection]:
        """Asks the server, and raises `ServerError` when it is away."""
        body = {"query": safe_text(query), "user": user_name(user), "limit": limit}
        return [Recollection(**each) for each in self._transport.call("/recall", body)]

    def erase(self, user: str, timeout: float = 60) -> bool:
        sent = self._outbox.wait_sent(time.monotonic() + min(timeout, 5))
        erased = self._transport.call("/erase", {"user": user_name(user)}, timeout)["erased"]
        return bool(self.flush() and sent and erased)

    def status(self) -> ClientStatus:
        """The server's status when it answers, with this client's own under `client`."""
        own: LinkStatus = {
            "connected": self._heard_at is not None and self._error is None,
            "dropped": self._outbox.dropped + self._subscriptions.dropped,
            "faults": self._faults.current(),
        }
        try:
            status: ClientStatus = self._transport.call("/status", timeout=2)
        except ServerError:
            return {"running": False, "client": own}
        return {**status, "client": own}

    def close(self) -> None:
        """Send what is waiting, if the server is there, and end the threads."""
        _OPEN.discard(self)
        self._outbox.wait_sent(time.monotonic() + (2 if self._error is None else 0))
        self._outbox.close()
        self._follower.close()
        deadline = time.monotonic() + 0.5
        for actor in self._subscriptions.stop():
            actor.join(deadline)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        import asyncio

        await asyncio.to_thread(self.close)


def _with_a_run(state: State, secret: str) -> State:
    """The run's id signs blocks. There is none before the first copy, or from a 0.1.0 server."""
    return state if state.runs else evolve(state, runs=((secret, 0),))


def _slots(message: dict[str, Any], reports: Mapping[str, Any], now: float) -> list[Slot]:
    """The server's sections, each with the shared line that the server rendered."""
    lines = {
        section: [host_line(section, label, text, now, reports.get(section, ()))]
        for section, label, text, *_ in message["lines"]
    }

    def slot(section: str, priority: int, public: bool) -> Slot:
        shared = lines.get(section, [])
        return Slot(section, lambda *_: shared, priority=priority, urgent=True, public=public)

    declared = message.get("slots") or [(e[0], e[4], False) for e in message["lines"]]
    return [slot(*each) for each in declared]


def _restart_all() -> None:
    for client in list(_OPEN):
        client._after_fork()


def _send_what_waits() -> None:
    """A short script that never closes its client must not lose its events."""
    for client in list(_OPEN):
        client._outbox.wait_sent(time.monotonic() + (1 if client._error is None else 0))


atexit.register(_send_what_waits)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_all)
