"""What every request passes first: the bearer token and the limit on its body."""

import hmac

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ambient_awareness.server.live_page import sign_in
from ambient_awareness.server.messages import Json

MAX_BODY = 1 << 20


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})

        async def send_private(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["cache-control"] = "no-store"
                headers["x-content-type-options"] = "nosniff"
            await send(message)

        if refused := self._refusal(scope):
            return await refused(scope, receive, send_private)
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] != "http.request":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > MAX_BODY:
                return await _too_large()(scope, receive, send_private)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, receive_again, send_private)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        scheme, _, given = headers.get("authorization", "").partition(" ")
        known = hmac.compare_digest(given.strip().encode("latin-1"), self._token)
        if path != "/healthz" and not (known and scheme.lower() == "bearer"):
            response = sign_in() if path == "/" else Json({"error": "needs the bearer token"}, 401)
            response.headers["www-authenticate"] = "Bearer"
            return response
        length = headers.get("content-length", "")
        if length.isdecimal() and (len(length) > 20 or int(length) > MAX_BODY):
            return _too_large()
        return None


def _too_large() -> Response:
    return Json({"error": "the body is over 1 MiB"}, 413)
