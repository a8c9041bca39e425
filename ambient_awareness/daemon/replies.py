"""What the daemon answers from its `Awareness`. `None` declines, and the caller does it alone."""

import time
from collections.abc import Callable
from typing import Any

from ambient_awareness import Awareness, InvalidEvent
from ambient_awareness.coding.answer import answer
from ambient_awareness.coding.environments import PATIENCE, briefing_for
from ambient_awareness.daemon.holder import Holder
from ambient_awareness.events.codec import UnknownKind
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.integrations import store_tools
from ambient_awareness.renderers.briefing import in_form

Json = dict[str, Any]


def reply_to(holder: Holder, request: Json) -> Json | None:
    """A request that fails costs only itself: the caller meets the same error, and can show it."""
    try:
        if request["op"] == "brief" and holder.warnings is None:
            return None  # A command names a bad config file, which the daemon passes over.
        reply = _REPLIES[request["op"]]
        with holder.using() as aware:
            found = reply(aware, request)
        return found | {"warnings": holder.warnings} if request["op"] == "brief" else found
    except Exception:
        return None


def _hook(aware: Awareness, request: Json) -> Json:
    try:
        return dict(answer(aware, request["request"]))
    except ValueError as error:  # As for an unknown profile, which a pass would refuse too.
        return {"error": str(error)}


def _brief(aware: Awareness, request: Json) -> Json:
    briefing = briefing_for(aware, request["environ"], UNNAMED, request["profile"])
    reply: Json = {"text": in_form(briefing, request["form"]), "has_store": aware.engine.has_store}
    if request.get("with_status"):
        ceiling = aware.state.settings.max_tokens
        reply |= {"tokens": briefing.data["tokens"], "ceiling": ceiling, "status": aware.status()}
    return reply


def _tool(aware: Awareness, request: Json) -> Json:
    if request["name"] != "briefing":
        _catch_up(aware)
    return store_tools.use_tool(aware, request, request["environ"])


def _emit(aware: Awareness, request: Json) -> Json:
    events, trial = request["events"], Entry(settings=aware.state.settings)
    if not aware.engine.has_store:
        return {"taken": False}
    for index, event in enumerate(events):
        try:
            trial.admit(event, time.time())
        except (InvalidEvent, UnknownKind) as error:
            return {"error": f"event {index}: {error}" if len(events) > 1 else str(error)}
    if aware.engine.store(events) is None and aware.engine.has_store:
        return {"taken": True}
    return {"taken": False, "may_have": bool(events)}


def _flush(aware: Awareness, request: Json) -> Json:
    if aware.engine.has_store:
        _catch_up(aware)
    return {"stored": aware.engine.has_store and aware.flush()}


def _catch_up(aware: Awareness) -> None:
    aware.engine.catch_up(PATIENCE)


_REPLIES: dict[str, Callable[[Awareness, Json], Json]] = {
    "hook": _hook,
    "brief": _brief,
    "tool": _tool,
    "look": store_tools.look,
    "emit": _emit,
    "flush": _flush,
}
