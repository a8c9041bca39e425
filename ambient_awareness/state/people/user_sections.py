"""A host's sections with a value and a line for each user.

The line is worked out here, at the user's events and at each tick, so that no reader has to run
the host's code. The value is kept as JSON, so that the store, a recording and `erase` can handle
it even in a run that lacks its section.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import orjson

from ambient_awareness.events import Configured, Event, Tick, UserErased
from ambient_awareness.events.base import Internal, owner_of
from ambient_awareness.events.codec import writable
from ambient_awareness.events.core import UserRead
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.values import Value
from ambient_awareness.state.by_user import NONE_OWNED, Owned, scoped
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.sources import SourceRecord
from ambient_awareness.state.people.section_values import dump_value, load_value
from ambient_awareness.state.people.sections import (
    FAILED,
    call,
    fold_shared,
    keep_in_line,
    withdraw,
)
from ambient_awareness.state.subject import AT_ONCE, FieldsOf, State, Subject

if TYPE_CHECKING:
    from ambient_awareness.state.people.section import Section


class UserSection(Value, kw_only=True):
    user: str
    section: str
    label: str = ""
    value: str | None = None  # `None` is the section's initial value.
    text: str = ""
    said_at: Instant = 0.0  # When `text` was worked out, from which its ages count.
    reports: str = "[]"
    problems: tuple[str, ...] = ()
    reading: SourceRecord | None = None
    unsure: bool = False
    hears_all: bool = False  # Its section folds ticks, or other events of the library's.


SUBJECT = Subject("user_sections", private=["user_sections"])


class Fields(FieldsOf, subject=SUBJECT):
    user_sections: Owned[str, UserSection] = NONE_OWNED


def value_of(section: Section[Any], record: UserSection | None) -> Any:
    if record is None or record.value is None:
        return section.initial
    return load_value(orjson.loads(record.value), section.classes)


def fold_for_users(section: Section[Any], state: State, event: Event, at: float) -> State:
    """An event with no user is the shared value's. One of the library's is also every user's."""
    if (user := owner_of(event)) is None:
        state = fold_shared(section, state, event, at)
        for record in _records(section, state) if isinstance(event, Internal) else ():
            state = _fold(section, state, record, event, at)
        return state
    if isinstance(event, UserErased):
        return state
    own = state.user_sections.get(scoped(section.key, user))
    return _fold(section, state, own or UserSection(user=user, section=section.key), event, at)


def _records(section: Section[Any], state: State, user: str | None = None) -> list[UserSection]:
    return [each for each in _records_of(state, user) if each.section == section.key]


def _records_of(state: State, user: str | None) -> Iterable[UserSection]:
    """One user's, or else those of all who are in memory."""
    return (state.user_sections if user is None else state.user_sections.of(user)).values()


def _hears_all(section: Section[Any]) -> bool:
    return any(issubclass(each, Internal) or each is Event for each in section.events)


def _fold(
    section: Section[Any], state: State, record: UserSection, event: Event, at: float
) -> State:
    before = value_of(section, record)
    after = call(section, state, "fold", before, event)
    if after is FAILED:
        return _keep(state, evolve(record, unsure=True, label=section.name))
    value = orjson.dumps(dump_value(after, section.classes)).decode()
    record = evolve(record, value=value, hears_all=_hears_all(section))
    if not isinstance(event, Internal):
        reading = SourceRecord(every=float(section.every), read_at=at) if section.sample else None
        record = evolve(record, unsure=False, reading=reading)
    if (news := call(section, state, "news", before, event)) and news is not FAILED:
        state = tell(state, section.key, safe_text(str(news)), at, user=record.user, role="note")
    state, judged = _judge(section, state, record, after, "cleared", at)
    record = judged or evolve(record, unsure=True)
    reports = call(section, state, "reports", after)
    listed = list(writable(reports)) if reports and reports is not FAILED else []
    record = evolve(record, reports=orjson.dumps(listed).decode())
    return _keep(state, _with_line(section, state, record, after))


def _judge(
    section: Section[Any], state: State, record: UserSection, value: Any, gone_as: str, at: float
) -> tuple[State, UserSection | None]:
    """Bring the user's problems into line with their value. `None` if that fails: they stand."""
    if (found := call(section, state, "problems", value)) is FAILED:
        return state, None
    before, user = record.problems, record.user
    state, slots = keep_in_line(state, section.key, found, before, user, gone_as, at)
    return state, evolve(record, problems=slots)


def _with_line(section: Section[Any], state: State, record: UserSection, value: Any) -> UserSection:
    said = call(section, state, "line", value, state.now)
    text = "unavailable" if said is FAILED else safe_text(str(said or ""), 400)
    if (text, section.name) == (record.text, record.label):
        return record
    return evolve(record, label=section.name, text=text, said_at=state.now)


def _keep(state: State, record: UserSection) -> State:
    key = scoped(record.section, record.user)
    if state.user_sections.get(key) == record:
        return state
    return keep_owned(state, "user_sections", key, record)


def renew_lines(
    section: Section[Any], state: State, event: Tick | Configured | UserRead, at: float
) -> State:
    for record in _records(section, state, owner_of(event)):
        try:
            renewed = _with_line(section, state, record, value_of(section, record))
        except (LookupError, TypeError, ValueError):
            if isinstance(event, Tick):
                raise
            # It was stored when the section's classes were different.
            state = withdraw(state, section.key, record.problems, "no longer checked", at)
            renewed = evolve(record, value=None, text="", problems=(), unsure=True)
        if renewed.hears_all != _hears_all(section):
            renewed = evolve(renewed, hears_all=not renewed.hears_all)
        if not isinstance(event, Tick) and renewed.problems:
            value = value_of(section, renewed)
            state, judged = _judge(section, state, renewed, value, "no longer checked", at)
            renewed = judged or renewed
        state = _keep(state, renewed)
    return state


def restore_user_sections(
    state: State, loaded: Collection[str], at: float, user: str | None = None
) -> State:
    for record in _records_of(state, user):
        if record.section not in loaded:
            state = withdraw(state, record.section, record.problems, "no longer checked", at)
            state = _keep(state, evolve(record, problems=()))
        elif record.reading:
            state = _keep(state, evolve(record, reading=evolve(record.reading, restored=True)))
    return state


@SUBJECT.due("user_sections")
def _due(state: State, record: UserSection) -> Iterator[float]:
    if record.hears_all:
        yield AT_ONCE
