"""Reading requests and writing JSON. A refusal names the field and never repeats its value."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ambient_awareness.events.base import describe, did_you_mean
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.masking import safe_text
from ambient_awareness.reading import user_name
from ambient_awareness.renderers.profiles import PROFILES

HELD_TO = "ambient.profile"  # The key in a request's scope for the profile of its token.
_PARAMETERS = ("user", "profile", "after", "everyone", "samples", "find")


class Body(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


B = TypeVar("B", bound=Body)


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return orjson.dumps(content)


async def refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return Json({"error": error.detail}, error.status_code, error.headers)


def with_body(
    handle: Callable[[Request, bytes], Response],
) -> Callable[[Request], Awaitable[Response]]:
    """An endpoint that reads the body, then handles it off the event loop."""

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(handle, request, await request.body())

    return endpoint


def parse_json(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise HTTPException(400, f"the body is not JSON, at character {error.pos}") from None


def parse(model: type[B], request: Request, body: bytes) -> B:
    """`?user=` stands in for a `user` that the body leaves out. Any other null is left out."""
    given = parse_json(body or b"{}")
    if not isinstance(given, dict):
        raise HTTPException(422, "the body must be a JSON object")
    fields = {name: value for name, value in given.items() if value is not None}
    if "user" in model.model_fields:
        _refuse_unknown(given, model.model_fields, "field")
        if not given.keys().isdisjoint(("user", "user_id")):
            fields["user"] = user_in(given)
        elif (user := user_in(query_of(request))) is not None:
            fields["user"] = user
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise HTTPException(422, describe(error.errors()[0])) from None


def query_of(request: Request) -> Mapping[str, str]:
    _refuse_unknown(request.query_params, _PARAMETERS, "parameter")
    return request.query_params


def _refuse_unknown(given: Iterable[str], known: Collection[str], what: str) -> None:
    """It may have been meant to name the user."""
    for name in given:
        if name not in known and name != "user_id":
            hint = did_you_mean(name[:60], known)
            raise HTTPException(422, f"there is no {what} {safe_text(name, 60)!r}{hint}")


def user_in(fields: Mapping[str, Any], default: str | None = None) -> Any:
    """As in an event, it may be spelt `user_id`, and be a whole number."""
    given = (fields[name] for name in ("user", "user_id") if name in fields)
    users = [str(each) if type(each) is int else each for each in given] or [default]
    if users[0] != users[-1]:
        raise HTTPException(422, "fields 'user' and 'user_id' name different users")
    return users[0]


def named(user: str) -> str:
    try:
        return user_name(user)
    except ValueError:
        raise HTTPException(422, "field 'user' must not be empty") from None


def user_of(request: Request) -> str:
    return named(user_in(query_of(request), UNNAMED))


def held_to(request: Request) -> str | None:
    """The one profile that the request's token may have, if it is held to one."""
    profile: str | None = request.scope[HELD_TO]
    return profile


def profile_of(request: Request, given: str | None = None) -> str | None:
    """That `given` in the body, else by `?profile=`, else the token's. `None` is the config's."""
    held = held_to(request)
    profile = request.query_params.get("profile", held) if given is None else given
    if profile is not None and profile not in PROFILES:
        raise HTTPException(422, f"field 'profile' must be one of: {', '.join(PROFILES)}")
    if held and profile != held:
        raise HTTPException(403, f"this token is held to the profile {held!r}")
    return profile
