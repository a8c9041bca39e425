"""One HTTP request with a total deadline. It follows no redirect, and no error names its URL."""

import os
import re
import socket
import threading
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import SplitResult, quote, unquote_to_bytes, urlsplit

from ambient_awareness.events.log import warn_once

if TYPE_CHECKING:
    from http.client import HTTPConnection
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
        self._connection: HTTPConnection | None = None
        self._socket: socket.socket | None = None  # The connection lets go of it before the body.
        self._is_proxied = False
        self._over = threading.Event()
        self._answer = Answer(0, "timed out")

    def run(self) -> Answer:
        """A socket's time-out covers neither a name's look-up nor a reply that drips."""
        threading.Thread(target=self._attempt, name="ambient request", daemon=True).start()
        self._over.wait(self._timeout)
        status, detail = self._answer
        self.abort()
        return Answer(status, detail + ", through the proxy" * self._is_proxied)

    def abort(self) -> None:
        """Any thread."""
        self._over.set()
        if connected := self._socket or (self._connection and self._connection.sock):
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
        else:
            headers |= _login("Authorization", parts)
        if self._body is not None:
            headers["Content-Type"] = "application/json"
        path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        target, is_tls = quote(path, "%/?&=:@+,;$!*'()[]"), parts.scheme == "https"
        address = host, port = parts.hostname or "", parts.port or (443 if is_tls else 80)
        if proxy := _proxy_for(parts.scheme, host, port):
            if proxy.scheme != "http" or not proxy.hostname:
                return Answer(0, "the proxy is not an http:// URL")
            self._is_proxied = True
            address = proxy.hostname, proxy.port or 80
        self._connection = connection = (
            HTTPSConnection(*address, timeout=self._timeout, context=self._tls)
            if is_tls
            else HTTPConnection(*address, timeout=self._timeout)
        )
        if proxy and is_tls:
            login = _login("Proxy-Authorization", proxy)
            connection.set_tunnel(host.encode("idna").decode(), port, login)
        elif proxy:
            headers |= _login("Proxy-Authorization", proxy)
            target = f"http://{parts.netloc.rpartition('@')[2].encode('idna').decode()}{target}"
        try:
            connection.connect()
            self._socket = connection.sock
            if self._over.is_set():
                raise TimeoutError
            method = "GET" if self._body is None else "POST"
            connection.request(method, target, self._body, headers)
            with connection.getresponse() as response:
                status = response.status
                self.reply_headers = {name.lower(): text for name, text in response.getheaders()}
                if self._keep:
                    self.reply = response.read(self._keep)
        finally:
            connection.close()
        keyless = status in (401, 403) and self._key_env and not key
        return Answer(status, f"HTTP {status}" + (", and the key is not set" if keyless else ""))


def _proxy_for(scheme: str, host: str, port: int) -> SplitResult | None:
    """As `urllib` chooses, but never for this machine, and `NO_PROXY` may hold networks."""
    if f".{host}".rstrip(".").endswith(".localhost"):
        return None
    try:
        address = ip_address(host)
    except ValueError:
        address = None
    address = getattr(address, "ipv4_mapped", None) or address
    if address and (address.is_loopback or address.is_unspecified):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    if not (proxy := proxies.get(scheme, "").strip()) or proxy_bypass(f"{host}:{port}"):
        return None
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):
            if address and address in ip_network(entry.strip(), strict=False):
                return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


def _login(header: str, url: SplitResult) -> dict[str, str]:
    if url.username is None:
        return {}
    login = unquote_to_bytes(f"{url.username}:{url.password or ''}")
    return {header: f"Basic {b64encode(login).decode()}"}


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
    refusal = re.match(r"Tunnel connection failed: (\d{3})", str(error))
    return f"HTTP {refusal[1]}" if refusal else "unreachable"


def _key_in(variable: str | None) -> str:
    key = os.environ.get(variable or "", "").strip()
    if variable and not key:
        warn_once(f"the environment variable {variable} is not set, so requests lack its key")
    return key
