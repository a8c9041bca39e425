"""A hook that neither a server nor a daemon answers makes a pass of its own."""

import time
from typing import Any

from ambient_awareness.coding.calls import Reply
from ambient_awareness.coding.harms import may_harm
from ambient_awareness.hooks import deadline
from ambient_awareness.hooks.sessions import wait_for_turn

_TURN_WAIT = 7.0


def answer_alone(store: str, config: str | None, request: dict[str, Any]) -> Reply:
    """A pass takes most of a second, so the calls that need none are spared it and its imports."""
    call, session, project = request["call"], request["session"], request["project"]
    # Git's news has no time of its own, so only a look before it says what a command did not do.
    if call["moment"] == "before" and not may_harm(
        call.get("tool", {}), call.get("cwd") or project
    ):
        claim = {"id": call.get("tool", {}).get("id", ""), "start": time.time(), "is_timed": False}
        return {"text": "", "session": session | {"claims": [*session.get("claims", ()), claim]}}
    if call["moment"] in ("end", "close") and not request["keep_prompts"]:
        return {"text": "", "session": _ended(request)}
    deadline.go_on_in_a_child()
    wait_for_turn(store, _TURN_WAIT)
    from ambient_awareness.config.loading import load_layers
    from ambient_awareness.service import old_stores
    from ambient_awareness.service.local_pass import one_pass
    from ambient_awareness.service.operations import Operations

    # No turn waits for a download.
    settings = load_layers(project, config, lenient=True).changed(calendars={})
    with one_pass(store, [project], settings) as aware:
        is_read = all(each["state"] != "stale" for each in aware.status()["sources"].values())
        reply: Reply = Operations(aware).call("hook", request | {"is_fresh": is_read})
        aware.flush(2)
    if not session:
        old_stores.note_project(store, project)
        old_stores.remove_abandoned()
    return reply


def _ended(request: Any) -> dict[str, Any]:
    from ambient_awareness.coding.files.copies import Copies
    from ambient_awareness.coding.memo import Memo
    from ambient_awareness.coding.others.cards import Others

    if (memo := Memo.load(request["session"])).project:
        others = Others(request, memo, time.time())
        if request["call"]["moment"] == "close":
            Copies(memo, others).erase_contents()
        others.publish(None)
    session = {**request["session"], "held": []}
    if request["call"]["moment"] == "end":
        session |= {"unconfirmed": None, "is_briefing_unconfirmed": False}
    return session
