"""Turns over HTTP: open one, ask it for updates, then commit or abort it."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.conversation.engine import MissingUser
from ambient_awareness.conversation.turn import Turn
from ambient_awareness.events import UserErased
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.masking import MAX_TEXT
from ambient_awareness.service.arguments import Arguments, User, checked
from ambient_awareness.service.http.messages import (
    Json,
    fields_of,
    held_to,
    object_in,
    post,
    profile_of,
)

LIFETIME = 3600
MAX_OPEN = 4096
MAX_FACTS = 64


class OpenTurn(Arguments):
    text: str
    user: User = UNNAMED
    since: str | None = None
    sections: list[str] | None = None
    human: bool = True
    profile: str | None = None
    facts: dict[str, Any] | None = Field(default=None, max_length=MAX_FACTS)


class CommitTurn(Arguments):
    reply: str | None = None
    touched: list[str] | None = None


class _Open(NamedTuple):
    turn: Turn
    user: str
    held_to: str | None  # The profile of the token that opened it.
    expires_at: float


class OpenTurns:
    """A turn that is let go of drains nothing."""

    def __init__(self, now: Callable[[], float]) -> None:
        self._now, self._lock = now, threading.Lock()
        self._turns: dict[str, _Open] = {}

    def add(self, turn: Turn, user: str, held_to: str | None) -> None:
        now = self._now()
        with self._lock:
            self._turns[turn.id] = _Open(turn, user, held_to, now + LIFETIME)
            while len(self._turns) > MAX_OPEN or next(iter(self._turns.values())).expires_at <= now:
                del self._turns[next(iter(self._turns))]

    def take(self, request: Request) -> Turn:
        with self._lock:
            return self._pop(request).turn

    def renew(self, request: Request) -> Turn:
        """A turn that is still at work is kept as long as a new one."""
        with self._lock:
            found = self._pop(request)
            self._turns[found.turn.id] = found._replace(expires_at=self._now() + LIFETIME)
        return found.turn

    def _pop(self, request: Request) -> _Open:
        """A token that is held to a profile finds only the turns that it opened."""
        found = self._turns.get(request.path_params["id"])
        if (
            not found
            or found.expires_at <= self._now()
            or held_to(request) not in (None, found.held_to)
        ):
            raise HTTPException(404, "no such turn is open")
        return self._turns.pop(found.turn.id)

    def forget(self, event: UserErased) -> None:
        with self._lock:
            self._turns = {id: each for id, each in self._turns.items() if each.user != event.user}


def turn_routes(aware: Awareness) -> list[Route]:
    engine = aware.engine
    turns = OpenTurns(engine.now)
    aware.subscribe(UserErased, turns.forget)

    def begin(request: Request, body: bytes) -> Response:
        given = checked(OpenTurn, fields_of(request, body))
        user, text = given.user, given.text[: 2 * MAX_TEXT]
        profile = profile_of(request, given.profile)
        try:
            turn = aware.turn(
                text,
                user=user,
                since=given.since,
                sections=given.sections,
                human=given.human,
                profile=profile,
                facts=given.facts,
            )
        except MissingUser:
            raise
        except ValueError:
            known = "the server's sections" if held_to(request) else ", ".join(engine.sections)
            raise ValueError(f"field 'sections' must be among: {known}") from None
        read = {"id": turn.id, "context": turn.context, "mark": turn.mark, "quiet": turn.quiet}
        turns.add(turn, aware.state.settings.user_for(user), held_to(request))
        return Json(read, 201)

    def update(request: Request) -> Response:
        turn = turns.renew(request)
        return Json({"update": turn.update(), "mark": turn.mark})

    def commit(request: Request, body: bytes) -> Response:
        given = checked(CommitTurn, object_in(body))
        if any("\0" in path for path in given.touched or ()):
            raise ValueError("field 'touched' must hold paths")
        if given.touched and held_to(request):  # It would keep news of those files from everyone.
            raise HTTPException(403, "a token that is held to a profile cannot give 'touched'")
        turn = turns.take(request)
        if given.reply is not None:
            turn.reply(given.reply)
        if given.touched:
            turn.touched(given.touched)
        turn.commit()
        return Response(status_code=204)

    def abort(request: Request) -> Response:
        turns.take(request).abort()
        return Response(status_code=204)

    return [
        post("/turns", begin),
        Route("/turns/{id}/update", update, methods=["POST"]),
        post("/turns/{id}/commit", commit),
        Route("/turns/{id}/abort", abort, methods=["POST"]),
    ]
