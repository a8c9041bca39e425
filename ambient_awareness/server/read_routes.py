"""The routes that only look."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from ambient_awareness.awareness import Awareness, backstage
from ambient_awareness.server.messages import Json, profile_of, user_of


def read_routes(aware: Awareness) -> list[Route]:
    inside = backstage(aware)

    def briefing(request: Request) -> Response:
        return Json(aware.briefing(user_of(request), profile_of(request)).data)

    def text(request: Request) -> Response:
        return PlainTextResponse(aware.briefing(user_of(request), profile_of(request)).text)

    def status(request: Request) -> Response:
        return Json(aware.status())

    async def health(request: Request) -> Response:
        running = inside.is_running()
        return Json({"ok": running}, 200 if running else 503)

    return [
        Route("/briefing", briefing),
        Route("/briefing.txt", text),
        Route("/status", status),
        Route("/healthz", health),
    ]
