"""Endless responses: how many, and their end when a client stops reading or the server stops."""

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ambient_awareness.service.http.messages import Json


class Streams:
    """The responses that are still being written. Use it on the server's event loop."""

    def __init__(self) -> None:
        self.open: set[anyio.CancelScope] = set()
        self.closed = False
        self.most: int | None = None
        self.patience = 15.0  # Seconds that a client may leave a write waiting.

    @property
    def is_full(self) -> bool:
        return self.most is not None and len(self.open) >= self.most

    def close(self) -> None:
        self.closed = True
        for each in list(self.open):
            each.cancel()


class Streaming:
    def __init__(self, app: ASGIApp, streams: Streams) -> None:
        self._app, self._streams = app, streams

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET":  # No other has an endless response.
            return await self._app(scope, receive, send)
        streams, response, ended = self._streams, anyio.CancelScope(), False
        is_refused = False

        async def send_or_drop(message: Message) -> None:
            nonlocal ended, is_refused
            if message["type"] == "http.response.body":
                ended = not message.get("more_body")
            elif message["type"] == "http.response.start" and _has_no_length(message):
                if streams.is_full:
                    is_refused = True
                    response.cancel()
                else:
                    streams.open.add(response)
            if is_refused:
                return
            with anyio.move_on_after(streams.patience) as waiting:
                await send(message)
            if waiting.cancelled_caught or (streams.closed and response in streams.open):
                response.cancel()

        try:
            with response:
                await self._app(scope, receive, send_or_drop)
            if is_refused:
                text = f"the server has its limit of {streams.most:,} open streams"
                await Json({"error": text}, 503, {"retry-after": "5"})(scope, receive, send)
            elif response.cancel_called and response in streams.open and not ended:
                with anyio.move_on_after(0.2):
                    await send({"type": "http.response.body"})
        finally:
            streams.open.discard(response)


def _has_no_length(start: Message) -> bool:
    names = (name for name, _ in start.get("headers", ()))
    return start["status"] == 200 and b"content-length" not in names
