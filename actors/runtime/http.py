"""One HTTP request with a total deadline. It follows no redirect, and no error names its URL."""

import os
import socket
import threading
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, unquote_to_bytes, urlsplit

from ambient_awareness.events.log import warn_once

if TYPE_CHECKING:
    from ssl import SSLContext


class Answer(NamedTuple):
    """`status` is 0 when there was none. `detail` is in our own words, never the server's."""

    status: int
    detail: str


class Exchange:
    """A GET, or with `body` a POST of JSON. `key_env` names the variable with a bearer token.

    `reply` holds the first `keep` bytes of what was sent back, and `reply_headers` its headers,
    by their names in lower case. Giving `tls` saves loading the trusted certificates each time.
    """

    def __init__(
        self,
        url: str,
        timeout: float,
        key_env: str | None,
        body: bytes | None = None,
        keep: int = 0,
        headers: Mapping[str, str] | None = None,
        tls: "SSLContext | None" = None,
    ) -> None:
        self.reply_headers: dict[str, str] = {}
        self._headers, self._tls = headers or {}, tls
        self.reply, self._keep = b"", keep
        self._url, self._timeout, self._key_env, self._body = url, timeout, key_env, body
        self._socket: socket.socket | None = None
        self._over = threading.Event()
        self._answer = Answer(0, "timed out")

    def run(self) -> Answer:
        """A socket's time-out covers neither a name's look-up nor a reply that drips."""
        threading.Thread(target=self._attempt, name="ambient request", daemon=True).start()
        self._over.wait(self._timeout)
        answer = self._answer
        self.abort()
        return answer

    def abort(self) -> None:
        """Any thread."""
        self._over.set()
        if connected := self._socket:
            with suppress(OSError):
                connected.shutdown(socket.SHUT_RDWR)

    def _attempt(self) -> None:
        try:
            self._answer = self._ask()
        except Exception as error:
            self._answer = Answer(0, _in_words(error))
        self._over.set()

    def _ask(self) -> Answer:
        from http.client import HTTPConnection, HTTPSConnection

        parts = urlsplit(self._url)
        headers = {"User-Agent": "ambient-awareness", "Connection": "close", **self._headers}
        if key := _key_in(self._key_env):
            headers["Authorization"] = f"Bearer {key}"
        elif parts.username is not None:
            login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            headers["Authorization"] = f"Basic {b64encode(login).decode()}"
        if self._body is not None:
            headers["Content-Type"] = "application/json"
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        host, timeout = parts.hostname or "", self._timeout
        connection = (
            HTTPSConnection(host, parts.port or 443, timeout=timeout, context=self._tls)
            if parts.scheme == "https"
            else HTTPConnection(host, parts.port or 80, timeout=timeout)
        )
        try:
            connection.connect()
            self._socket = connection.sock
            if self._over.is_set():
                raise TimeoutError
            method = "GET" if self._body is None else "POST"
            connection.request(method, quote(target, "%/?&=:@+,;$!*'()[]"), self._body, headers)
            with connection.getresponse() as response:
                status = response.status
                self.reply_headers = {name.lower(): text for name, text in response.getheaders()}
                if self._keep:
                    self.reply = response.read(self._keep)
        finally:
            connection.close()
        keyless = status in (401, 403) and self._key_env and not key
        return Answer(status, f"HTTP {status}" + (", and the key is not set" if keyless else ""))


def _in_words(error: Exception) -> str:
    from http.client import HTTPException
    from ssl import SSLCertVerificationError, SSLError

    for kind, words in (
        (TimeoutError, "timed out"),
        (ConnectionRefusedError, "connection refused"),
        (ConnectionError, "connection lost"),
        (socket.gaierror, "host not found"),
        (SSLCertVerificationError, "certificate not trusted"),
        (SSLError, "TLS failed"),
        (HTTPException, "not an HTTP reply"),
        (ValueError, "unusable URL or key"),
    ):
        if isinstance(error, kind):
            return words
    return "unreachable"


def _key_in(variable: str | None) -> str:
    key = os.environ.get(variable or "", "").strip()
    if variable and not key:
        warn_once(f"the environment variable {variable} is not set, so requests lack its key")
    return key
