"""Running the app as a process. Commands find it through its store, if that is a folder."""

import ipaddress
import os
import secrets
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from ambient_awareness.actors.storage.database import StoreInUse
from ambient_awareness.actors.storage.private_files import replace_privately
from ambient_awareness.api.awareness import Awareness
from ambient_awareness.config.extras import needs_extra
from ambient_awareness.link.server import SERVER_FILE, TOKEN_FILE, read_file
from ambient_awareness.renderers.profiles import PROFILES
from ambient_awareness.service.http.connections import ACCEPTED_AT_ONCE, Connections, allowance

with needs_extra("server"):
    import uvicorn
    from starlette.applications import Starlette

    from ambient_awareness.service.http.app import create_app
    from ambient_awareness.service.http.streams import Streams

_STORE_WAIT = 4  # A one-shot command may hold the store for a moment.
_SPOOL_EVERY = 0.5
_BACKLOG = 2048


class Server(uvicorn.Server):
    def __init__(self, app: Starlette, ready: Callable[[], None]) -> None:
        self._connections, self._ready = Connections(allowance()), ready
        self._streams: Streams = app.state.streams
        self._streams.most = self._connections.most * 3 // 4  # The rest are for short requests.
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            loop="asyncio",
            http=self._connections.protocol(),
            ws="none",
            backlog=ACCEPTED_AT_ONCE,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for each in sockets or ():
            each.listen(_BACKLOG)  # asyncio has one number for the queue and for one gulp of it.
        self._ready()

    async def on_tick(self, counter: int) -> bool:
        self._connections.drop_overdue()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._streams.close()
        await super().shutdown(sockets)


def run(aware: Awareness, host: str, port: int, say: Callable[[str], None]) -> None:
    """Serve until SIGTERM or Ctrl-C, then flush and stop."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder, given = aware.engine.storage.folder, os.environ.get("AMBIENT_TOKEN")
    token = given or _token_of(folder)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        held = {name: each for name in PROFILES if (each := os.environ.get(_variable(name)))}
        app = create_app(aware, token, profile_tokens=held)
        stack.callback(aware.stop)
        _start(aware)
        stack.callback(aware.flush)
        if folder:
            stack.callback(_follow_spool(aware))
            stack.callback((folder / SERVER_FILE).unlink, missing_ok=True)
            if not given:
                replace_privately(folder / TOKEN_FILE, f"{token}\n".encode())

        def ready() -> None:
            url = _url(listener)
            if folder:
                replace_privately(folder / SERVER_FILE, f"{url}\n".encode())
            say(f"Serving on {url}")
            place = folder / TOKEN_FILE if folder and not given else "AMBIENT_TOKEN"
            say(f"The token is in {place}")
            for name in held:
                say(f"The token in {_variable(name)} is held to the profile {name}")

        Server(app, ready).run([listener])


def _token_of(folder: Path | None) -> str:
    if folder is None:
        raise ValueError("servers that share a database need the same token: set AMBIENT_TOKEN")
    return read_file(str(folder), TOKEN_FILE) or secrets.token_urlsafe(32)


def _follow_spool(aware: Awareness) -> Callable[[], None]:
    """For commands that lack the token, or a way to the port. Returns what stops it."""
    stopped, take = threading.Event(), aware.engine.take_spool

    def follow() -> None:
        while not stopped.wait(_SPOOL_EVERY):
            take()

    threading.Thread(target=follow, name="ambient spool watch", daemon=True).start()
    return stopped.set


def _variable(profile: str) -> str:
    return f"AMBIENT_TOKEN_{profile.upper()}"


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise OSError(f"cannot listen on {host} port {port}: {reason}") from None
    # Connections inherit both. Without the second, a client that never reads keeps its socket.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if option := getattr(socket, "TCP_USER_TIMEOUT", None):
        listener.setsockopt(socket.IPPROTO_TCP, option, 30_000)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _start(aware: Awareness) -> None:
    deadline = time.monotonic() + _STORE_WAIT
    while True:
        try:
            aware.start()
            return
        except StoreInUse:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
