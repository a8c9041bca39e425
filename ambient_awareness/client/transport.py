"""Requests to one server, with the standard library alone."""

import http.client
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

import orjson

TIMEOUT = 15.0  # Three of the server's keep-alives.
FAILURES = (OSError, http.client.HTTPException, ValueError)


class ServerError(ConnectionError):
    """The server cannot be reached, or refused a request."""


class TokenRefused(ServerError):
    pass


class Transport:
    def __init__(self, url: str, token: str) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ValueError("the server's URL must start with http:// or https://")
        if not (token.isascii() and token.isprintable()):
            raise ValueError("the token must be printable ASCII")
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def connection(self, timeout: float = TIMEOUT) -> http.client.HTTPConnection:
        kind = (
            http.client.HTTPSConnection
            if self._url.scheme == "https"
            else http.client.HTTPConnection
        )
        return kind(self._url.hostname or "", self._url.port, timeout=timeout)

    def ask(
        self, connection: http.client.HTTPConnection, path: str, body: bytes | None = None
    ) -> http.client.HTTPResponse:
        path = self._url.path.rstrip("/") + path
        connection.request("GET" if body is None else "POST", path, body, self._headers)
        response = connection.getresponse()
        if response.status == 403:
            raise TokenRefused(
                "the server refused the token: a client needs one that is held to no profile"
            )
        if response.status == 401:
            raise TokenRefused("the server refused the token")
        if response.status >= 300:
            raise ServerError(f"the server answered {response.status} {response.reason}")
        return response

    def call(self, path: str, body: object = None, timeout: float = TIMEOUT) -> Any:
        try:
            with closing(self.connection(timeout)) as connection:
                data = body if body is None or isinstance(body, bytes) else orjson.dumps(body)
                return orjson.loads(self.ask(connection, path, data).read())
        except ServerError:
            raise
        except FAILURES as error:
            raise ServerError(f"the server cannot be reached: {error}") from None
