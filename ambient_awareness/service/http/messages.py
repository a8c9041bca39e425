"""Reading requests and writing JSON. A refusal names the field and never repeats its value."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import orjson
from anyio import CapacityLimiter, to_thread
from anyio.lowlevel import RunVar
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ambient_awareness.conversation import look
from ambient_awareness.conversation.engine import Engine, MissingUser
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.service.arguments import Unavailable, checked, refuse_unknown
from ambient_awareness.service.briefings import Reader

HELD_TO = "ambient.profile"  # The key in a request's scope for the profile of its token.
_PARAMETERS = ("user", "user_id", "profile", "after", "everyone", "samples", "find")
# These routes and operations wait seconds for a store that is away. They have threads of their
# own, so that they cannot take those of the turns.
_WAITING = {
    *("/events", "/alertmanager", "/recall", "/erase"),
    *("emit", "take", "settle", "flush", "recall", "erase"),
}
MOST_WAITING = 40
_MOST_COMMANDS = 256  # Those that wait for news, each on a thread.
_FOR_THE_STORE = RunVar[CapacityLimiter]("ambient_store")
_FOR_NEWS = RunVar[CapacityLimiter]("ambient_news")


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        # The time of an event that its sender dated is a subclass of float.
        return orjson.dumps(content, default=float)


class HookJson(Json):
    """A hook gets its conversation's data back, with any lone surrogate that it sent."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


async def refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return Json({"error": error.detail}, error.status_code, error.headers)
    return Json({"error": str(error)}, 503 if isinstance(error, Unavailable) else 422)


def post(path: str, handle: Callable[[Request, bytes], Response]) -> Route:
    """A route that reads the body, then handles it off the event loop."""

    async def endpoint(request: Request) -> Response:
        body, limiter = await request.body(), _limiter(request.path_params.get("name", path))
        return await to_thread.run_sync(handle, request, body, limiter=limiter)

    return Route(path, endpoint, methods=["POST"])


def _limiter(name: str) -> CapacityLimiter | None:
    if name != "wait" and name not in _WAITING:
        return None
    kept, most = (_FOR_NEWS, _MOST_COMMANDS) if name == "wait" else (_FOR_THE_STORE, MOST_WAITING)
    if (limiter := kept.get(None)) is None:
        kept.set(limiter := CapacityLimiter(most))
    return limiter


def parse_json(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise HTTPException(400, f"the body is not JSON, at character {error.pos}") from None


def parse_own(body: bytes) -> Any:
    """A command or a hook may send a lone surrogate, as in a file's name. orjson refuses those."""
    try:
        return json.loads(body or b"{}")
    except (ValueError, RecursionError):
        raise HTTPException(400, "the body is not JSON") from None


def fields_of(request: Request, body: bytes) -> dict[str, Any]:
    """`?user=` stands in for a `user` that the body leaves out."""
    fields = object_in(body)
    source = fields if fields.keys() & {"user", "user_id"} else query_of(request)
    if source.keys() & {"user", "user_id"}:
        fields["user"] = user_in(source)
    fields.pop("user_id", None)
    return fields


def object_in(body: bytes) -> dict[str, Any]:
    """A null counts as left out, unless it stands where a user should."""
    given = parse_json(body or b"{}")
    if not isinstance(given, dict):
        raise ValueError("the body must be a JSON object")
    return {name: each for name, each in given.items() if each is not None or "user" in name}


def query_of(request: Request, *more: str) -> Mapping[str, str]:
    refuse_unknown(request.query_params, (*_PARAMETERS, *more), "parameter")
    return request.query_params


def user_in(fields: Mapping[str, Any], default: str | None = None) -> Any:
    """As in an event, it may be spelt `user_id`, and be a whole number."""
    given = (fields[name] for name in ("user", "user_id") if name in fields)
    users = [str(each) if type(each) is int else each for each in given] or [default]
    if users[0] != users[-1]:
        raise ValueError("fields 'user' and 'user_id' name different users")
    return users[0]


def user_of(request: Request, query: Mapping[str, str] | None = None) -> str:
    return checked(Reader, {"user": user_in(query or query_of(request), UNNAMED)}).user


def request_of(engine: Engine, request: Request, *asked: Any) -> look.Request:
    """`Engine.request`, whose refusal names no section to a token that is held to a profile."""
    try:
        return engine.request(*asked)
    except MissingUser:
        raise
    except ValueError:
        known = "the server's sections" if held_to(request) else ", ".join(engine.sections)
        raise ValueError(f"field 'sections' must be among: {known}") from None


def held_to(request: Request) -> str | None:
    """The one profile that the request's token may have, if it is held to one."""
    profile: str | None = request.scope[HELD_TO]
    return profile


def profile_of(request: Request, given: str | None = None) -> str | None:
    """That `given` in the body, else by `?profile=`, else the token's. `None` is the config's."""
    held = held_to(request)
    asked = request.query_params.get("profile", held) if given is None else given
    profile = checked(Reader, {"profile": asked}).profile
    if held and profile != held:
        raise HTTPException(403, f"this token is held to the profile {held!r}")
    return profile
