"""Who answers a hook: the store's server, else the project's daemon, else the hook itself."""

from __future__ import annotations

import os
import time

from ambient_awareness import daemon_link, discovery
from ambient_awareness.hooks import deadline
from ambient_awareness.hooks.sessions import wait_for_turn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ambient_awareness.coding.calls import Reply, Request

_DAEMON_WAIT = 5.0
_TURN_WAIT = 7.0


def ask(store: str, config: str | None, request: Request, *, is_home: bool) -> Reply:
    """`AMBIENT_URL` names a server for the project that the conversation began in."""
    server = discovery.find_server(store) if is_home or "AMBIENT_URL" not in os.environ else None
    if server and (reply := _from_server(server, request)):
        return reply
    asked = {"op": "hook", "request": request}
    found = daemon_link.ask_or_start(store, request["project"], config, asked, _DAEMON_WAIT)
    if found and "session" in found:
        return {"text": found["text"], "session": found["session"]}
    if found and "error" in found:
        raise ValueError(found["error"])
    return _alone(store, config, request)


def _from_server(server: tuple[str, str], request: Request) -> Reply | None:
    from ambient_awareness.integrations.raw_http import post

    try:
        status, reply = post(server, "/hook", request)
        if status in (403, 404):
            return _from_turns(server, request)
    except OSError:
        return None
    if status == 422:
        raise ValueError(reply["error"])
    return reply if status == 200 else None


def _from_turns(server: tuple[str, str], request: Request) -> Reply | None:
    """A 0.1.0 server, or a token that is held to a profile, can only brief a prompt."""
    from ambient_awareness.integrations.raw_http import post

    call, session = request["call"], request["session"]
    if call["moment"] == "lost" or (call["moment"] == "start" and not call.get("is_resumed")):
        session = {}
    if call["moment"] not in ("start", "prompt") or call.get("is_mute"):
        return {"text": "", "session": session}
    asked = {"text": call.get("text", ""), "since": session.get("mark"), "user": "default"}
    status, turn = post(server, "/turns", asked | {"profile": request["profile"]})
    if status == 403:
        raise ValueError(f"the server's token is not for the profile {request['profile']!r}")
    if status != 201:
        return None
    post(server, f"/turns/{turn['id']}/commit", {})
    text = turn["context"] if "\n" in turn["context"] else ""
    return {"text": text, "session": {"mark": turn["mark"]}}


def _runs_git(request: Request) -> bool:
    from ambient_awareness.coding.claims import Claim

    claim, call = Claim("", 0.0, is_timed=False), request["call"]
    claim.read(call.get("tool", {}), call.get("cwd") or request["project"], request["project"])
    return bool(claim.verbs)


def _alone(store: str, config: str | None, request: Request) -> Reply:
    """A pass takes most of a second, so the calls that need none are spared it."""
    call, session = request["call"], request["session"]
    # Git's news has no time of its own, so only a look before it says what a command did not do.
    if call["moment"] == "before" and not _runs_git(request):
        claim = {"id": call.get("tool", {}).get("id", ""), "start": time.time(), "is_timed": False}
        return {"text": "", "session": session | {"claims": [*session.get("claims", ()), claim]}}
    if call["moment"] == "end" and not request["keep_prompts"]:
        return {"text": "", "session": session | {"unconfirmed": None}}
    deadline.go_on_in_a_child()
    wait_for_turn(store, _TURN_WAIT)
    from ambient_awareness.coding.answer import answer
    from ambient_awareness.config import load_layers
    from ambient_awareness.integrations.one_shot import one_pass

    project = request["project"]
    with one_pass(store, [project], load_layers(project, config, lenient=True)) as aware:
        is_read = all(each["state"] != "stale" for each in aware.status()["sources"].values())
        reply = answer(aware, request, is_fresh=is_read)
        aware.flush(2)
    return reply
