"""The users in the database, as one write finds them. It holds the lock, so none can change."""

from collections.abc import Collection

from ambient_awareness.actors.storage.postgres.database import Session
from ambient_awareness.actors.storage.shelf import MOST_WOKEN
from ambient_awareness.state import State
from ambient_awareness.state.stored_users import due_by

_DUE = """SELECT name FROM {}users WHERE due_at <= %(due)s ORDER BY due_at LIMIT %(most)s;
    SELECT name FROM {}users WHERE words_at < %(words)s ORDER BY words_at LIMIT %(most)s"""


def read_users(session: Session, names: Collection[str]) -> dict[str, str]:
    query = "SELECT name, value FROM {}users WHERE name = ANY (%(names)s)"
    return dict(session.run(query, names=list(names))[0]) if names else {}


class DatabaseShelf:
    """Between writes, all that a replica has in memory is saved."""

    is_failing = False
    _session: Session

    def __init__(self) -> None:
        self._known: dict[str, str | None] = {}

    def begin(self, session: Session, expected: Collection[str]) -> None:
        """Those who are expected are read in one request."""
        self._session, self._known = session, dict.fromkeys(expected)
        self._known |= read_users(session, expected)

    def end(self) -> None:
        self._known = {}

    def read(self, name: str) -> str | None:
        if name not in self._known:
            self._known[name] = read_users(self._session, [name]).get(name)
        return self._known[name]

    def due(self, state: State, now: float) -> dict[str, str]:
        (due, words), most = due_by(state, now), len(state.users) + MOST_WOKEN
        found = self._session.run(_DUE, due=due, words=words, most=most)
        away = (name for rows in found for (name,) in rows if name not in state.users)
        names = [name for name in away if self._known.get(name, "") is not None]
        return read_users(self._session, names[:MOST_WOKEN])

    def set_aside(self, name: str, stored: str) -> None:
        self._session.queue("INSERT INTO {}set_aside VALUES (%(n)s, %(s)s)", n=name, s=stored)

    def forget(self, name: str) -> None:
        self._known[name] = None

    def has_saved(self, state: State, name: str) -> bool:
        return True
