"""What belongs to one user."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from ambient_awareness.events import DepartureAdvised, LocalWeather
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.state.news_log import Cursor, Feed
from ambient_awareness.state.subject import FieldsOf, Subject

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


@dataclass(frozen=True)
class Exchange:
    at: float
    turn: str | None
    text: str
    reply: str | None = None


@dataclass(frozen=True, kw_only=True)
class User:
    cursor: Cursor = Cursor()  # noqa: RUF009  (immutable)
    news: Feed = ()  # What only this user may hear.
    exchanges: tuple[Exchange, ...] = ()
    spoke_at: float | None = None
    seen_at: float | None = None
    device: str | None = None
    zone: str | None = None
    locale: str | None = None
    place: str | None = None
    placed_at: float | None = None
    habits: tuple[str, ...] = ()
    departure: DepartureAdvised | None = None
    weather: LocalWeather | None = None


NOBODY = User()


SUBJECT = Subject("users", per_user=["users"])


class Fields(FieldsOf, subject=SUBJECT):
    users: FrozenDict[str, User] = EMPTY


def update_user(state: State, name: str, **changes: object) -> State:
    """Change a user, or add one. Over `max_users`, the longest silent go."""
    user = evolve(state.users.get(name, NOBODY), **changes)
    is_active = "spoke_at" in changes or "seen_at" in changes
    users = state.users.put(name, user) if is_active else state.users.replace(name, user)
    if (excess := len(users) - state.settings.max_users) > 0:
        # Several at once: a dict that has lost an entry is many times slower to copy.
        users = users.without(*islice(users, excess + state.settings.max_users // 100))
    return evolve(state, users=users)
