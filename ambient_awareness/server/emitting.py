"""`POST /events`: one event or a list, all or none."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ambient_awareness.awareness import Awareness, backstage
from ambient_awareness.events.base import InvalidEvent
from ambient_awareness.events.codec import UnknownKind
from ambient_awareness.events.entry import Entry
from ambient_awareness.server.messages import Json, parse_json, with_body


def emit_routes(aware: Awareness) -> list[Route]:
    inside = backstage(aware)
    # The loop's own entry notes where a heartbeat came from. This one has no side effects.
    trial = Entry(inside.kinds.values())

    def emit(request: Request, body: bytes) -> Response:
        given = parse_json(body)
        events, ignored = given if isinstance(given, list) else [given], 0
        for index, event in enumerate(events):
            try:
                trial.admit(event, inside.now())
            except UnknownKind:
                ignored += 1
            except InvalidEvent as error:
                where = f"event {index}: " if events is given else ""
                raise HTTPException(422, f"{where}{error}") from None
        inside.take_spool()
        for event in events:
            aware.emit(event)
        return Json({"accepted": len(events) - ignored, "ignored": ignored}, 202)

    return [Route("/events", with_body(emit), methods=["POST"])]
