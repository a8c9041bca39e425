"""One POST to a running server. `http.client` takes longer to import than the hook may run."""

from __future__ import annotations

import json
import socket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def post(server: tuple[str, str], path: str, body: object, timeout: float = 2) -> tuple[int, Any]:
    """The status and the JSON of the answer. Raises `OSError` when there is no proper one."""
    url, token = server
    scheme, _, rest = url.partition("://")
    address, slash, prefix = rest.rstrip("/").partition("/")
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdigit()):
        host, port = address, "443" if scheme == "https" else "80"
    host, data = host.strip("[]"), json.dumps(body).encode()
    head = (
        f"POST {slash}{prefix}{path} HTTP/1.0\r\nHost: {address}\r\n"
        f"Authorization: Bearer {token}\r\n"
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
        return int(head_back.split()[1]), json.loads(content) if content else None
    except (ValueError, IndexError):
        raise OSError(f"{url} did not answer as an ambient server") from None
