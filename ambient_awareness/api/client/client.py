"""`connect()`: the calls of `Awareness`, answered by a server."""

import atexit
import os
import threading
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, Self, cast
from weakref import WeakSet

from ambient_awareness.actors.status import ClientStatus
from ambient_awareness.api.client.remote import RemoteEngine
from ambient_awareness.api.client.transport import Refused, ServerError, Transport
from ambient_awareness.api.live import E, LiveConversation
from ambient_awareness.state.people.section import Section

_OPEN: "WeakSet[Client]" = WeakSet()


def connect(
    url: str,
    token: str | None = None,
    *,
    extensions: Iterable[Section[Any]] = (),
    timeout: float = 2,
) -> "Client":
    """Share the loop of the server at `url`. The token is `AMBIENT_TOKEN` unless it is given.

    `timeout` is the longest that this call, or a turn, waits for the server. It raises when the
    server refuses the token or this version. `extensions` are for hearing their events.
    """
    token = token or os.environ.get("AMBIENT_TOKEN")
    if not token:
        raise ValueError("connect() needs a token: pass one, or set AMBIENT_TOKEN")
    if not 0 < timeout < threading.TIMEOUT_MAX:
        raise ValueError("timeout must be a positive number of seconds")
    client = Client(RemoteEngine(Transport(url, token), tuple(extensions), timeout))
    try:
        client.engine.learn(client.engine.ask("about", {}, timeout)["about"])
    except Refused:
        client.close()
        raise
    except ServerError:
        pass  # It may be starting.
    return client


class Client(LiveConversation):
    """Any thread. It keeps working in a forked child."""

    engine: RemoteEngine

    def __init__(self, engine: RemoteEngine) -> None:
        self.engine = engine
        _OPEN.add(self)

    def approve(self, id: str) -> None:
        """Let a remedy run that is waiting for approval under this id."""
        self.engine.ask("approve", {"id": id})

    def subscribe(self, event_class: type[E], callback: Callable[[E], Any]) -> Callable[[], None]:
        """Events that the server folds while it cannot be reached are not heard."""
        unsubscribe = super().subscribe(event_class, callback)
        self.engine.listen()

        def leave() -> None:
            unsubscribe()
            self.engine.stop_listening()

        return leave

    def stream(self, event_class: type[E]) -> AsyncIterator[E]:
        stream = super().stream(event_class)
        self.engine.listen()
        return stream

    def status(self) -> ClientStatus:
        """The server's status when it answers, with this client's own under `client`."""
        status = self.engine.ask_for_turn("status", {}) or {"running": False}
        return cast(ClientStatus, status | {"client": self.engine.status()})

    def close(self) -> None:
        """Send what is waiting, if the server is there, and end the threads."""
        _OPEN.discard(self)
        self.engine.close(2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.engine.off_the_loop(self.close)


@atexit.register
def _close_all() -> None:
    """A short script that never closes its client must not lose its events."""
    for client in list(_OPEN):
        client.close()
