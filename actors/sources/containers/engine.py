"""The engine's API. Every request is a GET."""

import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import orjson

from ambient_awareness.actors.sources.reasons import root_cause
from ambient_awareness.config.extras import needs_extra

TIMEOUT = 10
# Docker's names, and Podman's where they differ.
_ACTIONS = "create start kill stop oom die died destroy remove pause unpause rename update"


class EngineError(Exception):
    pass


@contextmanager
def naming_the_cause(host: str) -> Iterator[None]:
    """The SDK's errors are `OSError`s."""
    try:
        yield
    except OSError as error:
        cause = root_cause(error)
        why = getattr(error, "explanation", None) or getattr(cause, "strerror", None) or cause
        raise EngineError(f"cannot read the engine: {why} ({host})") from None


class Engine:
    def __init__(self, host: str | None) -> None:
        with needs_extra("docker"):
            import docker

        def client(version: str) -> docker.APIClient:
            environ = {**os.environ, "DOCKER_HOST": host} if host else None
            api = docker.from_env(version=version, timeout=TIMEOUT, environment=environ).api
            api.trust_env = False  # No proxy stands between us and the engine.
            return api

        with client("1.41") as first:  # Any will do, as this request names none.
            about = first.version(api_version=False)
        self.api = client(about["ApiVersion"])
        self.is_podman = "Podman" in str(about.get("Components"))

    def inspect(self, id: str) -> dict[str, Any] | None:
        """`None` if it is gone."""
        from docker.errors import APIError, NotFound

        try:
            return dict(self.api.inspect_container(id))
        except NotFound:
            return None
        except APIError:
            raise EngineError("one container cannot be inspected") from None

    def last_lines(
        self, id: str, count: int, since: float | None = None, until: float | None = None
    ) -> bytes:
        """Nothing if it is gone, or if its log driver cannot be read."""
        from docker.errors import APIError

        with suppress(APIError):
            return self.api.logs(id, tail=count, since=since, until=until)
        return b""

    def events(self, take: Callable[[Any], None], ended: Callable[[], None]) -> "Stream":
        def split(data: bytes) -> bytes:
            *lines, rest = data.split(b"\n")
            for line in lines:
                take(orjson.loads(line))
            return rest

        filters = {"type": ["container"], "event": [*_ACTIONS.split(), "health_status"]}
        return Stream(self, "events", {"filters": orjson.dumps(filters)}, split, ended)


class Stream:
    """An endless answer, read on a thread. `take` gives back the bytes that it cannot use yet.

    The SDK's own streams cannot be ended before their headers, which Podman holds back for as long
    as a log is silent. So this takes a connection from the SDK's transport.
    """

    def __init__(
        self,
        engine: Engine,
        path: str,
        query: dict[str, Any],
        take: Callable[[bytes], bytes],
        ended: Callable[[], None],
    ) -> None:
        from requests import Request

        api = engine.api
        url = f"{api.base_url}/v{api.api_version}/{path}"
        request = Request("GET", url, params=query).prepare()
        adapter: Any = api.get_adapter(url)
        pool = adapter.get_connection_with_tls_context(request, api.verify, cert=api.cert)
        self._connection = pool._new_conn()  # noqa: SLF001 - The SDK's pools define it.
        self._connection.timeout = TIMEOUT
        self._connection.request("GET", request.path_url, preload_content=False)
        self._connection.timeout, self._socket = None, self._connection.sock
        self.is_open, self.is_refused = True, False
        self._thread = threading.Thread(
            target=self._read, args=(take, ended), name="ambient containers", daemon=True
        )
        self._thread.start()

    def _read(self, take: Callable[[bytes], bytes], ended: Callable[[], None]) -> None:
        # However it breaks, a later poll opens another, or reports why it cannot.
        with suppress(Exception), closing(self._connection):
            response, rest = self._connection.getresponse(), b""
            self.is_refused = response.status != 200
            while self.is_open and not self.is_refused and (data := response.read1(1 << 16)):
                rest = take(rest + data)
        was_open, self.is_open = self.is_open, False
        if was_open:
            ended()

    def close(self) -> None:
        self.is_open = False
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._thread.join(1)
