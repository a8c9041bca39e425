"""The live page. The document holds no data, so it is also what asks for the token."""

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.scenarios.pages.document import document
from ambient_awareness.service.http.history import History
from ambient_awareness.service.http.messages import Json, profile_of, query_of, user_of
from ambient_awareness.service.http.page_view import Choice, view

_ON = ("", "1", "true", "yes", "on")


def _page(status: int) -> Response:
    page = document("live")
    policy = f"{page.policy}; connect-src 'self'; frame-ancestors 'none'"
    headers = {"content-security-policy": policy, "referrer-policy": "no-referrer"}
    return HTMLResponse(page.html(), status, headers)


def sign_in() -> Response:
    return _page(401)


def page_routes(aware: Awareness) -> list[Route]:
    engine = aware.engine
    history = History(engine.now)
    engine.folded.connect(history.hear)
    engine.told.connect(history.hear_told)
    engine.wiring.name_lists.append(history.names)

    async def page(request: Request) -> Response:
        user_of(request)
        profile_of(request)
        return _page(200)

    def page_view(request: Request) -> Response:
        query = query_of(request, "open")
        choice = Choice(
            aware.state.settings.user_for(user_of(request, query)),
            profile_of(request),
            everyone=query.get("everyone") in _ON,
            samples=query.get("samples") in _ON,
            find=query.get("find", ""),
            opened=frozenset(request.query_params.getlist("open")),
        )
        return Json(view(aware, history, choice))

    return [Route("/", page), Route("/view", page_view)]
