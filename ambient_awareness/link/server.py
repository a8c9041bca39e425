"""Asking a store's server. An HTTP library takes longer to import than a hook may run."""

from __future__ import annotations

import os

from ambient_awareness.link import light_json
from ambient_awareness.link.failures import PROBE_WAIT, Absent, Unconfirmed
from ambient_awareness.link.folders import is_url
from ambient_awareness.link.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SERVER_FILE = "server"  # Holds a running server's URL. One that was killed leaves it behind.
TOKEN_FILE = "token"


class Server:
    """The one that the environment names, else the one that has left its files in `store`."""

    def __init__(self, store: str, wait: float = 5) -> None:
        self._store, self._wait = store, wait

    @property
    def url(self) -> str | None:
        return os.environ.get("AMBIENT_URL") or read_file(self._store, SERVER_FILE)

    def ask(self, name: str, arguments: dict[str, Any], *, is_probe: bool = False) -> Any:
        if not (url := self.url):
            raise Absent
        if not (token := os.environ.get("AMBIENT_TOKEN") or read_file(self._store, TOKEN_FILE)):
            raise Absent("the server's token is unknown here (set AMBIENT_TOKEN)")
        try:
            wait = PROBE_WAIT if is_probe else self._wait
            status, answer = _post(f"{url.rstrip('/')}/operations/{name}", token, arguments, wait)
        except OSError as error:
            if is_probe or isinstance(error, ConnectionRefusedError):
                raise Absent(f"{url} does not answer") from None
            raise Unconfirmed(f"{url} did not confirm, and may have the events") from None
        if status == 200:
            return answer
        cause = answer.get("error") if isinstance(answer, dict) else None
        # A token that is held to a profile may read elsewhere, but must not write elsewhere.
        if status in (413, 422) or (status == 403 and is_probe):
            raise ValueError(cause or f"{url} answered {status}")
        if status == 503 and cause:
            raise Unconfirmed(f"{url}: {cause}")
        if status == 401:
            raise Absent(f"{url} refused the token (set AMBIENT_TOKEN)")
        if status in (404, 426):
            raise Absent(f"{url} is not a server of this version, {__version__}")
        raise Absent(f"{url} answered {status}")


def read_file(store: str, name: str) -> str | None:
    if is_url(store):
        return None
    try:
        with open(os.path.join(store, name), encoding="utf-8") as file:
            return file.read(4096).strip()
    except (OSError, UnicodeError):
        return None


def _post(url: str, token: str, body: object, timeout: float) -> tuple[int, Any]:
    """The status and the JSON of the answer. Raises `OSError` when there is no proper one."""
    import socket

    scheme, _, rest = url.partition("://")
    address, _, path = rest.partition("/")
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdigit()):
        host, port = address, "443" if scheme == "https" else "80"
    host, data = host.strip("[]"), light_json.dumps(body).encode()
    head = (
        f"POST /{path} HTTP/1.0\r\nHost: {address}\r\n"
        f"Authorization: Bearer {token}\r\nAmbient-Version: {__version__}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n"
    )
    # A host given as bytes spares the import of the IDNA codec.
    link = socket.create_connection((host.encode(), int(port)), timeout)  # type: ignore[arg-type]
    if scheme == "https":
        import ssl

        link = ssl.create_default_context().wrap_socket(link, server_hostname=host)
    with link, link.makefile("rb") as answer:
        link.sendall(head.encode() + data)
        head_back, _, content = answer.read(1 << 22).partition(b"\r\n\r\n")
    try:
        return int(head_back.split()[1]), light_json.loads(content)
    except (ValueError, IndexError):
        raise OSError(f"{url} did not answer as an ambient server") from None
