"""What every request passes first: the bearer token, what that may ask, and the body's limit."""

import hmac
import re
from collections.abc import Mapping

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ambient_awareness.service.http.live_page import sign_in
from ambient_awareness.service.http.messages import HELD_TO, Json

MAX_BODY = 1 << 20

# All that a token held to a profile may ask for, so that a new route is closed to it.
FOR_HELD_TOKENS = re.compile(
    r"/healthz|/wait|/briefing(\.txt)?|/turns(/[^/]+/(update|commit|abort))?|/operations/hook"
)


class Guard:
    def __init__(self, app: ASGIApp, tokens: Mapping[str, str | None]) -> None:
        """Each token has the profile that it is held to, or `None`."""
        self._app = app
        self._tokens = {token.encode(): profile for token, profile in tokens.items()}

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

        token = self._token_in(Headers(scope=scope))
        scope[HELD_TO] = self._tokens[token] if token else None
        if refused := _refusal(scope, is_known=token is not None):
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

    def _token_in(self, headers: Headers) -> bytes | None:
        scheme, _, rest = headers.get("authorization", "").partition(" ")
        given = rest.strip().encode("latin-1")
        known = [token for token in self._tokens if hmac.compare_digest(given, token)]
        return known[0] if known and scheme.lower() == "bearer" else None


def _refusal(scope: Scope, *, is_known: bool) -> Response | None:
    path = scope["path"].removeprefix(scope.get("root_path", ""))
    if path != "/healthz" and not is_known:
        response = sign_in() if path == "/" else Json({"error": "needs the bearer token"}, 401)
        response.headers["www-authenticate"] = "Bearer"
        return response
    if (profile := scope[HELD_TO]) and not FOR_HELD_TOKENS.fullmatch(path):
        text = f"this token is only for briefings and turns in the profile {profile!r}"
        return Json({"error": text}, 403)
    length = Headers(scope=scope).get("content-length", "")
    if length.isdecimal() and (len(length) > 20 or int(length) > MAX_BODY):
        return _too_large()
    return None


def _too_large() -> Response:
    return Json({"error": "the body is over 1 MiB"}, 413)
