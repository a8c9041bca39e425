"""Open turns in the database, so that one server can go on with what another has begun."""

import time
from typing import Any, Self

import orjson

from ambient_awareness.actors.engine import LiveEngine
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.lookup import PATIENCE
from ambient_awareness.api.client.answers import AWAY, RemoteLook
from ambient_awareness.conversation.look import Request
from ambient_awareness.conversation.turn import Turn
from ambient_awareness.events import TurnCommitted

_ADD = """DELETE FROM {}open_turns WHERE id IN (
        SELECT id FROM {}open_turns WHERE expires_at <= %(now)s LIMIT 100 FOR UPDATE SKIP LOCKED);
    INSERT INTO {}open_turns SELECT %(id)s, name, %(held_to)s, %(value)s, %(until)s
        FROM {}users WHERE name = %(name)s FOR KEY SHARE RETURNING 1"""
_SAVE = "UPDATE {}open_turns SET value = %(value)s, expires_at = %(until)s WHERE id = %(id)s"
_FOUND = """FROM {}open_turns WHERE id = %(id)s AND expires_at > %(now)s
    AND (%(held_to)s IS NULL OR held_to = %(held_to)s)"""


class PortableTurn(Turn):
    """It is kept as what it asked for and what it has shown, without any of its text."""

    @property
    def user(self) -> str:
        return self._request.user

    def dump(self) -> str:
        receipt = (self._shown or self._open()).receipt()
        fields = {"request": self._request._asdict(), "mark": self.mark, "receipt": receipt}
        return orjson.dumps(fields).decode()

    @classmethod
    def load(cls, engine: LiveEngine, id: str, dumped: str) -> Self:
        fields = orjson.loads(dumped)
        request, commit = Request(**fields["request"]), TurnCommitted(turn=id, **fields["receipt"])
        if request.sections is not None:
            request = request._replace(sections=tuple(request.sections))
        receipt = {name: getattr(commit, name) for name in fields["receipt"]}  # With its tuples.
        look = RemoteLook(AWAY | {"mark": fields["mark"], "receipt": receipt})
        return cls.of(engine, request, id, None, look, sent=True)


class SharedTurns:
    """Any thread. Each call raises `StoreError` if the database does not answer in time."""

    def __init__(self, engine: LiveEngine) -> None:
        self._engine = engine

    def add(self, turn: PortableTurn, held_to: str | None, until: float) -> bool:
        """`False` for a user whom the database does not have, as no erasure would find the row."""
        about = {"id": turn.id, "name": turn.user, "held_to": held_to, "until": until}
        return bool(self._run(_ADD, value=turn.dump(), **about)[0])

    def save(self, turn: PortableTurn, until: float) -> None:
        self._run(_SAVE, id=turn.id, value=turn.dump(), until=until)

    def find(self, id: str, held_to: str | None, *, ends: bool) -> PortableTurn | None:
        """A token that is held to a profile finds only the turns that it opened."""
        if not id.isdecimal():
            return None
        sql = f"DELETE {_FOUND} RETURNING value" if ends else f"SELECT value {_FOUND}"
        [rows] = self._run(sql, id=id, held_to=held_to)
        return PortableTurn.load(self._engine, id, rows[0][0]) if rows else None

    def _run(self, sql: str, **values: object) -> list[list[tuple[Any, ...]]]:
        shared = self._engine.storage.shared
        if shared is None:
            raise StoreError("the database does not answer")
        with shared.session_for_turn(time.monotonic() + PATIENCE) as session:
            session.queue("SET LOCAL synchronous_commit = off")  # A turn waits for no disk.
            return session.run(sql, now=self._engine.now(), **values)
