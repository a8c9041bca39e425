"""`GET /openapi.json`, with a schema for each kind of event."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.events import Event
from ambient_awareness.events.entry import LIBRARY_ONLY
from ambient_awareness.link.version import __version__
from ambient_awareness.renderers.profiles import PROFILES
from ambient_awareness.service.briefings import Explain
from ambient_awareness.service.http.alertmanager import AlertmanagerWebhook
from ambient_awareness.service.http.messages import Json
from ambient_awareness.service.http.turns import CommitTurn, OpenTurn
from ambient_awareness.service.memory import Erase, Recall

_SCHEMAS = "#/components/schemas/"
_USER = {"name": "user", "in": "query", "schema": {"type": "string"}}
_PROFILE = {"name": "profile", "in": "query", "schema": {"type": "string", "enum": list(PROFILES)}}
_AFTER = {"name": "after", "in": "query", "schema": {"type": "string"}}
_OF_A_WAIT = [
    {"name": name, "in": "query", "schema": {"type": kind}}
    for name, kind in {"sections": "string", "since": "string", "timeout": "number"}.items()
]
_ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}


class Lenient(GenerateJsonSchema):
    """A type that JSON Schema cannot describe is left open."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}


def _schemas(kinds: Mapping[str, type[Event]]) -> dict[str, Any]:
    adapters = {kind: TypeAdapter(each) for kind, each in kinds.items()}
    models = (OpenTurn, CommitTurn, Explain, Recall, Erase, AlertmanagerWebhook)
    bodies = {each.__name__: TypeAdapter(each) for each in models}
    references, shared = TypeAdapter.json_schemas(
        [(name, "validation", adapter) for name, adapter in (adapters | bodies).items()],
        ref_template=_SCHEMAS + "{model}",
        schema_generator=Lenient,
    )
    schemas: dict[str, Any] = shared["$defs"]
    accepted = {}
    for kind, each in kinds.items():
        reference = references[kind, "validation"]["$ref"]
        schema = schemas[reference.removeprefix(_SCHEMAS)]
        schema["properties"] = {"kind": {"const": kind}} | schema["properties"]
        schema["required"] = ["kind", *schema.get("required", ())]
        if each.takes_user_id:  # A shared event leaves it out, and never has null.
            schema["properties"] |= {"user": {"type": "string"}, "user_id": {"type": "string"}}
        if not issubclass(each, LIBRARY_ONLY):
            accepted[kind] = reference
    event = {"$ref": _SCHEMAS + "Event"}
    return schemas | {
        "Event": {
            "oneOf": [{"$ref": each} for each in accepted.values()],
            "discriminator": {"propertyName": "kind", "mapping": accepted},
        },
        "Events": {"oneOf": [event, {"type": "array", "items": event}]},
    }


def _operation(
    summary: str, code: int, answer: str, *parameters: object, body: str | None = None
) -> dict[str, Any]:
    answers = {
        code: answer,
        401: "The token is missing or wrong",
        403: "The token is held to a profile that may not have this",
    }
    operation: dict[str, Any] = {"summary": summary, "parameters": parameters}
    if _ID in parameters:
        answers[404] = "The turn is unknown or has expired"
    if _PROFILE in parameters:
        answers[422] = "`error` names the bad field"
    if body:
        answers |= {400: "Not JSON", 413: "Over 1 MiB", 422: "`error` names the bad field"}
        content = {"application/json": {"schema": {"$ref": _SCHEMAS + body}}}
        operation["requestBody"] = {"required": body != "CommitTurn", "content": content}
    responses = {str(code): {"description": text} for code, text in answers.items()}
    return operation | {"responses": responses}


def _paths() -> dict[str, Any]:
    health = {"200": {"description": "It runs"}, "503": {"description": "It does not"}}
    gets = {
        "/briefing": _operation("The briefing", 200, "JSON", _USER, _PROFILE),
        "/briefing.txt": _operation(
            "The briefing as the model sees it", 200, "Text", _USER, _PROFILE
        ),
        "/wait": _operation("Wait for news", 200, "`news`", _USER, _PROFILE, *_OF_A_WAIT),
        "/status": _operation("How the loop is doing", 200, "JSON"),
        "/events": _operation(
            "Follow the events", 200, "Server-sent events", _USER, _PROFILE, _AFTER
        ),
        "/metrics": _operation("Figures for Prometheus", 200, "Text", _USER, _PROFILE),
        "/healthz": {"summary": "Whether the loop runs", "security": [], "responses": health},
    }
    posts = {
        "/events": _operation(
            "Emit and store, all or none", 202, "`accepted`, `ignored`", body="Events"
        ),
        "/turns": _operation(
            "Open a turn", 201, "`id`, `context`, `mark`, `quiet`", _USER, _PROFILE, body="OpenTurn"
        ),
        "/turns/{id}/update": _operation("What is new in a turn", 200, "`update`, `mark`", _ID),
        "/turns/{id}/commit": _operation("Drain its news", 204, "Done", _ID, body="CommitTurn"),
        "/turns/{id}/abort": _operation("Drain nothing", 204, "Done", _ID),
        "/explain": _operation("The evidence on a problem", 200, "`text`", body="Explain"),
        "/recall": _operation("Search a user's memory", 200, "The best first", body="Recall"),
        "/erase": _operation("Forget a user", 200, "`erased`", body="Erase"),
        "/alertmanager": _operation(
            "Take Alertmanager's webhook", 202, "`firing`, `resolved`", body="AlertmanagerWebhook"
        ),
    }
    paths = {path: {"get": each} for path, each in gets.items()}
    for path, each in posts.items():
        paths.setdefault(path, {})["post"] = each
    return paths


def openapi_routes(aware: Awareness) -> list[Route]:
    engine = aware.engine

    @cache
    def document() -> dict[str, Any]:
        return {
            "openapi": "3.1.0",
            "info": {"title": "ambient-awareness", "version": __version__},
            "security": [{"token": []}],
            "paths": _paths(),
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "schemas": _schemas(engine.entry.kinds),
            },
        }

    def openapi(request: Request) -> Response:
        return Json(document() | {"servers": [{"url": request.scope.get("root_path") or "/"}]})

    return [Route("/openapi.json", openapi)]
