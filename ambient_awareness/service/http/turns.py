"""Turns over HTTP: open one, ask it for updates, then commit or abort it."""

import threading
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ambient_awareness.actors.engine import LiveEngine
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.api.awareness import Awareness
from ambient_awareness.api.stored import wait_committed
from ambient_awareness.events import UserErased
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.masking import MAX_TEXT
from ambient_awareness.service.arguments import Arguments, Unavailable, User, checked
from ambient_awareness.service.http.messages import (
    Json,
    fields_of,
    held_to,
    object_in,
    post,
    profile_of,
    request_of,
)
from ambient_awareness.service.http.shared_turns import PortableTurn, SharedTurns

LIFETIME = 3600
MAX_OPEN = 4096
MAX_FACTS = 64


class OpenTurn(Arguments):
    text: str | None = None  # With none, the agent speaks first.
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
    turn: PortableTurn
    held_to: str | None  # The profile of the token that opened it.
    expires_at: float
    is_shared: bool  # The database has it too, and is asked first.


class OpenTurns:
    """A turn that is let go of drains nothing."""

    def __init__(self, engine: LiveEngine) -> None:
        self._engine, self._now, self._lock = engine, engine.now, threading.Lock()
        self._turns: dict[str, _Open] = {}
        self._shared = SharedTurns(engine) if engine.storage.address else None

    def add(self, turn: PortableTurn, held_to: str | None) -> None:
        now, is_shared = self._now(), False
        if self._shared and wait_committed(self._engine, turn.user):
            with suppress(StoreError):
                is_shared = self._shared.add(turn, held_to, now + LIFETIME)
        with self._lock:
            self._turns[turn.id] = _Open(turn, held_to, now + LIFETIME, is_shared)
            while len(self._turns) > MAX_OPEN or next(iter(self._turns.values())).expires_at <= now:
                del self._turns[next(iter(self._turns))]

    def take(self, request: Request) -> PortableTurn:
        return self._find(request, ends=True)

    def update(self, request: Request) -> dict[str, str]:
        """A turn that is still at work is kept as long as a new one."""
        turn = self._find(request, ends=False)
        answer, until = {"update": turn.update(), "mark": turn.mark}, self._now() + LIFETIME
        with self._lock:
            if own := self._turns.pop(turn.id, None):
                self._turns[turn.id] = own._replace(turn=turn, expires_at=until)
        if self._shared and (own is None or own.is_shared):
            with suppress(StoreError):  # Then the same is told again.
                self._shared.save(turn, until)
        return answer

    def _find(self, request: Request, *, ends: bool) -> PortableTurn:
        """A token that is held to a profile finds only the turns that it opened."""
        id, profile = request.path_params["id"], held_to(request)
        with self._lock:
            own = self._turns.get(id)
            if own and (own.expires_at <= self._now() or profile not in (None, own.held_to)):
                own = None
            if own and ends:
                del self._turns[id]
        turn = own.turn if own else None
        if self._shared and (own is None or own.is_shared):
            try:
                turn = self._shared.find(id, profile, ends=ends)
            except StoreError:
                if own is None:
                    raise Unavailable("the database does not answer, so try again") from None
        if turn is None:
            raise HTTPException(404, "no such turn is open")
        return turn

    def names(self) -> set[str]:
        with self._lock:
            return {each.turn.user for each in self._turns.values()}

    def forget(self, event: UserErased) -> None:
        with self._lock:
            self._turns = {id: e for id, e in self._turns.items() if e.turn.user != event.user}


def turn_routes(aware: Awareness) -> list[Route]:
    engine = aware.engine
    turns = OpenTurns(engine)
    engine.wiring.name_lists.append(turns.names)
    aware.subscribe(UserErased, turns.forget)

    def begin(request: Request, body: bytes) -> Response:
        given = checked(OpenTurn, fields_of(request, body))
        text = given.text and given.text[: 2 * MAX_TEXT]
        details = given.sections, profile_of(request, given.profile), given.facts, given.human
        asked = request_of(engine, request, given.user, *details)
        turn = PortableTurn(engine, asked, str(next(engine.turn_ids)), given.since, text)
        read = {"id": turn.id, "context": turn.context, "mark": turn.mark, "quiet": turn.quiet}
        turns.add(turn, held_to(request))
        return Json(read, 201)

    def update(request: Request) -> Response:
        return Json(turns.update(request))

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
        wait_committed(engine, turn.user)  # So that this server's next turn has the drain.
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
