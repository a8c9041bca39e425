"""The ASGI app: every module's routes, behind one guard."""

from collections.abc import Callable, Mapping, Sequence

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import BaseRoute

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.renderers.profiles import profile_named
from ambient_awareness.service.arguments import Unavailable
from ambient_awareness.service.http.alertmanager import alertmanager_routes
from ambient_awareness.service.http.feed import feed_routes
from ambient_awareness.service.http.following import follow_routes
from ambient_awareness.service.http.guard import Guard
from ambient_awareness.service.http.live_page import page_routes
from ambient_awareness.service.http.messages import refusal
from ambient_awareness.service.http.metrics import metrics_routes
from ambient_awareness.service.http.openapi import openapi_routes
from ambient_awareness.service.http.routes import table_routes
from ambient_awareness.service.http.streams import Streaming, Streams
from ambient_awareness.service.http.turns import turn_routes
from ambient_awareness.service.http.waiting import waiting_routes

ROUTES: tuple[Callable[[Awareness], Sequence[BaseRoute]], ...] = (
    table_routes,
    turn_routes,
    alertmanager_routes,
    feed_routes,
    follow_routes,
    metrics_routes,
    openapi_routes,
    page_routes,
    waiting_routes,
)


def create_app(
    aware: Awareness, token: str, *, profile_tokens: Mapping[str, str] | None = None
) -> Starlette:
    """An app to serve or mount. Starting and stopping `aware` is left to the caller.

    `profile_tokens` gives a profile a token that gets only its briefings and turns.
    `app.state.streams.close()` ends the endless responses, so that a server can shut down.
    """
    tokens: dict[str, str | None] = {_checked(token, "the token"): None}
    for profile, held in (profile_tokens or {}).items():
        name = f"the token of the profile {profile_named(profile).name!r}"
        if _checked(held, name) in tokens:
            raise ValueError(f"{name} must differ from every other token")
        tokens[held] = profile
    streams = Streams()
    app = Starlette(
        routes=[route for routes in ROUTES for route in routes(aware)],
        middleware=[Middleware(Guard, tokens=tokens), Middleware(Streaming, streams=streams)],
        exception_handlers=dict.fromkeys((HTTPException, ValueError, Unavailable), refusal),
    )
    app.state.streams = streams
    return app


def _checked(token: str, name: str) -> str:
    if not (isinstance(token, str) and token and all("!" <= char <= "~" for char in token)):
        raise ValueError(f"{name} must be printable ASCII without spaces, and not empty")
    return token
