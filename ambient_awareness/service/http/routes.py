"""The table over HTTP, and the documented routes that are each one operation of it."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.link.version import __version__
from ambient_awareness.service.arguments import checked
from ambient_awareness.service.hooks import Hook, prompt_only
from ambient_awareness.service.http.messages import (
    HookJson,
    Json,
    fields_of,
    held_to,
    parse_json,
    parse_own,
    post,
    profile_of,
    query_of,
    user_in,
    user_of,
)
from ambient_awareness.service.operations import Operations


def _check_version(request: Request) -> None:
    if request.headers.get("ambient-version") != __version__:
        text = f"this server is ambient-awareness {__version__}: install that version on both sides"
        raise HTTPException(426, text, {"ambient-version": __version__})


def table_routes(aware: Awareness) -> list[Route]:
    call = Operations(aware).call

    def operation(request: Request, body: bytes) -> Response:
        _check_version(request)
        name, arguments = request.path_params["name"], parse_own(body)
        if held_to(request):  # The guard has let it ask for nothing but a hook.
            given = checked(Hook, arguments)
            profile_of(request, given.profile)
            return HookJson(prompt_only(aware, given))
        return (HookJson if name == "hook" else Json)(call(name, arguments))

    def replica(request: Request) -> Response:
        """What the client of an older release asks for. It names no version."""
        _check_version(request)
        raise HTTPException(404)

    def briefing(request: Request) -> Response:
        return Json(aware.briefing(user_of(request), profile_of(request)).data)

    def text(request: Request) -> Response:
        return PlainTextResponse(aware.briefing(user_of(request), profile_of(request)).text)

    def status(request: Request) -> Response:
        return Json(call("status", {}))

    async def health(request: Request) -> Response:
        running = aware.engine.is_running
        return Json({"ok": running}, 200 if running else 503)

    def emit(request: Request, body: bytes) -> Response:
        given = {"events": parse_json(body), "user": user_in(query_of(request))}
        return Json(call("emit", given), 202)

    def hook(request: Request, body: bytes) -> Response:
        return HookJson(call("hook", parse_own(body)))

    def explain(request: Request, body: bytes) -> Response:
        return Json(call("explain", fields_of(request, body)))

    def recall(request: Request, body: bytes) -> Response:
        return Json(call("recall", fields_of(request, body)))

    def erase(request: Request, body: bytes) -> Response:
        return Json(call("erase", fields_of(request, body)))

    return [
        post("/operations/{name}", operation),
        Route("/replica", replica, methods=["GET", "POST"]),
        Route("/briefing", briefing),
        Route("/briefing.txt", text),
        Route("/status", status),
        Route("/healthz", health),
        post("/events", emit),
        post("/hook", hook),
        post("/explain", explain),
        post("/recall", recall),
        post("/erase", erase),
    ]
