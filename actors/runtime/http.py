"""HTTP requests with a total deadline. They follow no redirect, and no error or log names a URL.

urllib3 is slow to import, so import this only where the config asks for a request.
"""

import logging
import os
import re
import socket
import ssl
import threading
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from http.client import HTTPException
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from ambient_awareness.events.log import warn_once

_THREAD = "ambient request"
_ONCE_AND_RAW: dict[str, Any] = {"redirect": False, "retries": False, "preload_content": False}

# urllib3 logs each URL, and a webhook's is a secret. The host's own requests are logged as ever.
for _name in ("connection", "connectionpool", "poolmanager", "response", "util.retry"):
    logging.getLogger(f"urllib3.{_name}").addFilter(
        lambda _: threading.current_thread().name != _THREAD
    )


class Answer(NamedTuple):
    """`status` is 0 when there was none. `detail` is in our own words, never the server's."""

    status: int
    detail: str
    headers: Mapping[str, str] = {}
    body: bytes = b""


class Client:
    """One request at a time. `key_env` names the variable with a bearer token.

    Of a reply's body it reads the first `keep` bytes.
    """

    def __init__(self, key_env: str | None = None, keep: int = 0) -> None:
        self._key_env, self._keep = key_env, keep
        self._attempt = _Attempt()
        self.aborted = threading.Event()

    def request(
        self, url: str, timeout: float, body: bytes | None = None, headers: Mapping[str, str] = {}
    ) -> Answer:
        """A GET, or with `body` a POST of JSON."""
        self._attempt = attempt = _Attempt()

        def send() -> None:
            try:
                answer = self._send(attempt, urlsplit(url), timeout, body, headers)
            except Exception as error:
                answer = Answer(0, _in_words(error))
            if not attempt.over.is_set():  # A reply that `end` has cut off can pass for whole.
                attempt.answer = answer
            attempt.over.set()

        # urllib3's time-outs cover neither a name's look-up nor a reply that drips.
        if timeout > 0 and not self.aborted.is_set():
            threading.Thread(target=send, name=_THREAD, daemon=True).start()
            attempt.over.wait(timeout)
        answer = attempt.answer
        attempt.end()
        return answer._replace(detail=answer.detail + ", through the proxy" * attempt.is_proxied)

    def abort(self) -> None:
        """Any thread. Ends the request that is under way, and fails every later one."""
        self.aborted.set()
        self._attempt.end()

    def _send(
        self,
        attempt: "_Attempt",
        parts: SplitResult,
        timeout: float,
        body: bytes | None,
        extra: Mapping[str, str],
    ) -> Answer:
        key = os.environ.get(self._key_env or "", "").strip()
        if lacks_key := self._key_env and not key:
            warn_once(
                f"the environment variable {self._key_env} is not set, so requests lack its key"
            )
        headers = {"User-Agent": "ambient-awareness", "Connection": "close", **extra}
        headers |= {"Authorization": f"Bearer {key}"} if key else _login("Authorization", parts)
        if body is not None:
            headers["Content-Type"] = "application/json"
        tls = self._tls if parts.scheme == "https" else None
        if not (proxy := _proxy_for(parts)):
            manager = urllib3.PoolManager(ssl_context=tls)
        elif proxy.scheme == "http" and proxy.hostname:
            attempt.is_proxied, login = True, _login("Proxy-Authorization", proxy)
            manager = urllib3.ProxyManager(_bare(proxy), proxy_headers=login, ssl_context=tls)
        else:
            return Answer(0, "the proxy is not an http:// URL")
        method, url = "GET" if body is None else "POST", _bare(parts)
        with manager.connection_from_url(url) as pool:
            pool.ConnectionCls = attempt.watching(pool.ConnectionCls)
            with manager.request(
                method, url, body, headers=headers, timeout=timeout, **_ONCE_AND_RAW
            ) as reply:
                content = reply.read(self._keep, decode_content=False)
        hint = ", and the key is not set" if lacks_key and reply.status in (401, 403) else ""
        return Answer(reply.status, f"HTTP {reply.status}{hint}", reply.headers, content)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """Kept, as loading the trusted certificates takes longer than a request."""
        return ssl.create_default_context()


class _Attempt:
    """What a request's thread shares with those who wait for it or end it."""

    def __init__(self) -> None:
        self.over = threading.Event()
        self.answer = Answer(0, "timed out")
        self.is_proxied = False
        self.socket: socket.socket | None = None

    def end(self) -> None:
        self.over.set()
        if self.socket:
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_RDWR)

    def watching(self, kind: Any) -> Any:
        """A kind of connection that `end` can cut, and that sends nothing once it is too late."""
        attempt = self

        class Connection(kind):  # type: ignore[misc]
            def connect(self) -> None:
                super().connect()
                attempt.socket = self.sock
                if attempt.over.is_set():
                    raise TimeoutError

        return Connection


def _proxy_for(url: SplitResult) -> SplitResult | None:
    """As `urllib` chooses, but never for this machine, and `NO_PROXY` may hold networks."""
    host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    if f".{host}".rstrip(".").endswith(".localhost"):
        return None
    try:
        address = ip_address(host)
    except ValueError:
        address = None
    address = getattr(address, "ipv4_mapped", None) or address
    if address and (address.is_loopback or address.is_unspecified):
        return None
    proxies = getproxies()
    if not (proxy := proxies.get(url.scheme, "").strip()) or proxy_bypass(f"{host}:{port}"):
        return None
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):
            if address and address in ip_network(entry.strip(), strict=False):
                return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


def _bare(url: SplitResult) -> str:
    """Without its login, and with its host in ASCII, for which urllib3 needs another package."""
    return url._replace(netloc=url.netloc.rpartition("@")[2].encode("idna").decode()).geturl()


def _login(header: str, url: SplitResult) -> dict[str, str]:
    if url.username is None:
        return {}
    login = unquote_to_bytes(f"{url.username}:{url.password or ''}")
    return {header: f"Basic {b64encode(login).decode()}"}


def _in_words(error: BaseException) -> str:
    while isinstance(error, urllib3.exceptions.HTTPError) and error.__context__:
        error = error.__context__
    for kind, words in (
        (TimeoutError, "timed out"),
        (ConnectionRefusedError, "connection refused"),
        (ConnectionError, "connection lost"),
        (socket.gaierror, "host not found"),
        (ssl.SSLCertVerificationError, "certificate not trusted"),
        (ssl.SSLError, "TLS failed"),
        (HTTPException, "not an HTTP reply"),
        (ValueError, "unusable URL or key"),
    ):
        if isinstance(error, kind):
            return words
    refusal = re.match(r"Tunnel connection failed: (\d{3})", str(error))
    return f"HTTP {refusal[1]}" if refusal else "unreachable"
