"""Recalling and erasing what is kept about a user."""

from pydantic import NonNegativeInt
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ambient_awareness.awareness import Awareness
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.server.messages import Body, Json, named, parse, with_body


class Recall(Body):
    query: str
    user: str = UNNAMED
    limit: NonNegativeInt = 5


class Erase(Body):
    user: str


def memory_routes(aware: Awareness) -> list[Route]:
    def recall(request: Request, body: bytes) -> Response:
        given = parse(Recall, request, body)
        aware.flush(1)  # A client has no other way to see what it has just said.
        return Json(aware.recall(given.query, user=named(given.user), limit=given.limit))

    def erase(request: Request, body: bytes) -> Response:
        user = named(parse(Erase, request, body).user)
        try:
            return Json({"erased": aware.erase(user)})
        except RuntimeError:
            raise HTTPException(503, "the loop is not running") from None

    return [
        Route("/recall", with_body(recall), methods=["POST"]),
        Route("/erase", with_body(erase), methods=["POST"]),
    ]
