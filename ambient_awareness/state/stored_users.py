"""A user's part of the state, which a store keeps apart and gives back when it is needed.

The fold never asks for a user. Whoever drives it folds a `UserRead` first, so a recording has all
that a replay needs. Reading makes up for what the user missed: expiries, restarts, clock steps.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import orjson
from pydantic_core import ValidationError

from ambient_awareness.events.base import expiry_of
from ambient_awareness.events.core import UserPutAway, UserRead
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.state.by_user import Owned
from ambient_awareness.state.core.restarts import restore_samples
from ambient_awareness.state.core.shifting import shifted
from ambient_awareness.state.core.users import NOBODY, with_user
from ambient_awareness.state.model import SUBJECTS, State
from ambient_awareness.state.people.commitments import without_leftovers
from ambient_awareness.state.people.retention import word_times, wordless, words_kept_from
from ambient_awareness.state.people.user_sections import restore_user_sections
from ambient_awareness.state.snapshot import dump_field, load_part
from ambient_awareness.state.subject import AT_ONCE, Subject
from ambient_awareness.state.trie import GONE, NO_ENTRIES
from ambient_awareness.state.upcast import format_of, stamp, upcast

SUBJECT = Subject("stored_users")

Part = dict[str, FrozenDict[str, Any]]  # One owner's entries, by field.

_OWNED = [field for each in SUBJECTS for field in each.private]
_KEYED = [field for each in SUBJECTS for field in each.per_user]  # The key "" is shared.
FIELDS = frozenset(_OWNED + _KEYED)
_EXPIRING = {field for each in SUBJECTS for field in each.expiring}
_SAMPLES = {field for each in SUBJECTS for field in each.samples}
_DUE_TIMES = {field: times for each in SUBJECTS for field, times in each.due_times.items()}


def part_of(state: State, owner: str | None) -> Part:
    """With `None`, the shared entries of the fields that users have entries in."""
    fields, key = vars(state), owner or ""
    part = {name: entries for name in _OWNED if (entries := fields[name].of(owner))}
    for name in _KEYED:
        if (value := fields[name].get(key)) is not None:
            part[name] = FrozenDict({key: value})
    return part


def with_parts(state: State, parts: Mapping[str | None, Part]) -> State:
    """With these in place of what their owners had. An empty one takes its owner out."""
    changed: dict[str, dict[str | None, FrozenDict[str, Any]]] = {}
    for owner, part in parts.items():
        had = part_of(state, owner) if owner is None or owner in state.users else {}
        for name in part.keys() | had.keys():
            changed.setdefault(name, {})[owner] = part.get(name, EMPTY)
    fields = {}
    for name, entries in changed.items():
        if isinstance(value := getattr(state, name), Owned):
            fields[name] = value.with_owners(entries)
        else:
            keys = ((owner or "", each) for owner, each in entries.items())
            fields[name] = value.updated((key, each.get(key, GONE)) for key, each in keys)
    return evolve(state, **fields)


def without_users(state: State) -> State:
    shared = part_of(state, None)
    owned = {name: Owned(shared.get(name, EMPTY)) for name in _OWNED}
    keyed = {name: NO_ENTRIES.updated(shared.get(name, EMPTY).items()) for name in _KEYED}
    return evolve(state, **owned, **keyed)


def changed_users(before: State, after: State) -> list[str]:
    """Those of `after` whose parts are not the very same in both."""
    old, new, names = vars(before), vars(after), set[str | None]()
    for name in _OWNED:
        names.update(new[name].owners_changed_since(old[name]))
    for name in _KEYED:
        names.update(key for key, _ in new[name].changes_since(old[name]))
    return sorted(name for name in names if name and name in after.users)


def has_shared_changes(before: State, after: State, field: str) -> bool:
    old, new = getattr(before, field), getattr(after, field)
    return bool(old.get("") != new.get("") if field in _KEYED else old.of(None) is not new.of(None))


def is_unchanged(before: State, after: State, user: str) -> bool:
    old, new = part_of(before, user), part_of(after, user)
    return old.keys() == new.keys() and all(
        old[name][user] is entries[user] if name in _KEYED else old[name] is entries
        for name, entries in new.items()
    )


def due_at(state: State, part: Part) -> float | None:
    """When a tick next has work to do for this user, who must be in memory from then on."""

    def times() -> Iterator[float | None]:
        for name, entries in part.items():
            if name in _EXPIRING:
                yield from map(_expiry, entries.values())
            if due := _DUE_TIMES.get(name):
                yield from (at for each in entries.values() for at in due(state, each))

    return min((at for at in times() if at is not None), default=None)


def _expiry(entry: Any) -> float | None:
    return expiry_of(getattr(entry, "event", entry))


class StoredUser(NamedTuple):
    """A store finds users by its two times, which leave out `State.stepped` and so never move."""

    name: str
    json: bytes
    due_at: float | None
    words_at: float | None  # The time of their oldest words.


def dump_user(state: State, name: str, *, with_exchanges: bool = True) -> StoredUser:
    part, user = part_of(state, name), state.users[name]
    if not with_exchanges:
        part["users"] = FrozenDict({name: (user := evolve(user, exchanges=()))})
    data = {field: dump_field(field, entries) for field, entries in part.items()}
    about = stamp() | {"user": name, "restarts": state.restarts, "stepped": state.stepped}
    due, words = due_at(state, part), min(word_times(user), default=None)
    if due is not None and due <= state.now:  # They stay in memory, so a start must read them.
        due = AT_ONCE
    due, words = (None if at is None else at - state.stepped for at in (due, words))
    return StoredUser(name, orjson.dumps(about | {"state": data}), due, words)


def due_by(state: State, now: float) -> tuple[float, float]:
    """Users whose `due_at` is at most the first, or whose `words_at` is below the second."""
    return now - state.stepped, words_kept_from(evolve(state, now=now)) - state.stepped


class LoadedUser(NamedTuple):
    name: str
    part: Part
    restarts: int  # As of when it was written.


def name_in(json: str) -> str | None:
    with suppress(ValueError, LookupError, TypeError):
        return str(orjson.loads(json)["user"])
    return None


def load_user(
    state: State, json: str, on_damage: Callable[[str], object] = lambda field: None
) -> LoadedUser:
    """An entry that cannot be read is left out. Raises `ValueError` when none of it can be."""
    try:
        stored = orjson.loads(json)
        data = upcast("state", stored["state"], format_of(stored))
        name, restarts = str(stored["user"]), int(stored["restarts"])
        steps = state.stepped - stored["stepped"]
        part = {
            field: FrozenDict(_loaded(field, entries.items(), on_damage))
            for field, entries in data.items()
            if field in FIELDS
        }
    except (LookupError, TypeError, AttributeError):
        raise ValueError("a user's row has the wrong shape") from None
    if name not in part.get("users", ()):
        part["users"] = FrozenDict({name: NOBODY})
    if steps:
        moved = shifted(evolve(State(), **part), steps)
        part = {field: getattr(moved, field) for field in part}
    return LoadedUser(name, part, restarts)


def _loaded(
    field: str, entries: Iterable[tuple[str, Any]], on_damage: Callable[[str], object]
) -> Iterator[tuple[str, Any]]:
    for key, each in entries:
        try:
            yield key, load_part(field, each)
        except ValidationError:
            on_damage(field)


@SUBJECT.folds(UserRead)
def _read(state: State, event: UserRead, at: float) -> State:
    if not event.stored:  # Their row was damaged, so they start anew and replace it.
        return with_user(state, event.user)
    name, part, restarts = load_user(state, event.stored)
    part["users"] = FrozenDict({name: wordless(part["users"][name], words_kept_from(state))})
    for field in part.keys() & _EXPIRING:
        ends = ((key, _expiry(each)) for key, each in part[field].items())
        part[field] = part[field].without(*(key for key, end in ends if end and end <= at))
    if has_restarted := restarts != state.restarts:
        part.pop("agents", None)
    state = restore_samples(with_parts(state, {name: part}), part.keys() & _SAMPLES, name, restarts)
    state = without_leftovers(state, [name])
    return restore_user_sections(state, event.sections, at, name) if has_restarted else state


@SUBJECT.folds(UserPutAway)
def _put_away(state: State, event: UserPutAway, at: float) -> State:
    return evolve(
        with_parts(state, {event.user: {}}),
        has_users_away=True,
        users_lost=state.users_lost + event.is_lost,
    )
