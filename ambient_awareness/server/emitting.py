"""`POST /events`: one event or a list, all or none."""

from collections.abc import Mapping, Sequence
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ambient_awareness.awareness import Awareness, backstage
from ambient_awareness.backstage import Backstage
from ambient_awareness.events.base import Event, InvalidEvent
from ambient_awareness.events.codec import UnknownKind, class_of
from ambient_awareness.events.entry import Entry
from ambient_awareness.server.messages import Json, named, parse_json, query_of, user_in, with_body


def _owned_by(
    user: str, fields: Mapping[str, Any], kinds: Mapping[str, type[Event]]
) -> Mapping[str, Any]:
    """`?user=` stands in for a user that an event leaves out."""
    is_named = "user_id" in fields and class_of(fields, kinds)._takes_user_id
    return fields if is_named else {"user": user, **fields}


def store_or_refuse(inside: Backstage, events: Sequence[Event | Mapping[str, Any]]) -> None:
    if cause := inside.store(events):
        raise HTTPException(503, f"the events may be taken in, but are not stored: {cause}")


def emit_routes(aware: Awareness) -> list[Route]:
    inside = backstage(aware)
    # The loop's own entry notes where a heartbeat came from. This one has no side effects.
    trial = Entry(inside.kinds.values(), aware.state.settings)

    def emit(request: Request, body: bytes) -> Response:
        given = parse_json(body)
        events, ignored = given if isinstance(given, list) else [given], 0
        user = user_in(query_of(request))
        for index, event in enumerate(events):
            try:
                if user is not None and isinstance(event, dict):
                    event = events[index] = _owned_by(named(user), event, inside.kinds)
                trial.admit(event, inside.now())
            except UnknownKind:
                ignored += 1
            except InvalidEvent as error:
                where = f"event {index}: " if events is given else ""
                raise HTTPException(422, f"{where}{error}") from None
        if events:
            store_or_refuse(inside, events)
        return Json({"accepted": len(events) - ignored, "ignored": ignored}, 202)

    return [Route("/events", with_body(emit), methods=["POST"])]
