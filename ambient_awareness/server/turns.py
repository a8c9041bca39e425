"""Turns over HTTP: open one, then commit or abort it."""

import secrets
import threading
from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ambient_awareness.awareness import Awareness, backstage
from ambient_awareness.events import UserErased
from ambient_awareness.events.fields import DEFAULT_USER
from ambient_awareness.events.masking import MAX_TEXT
from ambient_awareness.server.messages import Body, Json, named, parse, with_body
from ambient_awareness.turn import Turn

LIFETIME = 3600
MAX_OPEN = 1024


class OpenTurn(Body):
    text: str
    user: str = DEFAULT_USER
    since: str | None = None
    sections: list[str] | None = None
    human: bool = True


class CommitTurn(Body):
    reply: str | None = None
    touched: list[str] | None = None


class OpenTurns:
    """A turn that is let go of drains nothing."""

    def __init__(self, now: Callable[[], float]) -> None:
        self._now, self._lock = now, threading.Lock()
        self._turns: dict[str, tuple[float, str, Turn]] = {}

    def add(self, turn: Turn, user: str) -> str:
        id, now = secrets.token_hex(12), self._now()
        with self._lock:
            self._turns[id] = now + LIFETIME, user, turn
            while len(self._turns) > MAX_OPEN or next(iter(self._turns.values()))[0] <= now:
                del self._turns[next(iter(self._turns))]
        return id

    def take(self, id: str) -> Turn:
        with self._lock:
            found = self._turns.pop(id, None)
        if found is None or found[0] <= self._now():
            raise HTTPException(404, "no such turn is open")
        return found[2]

    def forget(self, event: UserErased) -> None:
        with self._lock:
            self._turns = {id: each for id, each in self._turns.items() if each[1] != event.user}


def turn_routes(aware: Awareness) -> list[Route]:
    inside = backstage(aware)
    turns = OpenTurns(inside.now)
    aware.subscribe(UserErased, turns.forget)

    def begin(request: Request, body: bytes) -> Response:
        given = parse(OpenTurn, request, body)
        user, text = named(given.user), given.text[: 2 * MAX_TEXT]
        try:
            turn = aware.turn(
                text, user=user, since=given.since, sections=given.sections, human=given.human
            )
        except ValueError:
            known = ", ".join(inside.sections)
            raise HTTPException(422, f"field 'sections' must be among: {known}") from None
        read = {"context": turn.context, "mark": turn.mark}
        return Json({"id": turns.add(turn, user)} | read, 201)

    def commit(request: Request, body: bytes) -> Response:
        given = parse(CommitTurn, request, body)
        if any("\0" in path for path in given.touched or ()):
            raise HTTPException(422, "field 'touched' must hold paths")
        turn = turns.take(request.path_params["id"])
        if given.reply is not None:
            turn.reply(given.reply)
        if given.touched:
            turn.touched(given.touched)
        turn.commit()
        return Response(status_code=204)

    def abort(request: Request) -> Response:
        turns.take(request.path_params["id"]).abort()
        return Response(status_code=204)

    return [
        Route("/turns", with_body(begin), methods=["POST"]),
        Route("/turns/{id}/commit", with_body(commit), methods=["POST"]),
        Route("/turns/{id}/abort", abort, methods=["POST"]),
    ]
