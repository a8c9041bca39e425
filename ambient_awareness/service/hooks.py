"""The operation that answers a coding agent's hook."""

from collections.abc import Callable
from typing import Any, cast

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.coding.answer import answer
from ambient_awareness.coding.calls import Call, Guard, Reply, Request, has_lost_lines
from ambient_awareness.service.arguments import Arguments


class Hook(Arguments):
    """A `Request`."""

    call: dict[str, Any]
    agent: str = "agent"
    pid: int = 0
    guard: Guard = "off"
    mute: list[str] = []  # noqa: RUF012
    session: dict[str, Any]
    project: str
    environ: dict[str, str]
    profile: str
    keep_prompts: bool
    knows_place: bool
    is_fresh: bool = False  # The workspace has only just been read.


def operations(aware: Awareness) -> list[Callable[[Any], Any]]:
    def hook(given: Hook) -> Reply:
        try:
            return answer(aware, cast(Request, dict(given)), is_fresh=given.is_fresh)
        except (LookupError, TypeError, AttributeError):
            raise ValueError("the body is not a request of `ambient hook`") from None

    return [hook]


def prompt_only(aware: Awareness, given: Hook) -> Reply:
    """For a token that is held to a profile. It gets no more than a turn over HTTP would give."""
    call, mark = given.call, given.session.get("mark")
    moment = call.get("moment")
    if has_lost_lines(cast(Call, call)):
        mark = None
    if moment not in ("start", "prompt") or call.get("is_mute"):
        return {"text": "", "session": {"mark": mark}}
    text = str(call.get("text", ""))
    with aware.turn(text, user="default", since=mark, profile=given.profile) as turn:
        context = turn.context if "\n" in turn.context else ""
        return {"text": context, "session": {"mark": turn.mark}}
