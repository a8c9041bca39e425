"""`POST /hook`: the answer to a coding agent's hook, while this server holds the store."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ambient_awareness.awareness import Awareness
from ambient_awareness.server.messages import Json, parse_json, with_body


def hook_routes(aware: Awareness) -> list[Route]:
    def hook(request: Request, body: bytes) -> Response:
        from ambient_awareness.coding.answer import answer

        try:
            return Json(answer(aware, parse_json(body)))
        except ValueError as error:
            raise HTTPException(422, str(error)) from None
        except (LookupError, TypeError, AttributeError):
            raise HTTPException(422, "the body is not a request of `ambient hook`") from None

    return [Route("/hook", with_body(hook), methods=["POST"])]
