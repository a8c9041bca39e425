"""Stored fields by path, which no class or module name is a part of.

A path starts at a field of `State`, or at an event's `<kind>`. It goes on with `.name` for a
record's field, `.*` for a mapping's entries, `[*]` for a list's, and `[0]` for a tuple's position.
"""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

from ambient_awareness import events
from ambient_awareness.state import State
from ambient_awareness.state.by_user import Owned, owner_in

FIXTURES = Path(__file__).parent.parent / "fixtures"
REQUIRED = dataclasses.MISSING
KINDS = {
    each.kind: each
    for each in (getattr(events, name) for name in events.__all__)
    if isinstance(each, type) and issubclass(each, events.Event) and each is not events.Event
}


def declared():
    """Each path in today's types, with what is pinned about it and its default."""
    yield from _inside(State, "")
    for kind, each in KINDS.items():
        yield from _inside(each, f"<{kind}>")


def _inside(kind, path):
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        for each in arguments:
            yield from _inside(each, path)
    elif origin is Literal:
        yield from ((path, f"= {each}", REQUIRED) for each in arguments)
    elif isinstance(origin, type) and issubclass(origin, Mapping):
        yield from _at(arguments[1], f"{path}.*")
    elif origin is tuple and arguments[-1] is ...:
        yield from _at(arguments[0], f"{path}[*]")
    elif origin is tuple:
        for index, each in enumerate(arguments):
            yield from _at(each, f"{path}[{index}]", _scalars(each))
    elif hasattr(kind, "_fields"):
        for index, (name, each) in enumerate(get_type_hints(kind).items()):
            default = kind._field_defaults.get(name, REQUIRED)
            yield from _at(each, f"{path}[{index}]", name, default)
    elif dataclasses.is_dataclass(kind):
        hints = get_type_hints(kind)
        for field in dataclasses.fields(kind):
            if field.repr:  # The others are coordinates, which are never written.
                make = field.default_factory
                default = field.default if make is dataclasses.MISSING else make()
                yield from _at(hints[field.name], f"{path}.{field.name}".lstrip("."), "", default)


def _at(kind, path, note="", default=REQUIRED):
    yield path, note, default
    yield from _inside(kind, path)


def _scalars(kind):
    """A position with no name is known by its type."""
    choices = get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]
    names = [each.__name__ for each in choices if each in (bool, int, float, str, NoneType)]
    return (
        f"({' or '.join(names).replace('NoneType', 'null')})" if names[:1] != ["NoneType"] else ""
    )


def lines():
    return [f"{path} {note}".rstrip() for path, note, _ in declared()]


# What a step of `upcast` takes elsewhere. `test_format_2.py` checks that it arrives.
MOVED = re.compile(r"(workspaces\.[^ ]*\.(noticed|noticed_from)|tells_unmatched)\b")
_RELEASED = (FIXTURES / "format-1-full" / "fields.txt").read_text("utf-8").splitlines()
PINNED = [line for line in _RELEASED if not MOVED.match(line)]
PATHS = {line.partition(" ")[0] for line in PINNED}
_NAMES = {path: note for path, _, note in (e.partition(" ") for e in PINNED) if note.isidentifier()}


def pairs(stored, loaded, path=""):
    """Each stored value with its path, and with the attribute that has its pinned name."""
    yield path, stored, loaded
    if path == "custom":  # A section's value has a form of its own.
        return
    if isinstance(stored, dict) and f"{path}.*" in PATHS:
        keys = list(loaded), list(stored)
        if isinstance(loaded, Owned):  # Its order is that of each owner's entries.
            keys = [sorted(each, key=lambda k: owner_in(k, loaded[k]) or "") for each in keys]
        assert keys[0] == keys[1], f"{path} has other keys, or another order"
        for key, each in stored.items():
            yield from pairs(each, loaded[key], f"{path}.*")
    elif isinstance(stored, dict):
        for name, each in stored.items():
            if not MOVED.match(inner := f"{path}.{name}".lstrip(".")):
                yield from pairs(each, getattr(loaded, name), inner)
    elif isinstance(stored, list) and f"{path}[*]" in PATHS:
        for each, value in zip(stored, loaded, strict=True):
            yield from pairs(each, value, f"{path}[*]")
    elif isinstance(stored, list):
        for index, each in enumerate(stored):
            name = _NAMES.get(inner := f"{path}[{index}]")
            yield from pairs(each, getattr(loaded, name) if name else loaded[index], inner)


def misplaced(stored, loaded, path=""):
    """The paths at which an attribute does not hold what was stored under its name."""
    return [
        inner
        for inner, value, attribute in pairs(stored, loaded, path)
        if not isinstance(value, dict | list) and value != attribute
    ]


def lost(stored, dumped, path=""):
    """The places in `stored` that `dumped` lacks or differs at. It may have more fields."""
    if MOVED.match(path.lstrip(".")):
        return []
    if isinstance(stored, dict) and isinstance(dumped, dict):
        inside = [(f"{path}.{key}", each, dumped.get(key, ...)) for key, each in stored.items()]
    elif isinstance(stored, list) and isinstance(dumped, list) and len(dumped) >= len(stored):
        inside = [(f"{path}[{index}]", each, dumped[index]) for index, each in enumerate(stored)]
    elif dumped is ... and stored in (None, {}, []):  # A snapshot leaves out what is empty.
        return []
    else:
        return [] if stored == dumped else [path.lstrip(".")]
    return [place for inner, one, other in inside for place in lost(one, other, inner)]
