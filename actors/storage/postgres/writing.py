"""The statements that store what a replica has folded. They are sent with the commit."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import orjson

from ambient_awareness.actors.storage.postgres.database import Session
from ambient_awareness.actors.storage.shelf import digest_of
from ambient_awareness.events import Event, TurnCommitted, UserErased, UserMessage
from ambient_awareness.events.base import LIBRARY, Internal, UserMoved, owner_of
from ambient_awareness.events.codec import UNWRITABLE, encode
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.origin import OWN_WORK
from ambient_awareness.state import State
from ambient_awareness.state.snapshot import dump_field
from ambient_awareness.state.stored_users import FIELDS, StoredUser, has_shared_changes, part_of

LOG_SECONDS = 300.0

_ERASE = """DELETE FROM {}users WHERE name = %(name)s;
    DELETE FROM {}log WHERE name = %(name)s;
    DELETE FROM {}spool WHERE name = %(name)s;
    DELETE FROM {}set_aside WHERE name = %(name)s OR name = '' AND
        strpos(value, %(name)s) + strpos(value, %(in_json)s) + strpos(value, %(digest)s) > 0;
    INSERT INTO {}erasures VALUES (%(digest)s, clock_timestamp(), %(position)s)
        ON CONFLICT (digest) DO UPDATE SET at = excluded.at, position = excluded.position"""
_SHARED = """INSERT INTO {}state
    SELECT *, %(position)s FROM unnest(%(fields)s::text[], %(keys)s::text[], %(values)s::text[])
    ON CONFLICT (field, key) DO UPDATE SET value = excluded.value, position = excluded.position"""
_USERS = """INSERT INTO {}users SELECT *, %(position)s
    FROM unnest(%(names)s::text[], %(values)s::text[], %(due)s::float8[], %(words)s::float8[])
    ON CONFLICT (name) DO UPDATE SET value = excluded.value, due_at = excluded.due_at,
        words_at = excluded.words_at, position = excluded.position"""
_LOG = """INSERT INTO {}log SELECT %(after)s + number, %(writer)s, name, event
    FROM unnest(%(names)s::text[], %(events)s::text[])
    WITH ORDINALITY AS each (name, event, number)"""
_TRIM = """WITH gone AS (
        DELETE FROM {}log WHERE position < (SELECT min(position) FROM {}log) + 50000
        AND at < now() - %(seconds)s * interval '1s' RETURNING position)
    UPDATE {}head SET trimmed = greatest(trimmed, (SELECT max(position) FROM gone));
    DELETE FROM {}replicas WHERE seen_at < now() - interval '7 days';
    DELETE FROM {}erasures
        WHERE digest IN (SELECT digest FROM {}erasures ORDER BY position LIMIT 100)
        AND at < now() - interval '30 days'"""


def erase(session: Session, names: Iterable[str], position: int) -> None:
    """A row that a folder had set aside cannot say whose it is, so each with the name goes."""
    for name in names:
        forms = {"in_json": orjson.dumps(name)[1:-1].decode(), "digest": digest_of(name)}
        session.queue(_ERASE, name=name, position=position, **forms)


def shared_changes(before: State, after: State) -> Iterator[tuple[str, str, Any]]:
    """Whole fields, so that every replica has their entries in the same order. Not `custom`."""
    old = vars(before)
    for field, value in vars(after).items():
        if value is old[field] or field == "custom":
            continue
        if field not in FIELDS:
            yield field, "", dump_field(field, value)
        elif has_shared_changes(before, after, field):
            yield field, "", dump_field(field, part_of(after, None).get(field, {}))


def write_shared(session: Session, rows: Sequence[tuple[str, str, Any]], position: int) -> None:
    if rows:
        fields, keys, values = map(list, zip(*rows, strict=True))
        texts = [orjson.dumps(each).decode() for each in values]
        session.queue(_SHARED, position=position, fields=fields, keys=keys, values=texts)


def write_users(session: Session, users: Sequence[StoredUser], position: int) -> None:
    if users:
        names, values, due, words = map(list, zip(*users, strict=True))
        texts = [each.decode() for each in values]
        session.queue(_USERS, position=position, names=names, values=texts, due=due, words=words)


def lasting(folded: Sequence[Event], state: State) -> list[Event]:
    """Those that may be stored: not what an erasure has taken, nor the erasure with its name.

    Nor the end of a turn or a remedy whose user was erased meanwhile, and so has no row.
    """
    erased_at = {e.user: index for index, e in enumerate(folded) if type(e) is UserErased}
    return [
        event
        for index, event in enumerate(folded)
        if not isinstance(event, UserMoved)
        if index > erased_at.get(owner_of(event) or "", -1)
        if has_row(event, state) or not _follows_earlier_work(event)
    ]


def has_row(event: Event, state: State) -> bool:
    """Whether its user, if it has one, is in the table of users after this write."""
    return (user := owner_of(event)) is None or user in state.users


def _follows_earlier_work(event: Event) -> bool:
    source = event.source or ""
    return isinstance(event, Internal) or source == LIBRARY or source.startswith(OWN_WORK)


def write_log(
    session: Session, events: Sequence[Event], writer: str, after: int, *, with_words: bool
) -> None:
    names, lines = [], []
    for event in events:
        with suppress(*UNWRITABLE):
            lines.append(encode(event if with_words else _wordless(event)).decode())
            names.append(owner_of(event))
    if lines:
        session.queue(_LOG, after=after, writer=writer, names=names, events=lines)


def _wordless(event: Event) -> Event:
    if type(event) is UserMessage:
        return evolve(event, text="", unnamed=True)
    return evolve(event, reply=None) if type(event) is TurnCommitted else event


def trim(session: Session) -> None:
    session.queue(_TRIM, seconds=LOG_SECONDS)
