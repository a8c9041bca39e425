"""Connecting to NATS, and the one stream that carries a fleet."""

import os
import re
import ssl
from contextlib import suppress
from typing import Any

from ambient_awareness.config.extras import needs_extra
from ambient_awareness.config.tables import Nats

with needs_extra("nats"):
    import nats
    from nats.aio.client import Client
    from nats.js.api import RawStreamMsg, StreamConfig, StreamInfo
    from nats.js.errors import APIError, NoStreamResponseError, NotFoundError

__all__ = ["Client"]  # So that its users need not import the extra themselves.

TIMEOUT = 3.0
FIRST_RETRY = 0.25
MAX_AGE = 86_400
MAX_BYTES = 256 << 20
DUPLICATE_WINDOW = 3600
_TOO_LARGE = 10054  # JetStream's code for a message over the stream's `max_msg_size`.


class LinkError(ConnectionError):
    """NATS cannot be used. The message has no URL or credential in it."""


def token(name: str) -> str:
    """A name as one part of a subject."""
    return re.sub(r"[^\w-]", "_", name, flags=re.ASCII)


async def connect(settings: Nats) -> tuple[Client, StreamInfo]:
    """One attempt. It never reconnects by itself, as only the caller knows where to resume."""
    errors: list[Exception] = []

    async def note(error: Exception) -> None:
        errors.append(error)

    client = Client()
    try:
        await client.connect(
            settings.url,
            allow_reconnect=False,
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
            connect_timeout=int(TIMEOUT),
            error_cb=note,
            **_credentials(settings),
        )
        return client, await _stream(client, settings)
    except (OSError, nats.errors.Error) as error:
        await close(client)
        cause = errors[-1] if errors else error
        reason = (
            os.strerror(cause.errno)
            if isinstance(cause, ConnectionError) and cause.errno
            else cause
        )
        if isinstance(cause, BrokenPipeError | ConnectionResetError):
            # It hangs up on a wrong login, at times before the client has read why.
            reason = f"{reason}, perhaps for an Authorization Violation"
        raise LinkError(f"cannot use NATS: {str(reason) or type(cause).__name__}") from None


def explained(error: Exception, client: Client | None) -> LinkError:
    """The server refuses a subject by a message of its own, while the request only times out."""
    if client and "permissions violation" in (said := str(client.last_error).lower()):
        return LinkError(said.removeprefix("nats: "))
    if isinstance(error, APIError) and error.description:
        return LinkError(f"NATS refuses: {error.description}")
    if isinstance(error, NoStreamResponseError):
        return LinkError("no stream takes these messages; check the stream's subjects")
    if isinstance(error, LinkError):
        return error
    return LinkError(f"the link to NATS broke ({type(error).__name__})")


def is_too_large(error: Exception) -> bool:
    is_over_streams = isinstance(error, APIError) and error.err_code == _TOO_LARGE
    return is_over_streams or isinstance(error, nats.errors.MaxPayloadError)


async def last_message(client: Client, stream: str, subject: str) -> RawStreamMsg:
    """An empty one, numbered 0, if there is none."""
    with suppress(NotFoundError):
        return await client.jetstream(timeout=TIMEOUT).get_last_msg(stream, subject)
    return RawStreamMsg(seq=0)


async def close(client: Client) -> None:
    with suppress(Exception):
        await client.close()


def _credentials(settings: Nats) -> dict[str, Any]:
    options: dict[str, Any] = {"user": settings.user, "user_credentials": settings.credentials}
    for option, variable in (("password", settings.password_env), ("token", settings.token_env)):
        if variable and variable not in os.environ:
            raise LinkError(f"the environment variable {variable} is not set")
        options[option] = variable and os.environ[variable]
    if settings.ca or settings.cert or settings.url.startswith("tls:"):
        options["tls"] = ssl.create_default_context(cafile=settings.ca)
        if settings.cert:
            options["tls"].load_cert_chain(settings.cert, settings.key)
    return options


async def _stream(client: Client, settings: Nats) -> StreamInfo:
    """A stream that an operator has made, with limits of their own, is left as it is."""
    jetstream, name = client.jetstream(timeout=TIMEOUT), settings.fleet.upper()
    with suppress(NotFoundError):
        return await jetstream.stream_info(name)
    limits = StreamConfig(
        name=name,
        subjects=[f"{settings.fleet}.>"],
        max_age=MAX_AGE,
        max_bytes=MAX_BYTES,
        max_msg_size=1 << 20,
        duplicate_window=DUPLICATE_WINDOW,
    )
    return await jetstream.add_stream(limits)
