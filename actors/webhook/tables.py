"""The outbox as rows in PostgreSQL."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, TypeVar

import orjson
from pydantic import TypeAdapter

from ambient_awareness.actors.storage.postgres.database import Rows, Session
from ambient_awareness.actors.webhook.messages import Message
from ambient_awareness.actors.webhook.outbox import Contents
from ambient_awareness.actors.webhook.paging import Incident

T = TypeVar("T")

_MESSAGE, _INCIDENTS = TypeAdapter(Message), TypeAdapter(list[Incident])
_READ = """SELECT id, value FROM {}outbox ORDER BY number;
    SELECT name, value FROM {}incidents
        WHERE %(all)s OR name IS NULL OR is_ending OR name = ANY (%(names)s::text[])"""
_DROP_MESSAGES = "DELETE FROM {}outbox WHERE id = ANY (%(ids)s::text[])"
_ADD_MESSAGES = """INSERT INTO {}outbox (id, name, value)
    SELECT * FROM unnest(%(ids)s::text[], %(names)s::text[], %(values)s::text[])"""
_DROP_INCIDENTS = """DELETE FROM {}incidents
    WHERE name = ANY (%(names)s::text[]) OR (%(shared)s AND name IS NULL)"""
_ADD_INCIDENTS = """INSERT INTO {}incidents
    SELECT * FROM unnest(%(names)s::text[], %(values)s::text[], %(ending)s::boolean[])"""
_NEXT = """DELETE FROM {}outbox
        WHERE id = ANY (%(done)s::text[]) AND (SELECT leader FROM {}head) = %(leader)s;
    SELECT id, value FROM {}outbox WHERE (SELECT leader FROM {}head) = %(leader)s
        ORDER BY number"""


def read(
    session: Session, users: Collection[str] | None, on_damage: Callable[[], None]
) -> Contents:
    """With `users`, it leaves out other users' incidents that have nothing to wait for.

    After `on_damage`, the removal of the rows that cannot be read is queued.
    """
    messages, incidents = session.run(_READ, all=users is None, names=list(users or ()))[-2:]
    ids: list[str] = []
    names: list[str | None] = []
    contents = Contents(
        list(_parsed(_MESSAGE, messages, ids)),
        [each for theirs in _parsed(_INCIDENTS, incidents, names) for each in theirs],
    )
    if ids or names:
        on_damage()
        session.queue(_DROP_MESSAGES, ids=ids)
        drop_incidents(session, names)
    return contents


def waiting_for(session: Session, leader: str, done: Collection[str]) -> list[Message]:
    """After those that are `done` are removed. For one that does not lead, it does nothing."""
    return list(_parsed(_MESSAGE, session.run(_NEXT, leader=leader, done=list(done))[0], []))


def _parsed(adapter: TypeAdapter[T], rows: Rows, damaged: list[Any]) -> Iterator[T]:
    for key, value in rows:
        try:
            yield adapter.validate_json(value)
        except ValueError:
            damaged.append(key)


def write(session: Session, before: Contents, after: Contents) -> None:
    """Queues what has changed."""
    if gone := [each.id for each in before.waiting if each not in after.waiting]:
        session.queue(_DROP_MESSAGES, ids=gone)
    if new := [each for each in after.waiting if each not in before.waiting]:
        ids, names = [each.id for each in new], [each.user for each in new]
        session.queue(_ADD_MESSAGES, ids=ids, names=names, values=list(map(_json, new)))
    had, has = _by_user(before.incidents), _by_user(after.incidents)
    changed = [name for name in had | has if had.get(name) != has.get(name)]
    drop_incidents(session, changed)
    if names := [name for name in changed if name in has]:
        values = [_json(has[name]) for name in names]
        ending = [any(each.is_ending for each in has[name]) for name in names]
        session.queue(_ADD_INCIDENTS, names=names, values=values, ending=ending)


def drop_incidents(session: Session, names: Collection[str | None]) -> None:
    if names:
        session.queue(_DROP_INCIDENTS, names=list(names), shared=None in names)


def _by_user(incidents: Iterable[Incident]) -> dict[str | None, list[Incident]]:
    by_user = defaultdict(list)
    for each in incidents:
        by_user[each.user].append(each)
    return dict(by_user)


def _json(value: object) -> str:
    return orjson.dumps(value).decode()
