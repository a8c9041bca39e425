"""The live page. The document holds no data, so it is also what asks for the token."""

import orjson
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from ambient_awareness.awareness import Awareness, backstage
from ambient_awareness.pages.document import document
from ambient_awareness.server.history import History
from ambient_awareness.server.messages import Json, profile_of, user_of
from ambient_awareness.server.page_view import Choice, view


def _page(status: int) -> Response:
    page = document("live")
    policy = f"{page.policy}; connect-src 'self'; frame-ancestors 'none'"
    headers = {"content-security-policy": policy, "referrer-policy": "no-referrer"}
    return HTMLResponse(page.html(), status, headers)


def sign_in() -> Response:
    return _page(401)


def page_routes(aware: Awareness) -> list[Route]:
    inside = backstage(aware)
    history = History(inside.now)
    inside.folded.connect(history.hear)
    inside.told.connect(history.hear_told)

    async def page(request: Request) -> Response:
        user_of(request)
        profile_of(request)
        return _page(200)

    def page_view(request: Request) -> Response:
        query = request.query_params
        choice = Choice(
            aware.state.settings.user_for(user_of(request)),
            profile_of(request),
            everyone="everyone" in query,
            samples="samples" in query,
            find=query.get("find", ""),
        )
        # The time of an event that its sender dated is a subclass of float.
        shown = orjson.dumps(view(aware, history, choice), default=float)
        return Response(shown, media_type=Json.media_type)

    return [Route("/", page), Route("/view", page_view)]
