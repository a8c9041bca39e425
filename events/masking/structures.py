"""Making all the text within a value safe: its fields, keys and items, however deep."""

import copy
import dataclasses
import shlex
from collections import deque
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

from ambient_awareness.events.clipping import abridged
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.events.masking import MASK, mask, safe_text
from ambient_awareness.events.masking.names import is_secret_entry, is_secret_field
from ambient_awareness.events.masking.values import is_odd
from ambient_awareness.events.origin import is_ours

_PLAIN = frozenset({type(None), bool, int, float})
_HOLDERS = frozenset({tuple, FrozenDict})  # Most of an event's are empty.


# Names, keys and states come again and again, and looking one up is quicker than scanning it.
@lru_cache(maxsize=4096)
def _is_harmless(text: str) -> bool:
    return safe_text(text) == text


def scrubbed_fields(record: object) -> dict[str, object]:
    """The fields that have to change, with their safe values."""
    kind: type = type(record)
    return _changes(record.__dict__.items(), is_hosts=not is_ours(kind))


def _changes(fields: Iterable[tuple[str, Any]], is_hosts: bool = True) -> dict[str, object]:
    changes: dict[str, object] = {}
    for name, value in fields:
        kind = type(value)
        if kind in _PLAIN or (kind in _HOLDERS and not value):
            continue
        if is_hosts and kind is str and value and is_secret_field(name, value):
            changes[name] = MASK
        elif (clean := scrubbed(value, is_hosts)) is not value:
            changes[name] = clean
    return changes


def scrubbed(value: Any, is_hosts: bool = True) -> Any:
    """The value with all its text made safe; the same object when it was safe already.

    A host's list may be a command line or a header. The library's own hold names, as of files.
    """
    kind: type = type(value)
    if kind is str:
        if len(value) < 200 and _is_harmless(value):
            return value
        clean: Any = safe_text(value, cut=abridged)
    elif kind in _PLAIN or (kind is FrozenDict and _is_plain_table(value)):
        return value
    elif kind in (tuple, list, set, frozenset, deque):
        items = [scrubbed(each, is_hosts) for each in value]
        if is_hosts and kind in (tuple, list):
            _mask_by_neighbours(items)
        clean = deque(items, value.maxlen) if kind is deque else kind(items)
    elif isinstance(value, dict):
        clean = _table(value, is_hosts)
    elif kind is bytes:
        clean = mask(value.decode("latin-1")).encode("latin-1")
    elif isinstance(value, tuple) and hasattr(value, "_make"):
        fields: dict[str, Any] = value._asdict()  # type: ignore[attr-defined]
        clean = value._make((fields | _changes(fields.items(), not is_ours(kind))).values())
    else:
        return _record(value)
    return value if clean == value else clean


def _record(value: Any) -> Any:
    if not dataclasses.is_dataclass(value):
        # A pydantic model is known by its method, as importing the class would slow a start.
        changes = _changes(value) if hasattr(value, "model_copy") else None
        return value.model_copy(update=changes) if changes else value
    if hasattr(value, "__dict__"):
        changes = scrubbed_fields(value)
        return evolve(value, **changes) if changes else value
    fields = [(each.name, getattr(value, each.name)) for each in dataclasses.fields(value)]
    if changes := _changes(fields):
        value = copy.copy(value)
        for name, clean in changes.items():
            object.__setattr__(value, name, clean)
    return value


def _is_plain_table(table: Mapping[Any, Any]) -> bool:
    """Numbers by harmless names, as most samples hold."""
    return all(type(each) in _PLAIN and scrubbed(key) is key for key, each in table.items())


def _table(table: dict[Any, Any], is_hosts: bool) -> dict[Any, Any]:
    # As in {"name": "DB_PASSWORD", "value": …}.
    named = table.get("name") or table.get("key")
    entries = {
        scrubbed(key): _entry(named if key == "value" else key, each, is_hosts)
        for key, each in table.items()
    }
    if type(table) is dict:
        return entries
    if isinstance(table, FrozenDict):
        return FrozenDict(entries)
    clean = copy.copy(table)
    clean.clear()
    clean.update(entries)
    return clean


def _entry(key: object, value: Any, is_hosts: bool) -> Any:
    if not is_hosts:  # The key is a path or a mount, which may well be called `auth-token`.
        return scrubbed(value, is_hosts)
    if type(value) is str and is_secret_entry(key, value):
        return MASK
    if type(value) in (list, tuple):
        # A header or a query holds its one value in a list. Several words are rather names.
        value = type(value)(
            MASK
            if type(each) is str
            and is_secret_entry(key, each)
            and (len(value) == 1 or is_odd(each[:200]))
            else each
            for each in value
        )
    return scrubbed(value)


def _mask_by_neighbours(items: list[Any]) -> None:
    """A name and its value, or a flag and its argument."""
    if not all(type(each) is str for each in items):
        return
    # Two plain words, as in ("password", "email"), are both names unless the first is a header.
    is_pair = len(items) == 2 and is_secret_field(items[0][:200], items[1])
    if is_pair and ("-" in items[0] or items[0].isupper() or is_odd(items[1][:200])):
        items[1] = MASK
    for index, (before, word) in enumerate(pairwise(items), 1):
        if before.startswith("-") or word.startswith("-p"):
            start, quoted = " ".join([*items[: min(2, index - 1)], before]), shlex.quote(word)
            if not mask(f"{start[:400]} {quoted}").endswith(quoted):
                items[index] = MASK
