"""Ending endless responses: when the client stops reading, and when the server shuts down."""

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Streams:
    """The responses that are still being written. Use it on the server's event loop."""

    def __init__(self) -> None:
        self.open: set[anyio.CancelScope] = set()
        self.closed = False
        self.patience = 15.0  # Seconds that a client may leave a write waiting.

    def close(self) -> None:
        self.closed = True
        for each in list(self.open):
            each.cancel()


class Streaming:
    def __init__(self, app: ASGIApp, streams: Streams) -> None:
        self._app, self._streams = app, streams

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        streams, response, ended = self._streams, anyio.CancelScope(), False

        async def send_or_drop(message: Message) -> None:
            nonlocal ended
            if message["type"] == "http.response.body":
                ended = not message.get("more_body")
            with anyio.move_on_after(streams.patience) as waiting:
                await send(message)
            if message["type"] == "http.response.start" and _has_no_length(message):
                streams.open.add(response)
            if waiting.cancelled_caught or (streams.closed and response in streams.open):
                response.cancel()

        try:
            with response:
                await self._app(scope, receive, send_or_drop)
            if response.cancel_called and response in streams.open and not ended:
                with anyio.move_on_after(0.2):
                    await send({"type": "http.response.body"})
        finally:
            streams.open.discard(response)


def _has_no_length(start: Message) -> bool:
    names = (name for name, _ in start.get("headers", ()))
    return start["status"] == 200 and b"content-length" not in names
