"""The ids of recent events, so that one that is sent again counts once."""

from hashlib import blake2s
from itertools import dropwhile

from ambient_awareness.events import Event, UserErased
from ambient_awareness.events.base import id_of, owner_of
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.state.core.users import NOBODY, update_user
from ambient_awareness.state.durations import DAY
from ambient_awareness.state.subject import FieldsOf, State, Subject

MAX_SHARED, MAX_PRIVATE = 4096, 1024

SUBJECT = Subject("retries")


class Fields(FieldsOf, subject=SUBJECT):
    event_ids: FrozenDict[str, Instant] = EMPTY  # When each came, by digest. Users have their own.


def _digest(event_id: str) -> str:
    return blake2s(event_id.encode(errors="replace"), digest_size=8).hexdigest()


def _ids_of(state: State, user: str | None) -> FrozenDict[str, float]:
    return state.event_ids if user is None else state.users.get(user, NOBODY).event_ids


def is_retry(state: State, event: Event) -> bool:
    if (event_id := id_of(event)) is None:
        return False
    came_at = _ids_of(state, owner_of(event)).get(_digest(event_id))
    return came_at is not None and (event.at or state.now) - came_at < DAY


def with_id(state: State, event: Event) -> State:
    if (event_id := id_of(event)) is None or isinstance(event, UserErased):
        return state
    user = owner_of(event)
    ids = _ids_of(state, user).put(_digest(event_id), state.now)
    newest = list(ids.items())[-(MAX_SHARED if user is None else MAX_PRIVATE) :]
    ids = FrozenDict(dropwhile(lambda each: state.now - each[1] >= DAY, newest))
    return evolve(state, event_ids=ids) if user is None else update_user(state, user, event_ids=ids)
