"""Asking one server for operations, over connections that are kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson
import urllib3

from ambient_awareness.link.version import __version__

_KEPT_CONNECTIONS = 1024  # One for each thread that asks: urllib3 logs each that it cannot keep.


class ServerError(ConnectionError):
    """The server cannot be reached, or refused a request."""


class Refused(ServerError):
    """The server will not work with this client, for its token or its version."""


class NoAnswer(ServerError):
    """The time ran out."""


class Transport:
    """Any thread."""

    def __init__(self, url: str, token: str) -> None:
        parts = urllib3.util.parse_url(url)
        if parts.scheme not in ("http", "https") or not parts.host:
            raise ValueError("the server's URL must start with http:// or https://")
        if not (token.isascii() and token.isprintable()):
            raise ValueError("the token must be printable ASCII")
        self._url, self._prefix = url, (parts.path or "").rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}", "Ambient-Version": __version__}
        self.forget_connections()

    def forget_connections(self) -> None:
        self._pool = urllib3.connection_from_url(self._url, maxsize=_KEPT_CONNECTIONS)

    def close(self) -> None:
        self._pool.close()
        self.forget_connections()

    def ask(self, operation: str, arguments: object, timeout: float) -> Any:
        """Raises `ValueError` for arguments that the server refuses."""
        body = arguments if isinstance(arguments, bytes) else orjson.dumps(arguments)
        with _as_server_error():
            response = self._request("POST", f"/operations/{operation}", timeout, body=body)
            return orjson.loads(response.data)

    def position(self, timeout: float) -> tuple[str, int]:
        """The server's run, and how many events its stream has had."""
        with _as_server_error():
            found = orjson.loads(self._request("POST", "/follow", timeout).data)
            return found["run"], found["folded"]

    def stream(self, path: str, timeout: float) -> tuple[urllib3.BaseHTTPResponse, Iterator[Any]]:
        """An endless response, to shut it down by, and its messages."""

        def messages() -> Iterator[Any]:
            with _as_server_error(), response:
                rest = b""
                for chunk in response.stream(None):
                    *lines, rest = (rest + chunk).split(b"\n")
                    yield from map(orjson.loads, lines)

        with _as_server_error():
            response = self._request("GET", path, timeout, preload_content=False)
        return response, messages()

    def _request(
        self, method: str, path: str, timeout: float, **options: Any
    ) -> urllib3.BaseHTTPResponse:
        response = self._pool.urlopen(
            method,
            self._prefix + path,
            headers=self._headers,
            timeout=urllib3.Timeout(total=max(timeout, 0.001)),
            retries=False,
            **options,
        )
        if response.status >= 300:
            raise _refusal(response)
        return response


def _refusal(response: urllib3.BaseHTTPResponse) -> Exception:
    status = response.status
    if status == 401:
        return Refused("the server refused the token")
    if status == 403:
        return Refused("the server refused the token, as it is held to a profile")
    if status == 404:
        return Refused(f"this is not the address of an ambient server of version {__version__}")
    if status == 426:
        return Refused(f"this client is {__version__}, and {orjson.loads(response.data)['error']}")
    if status == 422:
        return ValueError(orjson.loads(response.data)["error"])
    return ServerError(f"the server answered {status} {response.reason}")


@contextmanager
def _as_server_error() -> Iterator[None]:
    try:
        yield
    except urllib3.exceptions.NewConnectionError as error:  # A subclass of the next.
        raise ServerError(f"the server cannot be reached: {error.__cause__ or error}") from None
    except urllib3.exceptions.TimeoutError:
        raise NoAnswer("the server did not answer in time") from None
    except urllib3.exceptions.HTTPError as error:
        raise ServerError(f"the connection to the server broke: {error}") from None
    except (orjson.JSONDecodeError, LookupError):
        raise ServerError("the answer is not that of an ambient server") from None
