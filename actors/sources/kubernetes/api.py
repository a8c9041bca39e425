"""Reading from an API server.

lightkube reads the kubeconfig and signs in. Its own watch is not used, as that has no timeout, and
so would never notice a connection that has silently died.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

import orjson

from ambient_awareness.config.extras import needs_extra
from ambient_awareness.config.tables import Kubernetes

with needs_extra("kubernetes"):
    import httpx2
    from lightkube import ConfigError, KubeConfig
    from lightkube.config.client_adapter import ConnectionParams

TIMEOUT_S = 15.0
WATCH_S = 30  # The server ends each watch after this, which shows that it is still there.
PAGE = 250
CUT = (httpx2.NetworkError, httpx2.RemoteProtocolError)

Json = dict[str, Any]


class ClusterError(Exception):
    """`code` is the server's status, if it gave one."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


class Api:
    def __init__(self, table: Kubernetes) -> None:
        try:
            file = table.kubeconfig
            config = (KubeConfig.from_file(file) if file else KubeConfig.from_env()).get(
                table.context
            )
            assert config
            if config.user and config.user.exec:  # lightkube refuses v1, whose answer is the same.
                config.user.exec.apiVersion = "client.authentication.k8s.io/v1beta1"
            params = ConnectionParams(timeout=None).httpx_params(config)
        except Exception as error:
            # A parser's message quotes the file, which holds credentials.
            is_plain = isinstance(error, OSError | ConfigError)
            reason = error if is_plain else f"not valid ({type(error).__name__})"
            raise ClusterError(f"kubeconfig: {reason}") from None
        params |= {"timeout": TIMEOUT_S, "limits": httpx2.Limits(max_connections=None)}
        self.http = httpx2.AsyncClient(**params)

    async def get(self, path: str, **params: str | int) -> bytes:
        async with asyncio.timeout(4 * TIMEOUT_S):  # A plug-in that signs in may hang too.
            response = await self.http.get(path, params=params)
        await _check(response)
        return response.content

    async def pages(self, path: str, selector: str) -> AsyncIterator[Json]:
        more: dict[str, str] = {}
        while True:
            page = orjson.loads(await self.get(path, limit=PAGE, fieldSelector=selector, **more))
            yield page
            if not (token := page["metadata"].get("continue")):
                return
            more = {"continue": token}

    async def watch(
        self, path: str, selector: str, version: str, take: Callable[[Json | None], None]
    ) -> None:
        """Gives `None` once it is open, and then each event."""
        params = {"watch": "1", "allowWatchBookmarks": "1", "timeoutSeconds": str(WATCH_S)}
        params |= {"fieldSelector": selector, "resourceVersion": version}
        timeout = httpx2.Timeout(TIMEOUT_S, read=WATCH_S + TIMEOUT_S)
        async with self.http.stream("GET", path, params=params, timeout=timeout) as response:
            await _check(response)
            take(None)
            rest = b""
            async for data in response.aiter_bytes():  # `aiter_lines` also splits inside strings.
                *lines, rest = (rest + data).split(b"\n")
                for event in map(orjson.loads, lines):
                    if event["type"] == "ERROR":
                        status = event["object"]
                        raise ClusterError(status.get("message", ""), status.get("code"))
                    take(event)


async def _check(response: httpx2.Response) -> None:
    if (code := response.status_code) != 200:
        await response.aread()
        hint = ": the credentials are refused" * (code == 401)
        raise ClusterError(f"the API server answers {code} {response.reason_phrase}{hint}", code)


def explained(error: BaseException) -> BaseException:
    """With the cause first, where httpx's own message is empty or does not name it."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, httpx2.TimeoutException | TimeoutError):
        return ClusterError("the API server does not answer")
    if isinstance(error, httpx2.TransportError):
        reason = getattr(_root(error), "verify_message", None) or error
        return ClusterError(f"cannot reach the API server: {reason}")
    return error


def _root(error: BaseException) -> BaseException:
    cause = error.__cause__ or error.__context__
    return _root(cause) if cause else error
