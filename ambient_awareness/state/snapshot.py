"""The state as JSON, for recordings and the store.

A field that a snapshot lacks takes its default and an unknown one is ignored. So a release may
add fields with defaults; any other change to `State` needs a step in `upcast.py`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any, get_args, get_origin, get_type_hints

import orjson
from pydantic import TypeAdapter
from pydantic_core import ValidationError

from ambient_awareness.events.base import adapter_of, describe
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.state.by_user import Owned
from ambient_awareness.state.model import State
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.people.section_values import dump_value, load_value
from ambient_awareness.state.trie import GONE, Trie, changes
from ambient_awareness.state.workspace.file_rows import ROW_TYPES, bare, row_differences, with_rows

TYPES: dict[str, Any] = get_type_hints(State)
TYPES |= {name: FrozenDict[str, row] for name, row in ROW_TYPES.items()}  # type: ignore[valid-type]
_BUILDERS: dict[object, Callable[..., Any]] = {
    FrozenDict: FrozenDict,
    Owned: Owned.of_items,
    Trie: Trie,
}
MAPPINGS = {
    name: _BUILDERS[get_origin(t)] for name, t in TYPES.items() if get_origin(t) in _BUILDERS
}
_BLANK = State()

OnLoss = Callable[[str, Exception], None]  # A section's name, and why.
OnDamage = Callable[[str, str, str], None]  # A field, an entry's key in it, and why.


def _raise(section: str, error: Exception) -> None:
    raise ValueError(f"section {section}: {error}") from error


def _refuse(field: str, key: str, cause: str) -> None:
    raise ValueError(f"the snapshot's {field}: {cause}") from None


@cache
def _adapter(field: str) -> TypeAdapter[Any]:
    """For the field's value, or for one entry when it is a mapping."""
    return adapter_of(get_args(TYPES[field])[1] if field in MAPPINGS else TYPES[field])


def dump_part(field: str, value: object) -> Any:
    """One field of the state, or one entry of a mapping. Not for `custom`."""
    return _adapter(field).dump_python(value, mode="json", warnings=False)


def dump_field(field: str, value: Any) -> Any:
    """A whole field, or some entries of one. Not for `custom`."""
    if field in MAPPINGS:
        return {key: dump_part(field, each) for key, each in value.items()}
    return dump_part(field, value)


def load_part(field: str, value: Any) -> Any:
    """What `dump_part` gave. Raises `ValidationError`."""
    return _adapter(field).validate_python(value)


def differences(before: State, after: State) -> Iterator[tuple[str, str, Any]]:
    """Each field, or entry of a mapping, that changed: its field, its key and its value or `GONE`.

    The state is immutable, so what has not changed is the very same object.
    """
    for field, value in vars(after).items():
        old = getattr(before, field)
        if value is old:
            continue
        if field not in MAPPINGS:
            yield field, "", value
            continue
        if field == "workspaces":
            for path, each in changes(old, value):
                yield field, path, each if each is GONE else bare(each)
                yield from row_differences(path, old.get(path), value.get(path))
            continue
        found = value.changes_since(old) if isinstance(value, Owned | Trie) else changes(old, value)
        yield from ((field, key, each) for key, each in found)


def dump_custom(
    state: State, extensions: Iterable[Section[Any]], on_loss: OnLoss
) -> dict[str, Any]:
    dumped = {}
    for section in extensions:
        if section.key in state.custom:
            try:
                value = dump_value(section.value(state), section.classes)
                orjson.dumps(value)  # It refuses lone surrogates, and very deep nesting.
            except (TypeError, RecursionError) as error:
                on_loss(section.name, error)
            else:
                dumped[section.key] = value
    return dumped


def dump_state(
    state: State, extensions: Iterable[Section[Any]] = (), on_loss: OnLoss = _raise
) -> dict[str, Any]:
    """The whole state as plain values that `json` can write, and `load_state` can read.

    `on_loss` hears of each host section whose value cannot be saved.
    """
    data: dict[str, Any] = {}
    for field, value in vars(state).items():
        if field == "custom":
            data[field] = dump_custom(state, extensions, on_loss)
        else:
            data[field] = dump_field(field, value)
    return {field: value for field, value in data.items() if value not in (None, {}, [])}


def snapshot_json(
    state: State, extensions: Iterable[Section[Any]] = (), on_loss: OnLoss = _raise
) -> Iterator[bytes]:
    """One JSON object for `load_state`, in small parts: no long call, and no second copy."""
    yield b'{"custom":%b' % orjson.dumps(dump_custom(state, extensions, on_loss))
    rows: dict[str, list[tuple[str, Any]]] = {}  # They come in turns with their workspaces.
    for field, found in groupby(differences(State(), state), itemgetter(0)):
        entries = (each[1:] for each in found)
        if field == "workspaces" or field in ROW_TYPES:
            for entry in entries:
                rows.setdefault(field, []).append(entry)
                yield b""
        elif field not in MAPPINGS:
            yield b',"%b":%b' % (field.encode(), orjson.dumps(dump_part(field, next(entries)[1])))
        elif field != "custom":
            yield from _mapping_json(field, entries)
    for field, held in rows.items():
        yield from _mapping_json(field, held)
    yield b"}"


def _mapping_json(field: str, entries: Iterable[tuple[str, Any]]) -> Iterator[bytes]:
    yield b',"%b":{' % field.encode()
    for index, (key, value) in enumerate(entries):
        entry = b"%b:%b" % (orjson.dumps(key), orjson.dumps(dump_part(field, value)))
        yield b"," + entry if index else entry
    yield b"}"


def load_state(
    data: Mapping[str, Any],
    extensions: Iterable[Section[Any]] = (),
    on_loss: OnLoss = _raise,
    on_damage: OnDamage = _refuse,
    pace: Callable[[Iterable[Any]], Iterable[Any]] = iter,
) -> State:
    """`on_damage` hears of each field, or entry of a mapping, that is left out as unreadable.

    The entries pass through `pace`, which may let other threads run between them.
    """

    def load(field: str, entries: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        for key, each in pace(entries.items()):
            try:
                yield key, load_part(field, each)
            except ValidationError as error:
                on_damage(field, key, describe(error.errors()[0]))

    fields: dict[str, Any] = {}
    for field, value in data.items():
        if field in MAPPINGS and not isinstance(value, Mapping):
            on_damage(field, "", "must be a JSON object")
        elif field == "custom":
            fields[field] = _load_custom(value, extensions, on_loss)
        elif field in MAPPINGS:
            fields[field] = MAPPINGS[field](load(field, value))
        elif field in TYPES:
            fields.update(load(field, {field: value}))
    rows = {field: fields.pop(field) for field in ROW_TYPES if field in fields}
    if "workspaces" in fields:
        whole = ((path, with_rows(path, each, rows)) for path, each in fields["workspaces"].items())
        fields["workspaces"] = FrozenDict(whole)
    return evolve(_BLANK, **fields)


def types_key(section: Section[Any]) -> str:
    """Where a store keeps `types_of` among the sections' values. No section has such a name."""
    return f"{section.key}\ttypes"


def types_of(section: Section[Any], value: object) -> list[str]:
    """Of `initial` and of the value. A fold may change the type, so each has to be known."""
    return [
        "number" if type(each) in (int, float) else type(each).__name__
        for each in (section.initial, value)
    ]


def _check_type(section: Section[Any], value: object, saved_as: object) -> None:
    wanted, found = types = types_of(section, value)
    if section.initial is not None and wanted != found and saved_as not in (None, types):
        raise TypeError(f"expected {wanted}, found {found}")


def _load_custom(
    data: Mapping[str, Any], extensions: Iterable[Section[Any]], on_loss: OnLoss
) -> FrozenDict[str, Any]:
    values = {}
    for section in extensions:
        if section.key in data:
            try:
                value = load_value(data[section.key], section.classes)
                _check_type(section, value, data.get(types_key(section)))
                values[section.key] = value
            except Exception as error:  # A host's class may raise anything as it is built.
                on_loss(section.name, ValueError(f"its saved value does not fit: {error!r}"))
    return FrozenDict(values)
