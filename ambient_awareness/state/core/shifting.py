"""Moving every time that a state holds, so that durations outlast a step of the clock."""

import dataclasses
import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_args, get_type_hints

from ambient_awareness.events.fields import LAST_TIME, SHIFTS
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.events.origin import is_ours
from ambient_awareness.state.by_user import Owned
from ambient_awareness.state.trie import Trie

T = TypeVar("T")


def shifted(state: T, seconds: float) -> T:
    """Each field that is typed `Instant` or `Stamp` moves, however deep. Dates stay as they are."""

    def within(value: Any) -> Any:
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            changes = changed(type(value), value._asdict())  # type: ignore[attr-defined]
            return value._replace(**changes) if changes else value  # type: ignore[attr-defined]
        if dataclasses.is_dataclass(value) and hasattr(value, "__dict__"):
            changes = changed(type(value), vars(value))
            return evolve(value, **changes) if changes else value
        return _mapped(value, within)

    def changed(kind: Any, fields: dict[str, Any]) -> dict[str, Any]:
        times = time_fields(kind)
        moved = {name: (move if name in times else within)(each) for name, each in fields.items()}
        return {name: each for name, each in moved.items() if each is not fields[name]}

    def move(value: Any) -> Any:
        if not isinstance(value, float):
            return _mapped(value, move)
        # Both ends stand for "never".
        return min(max(0.0, value + seconds), LAST_TIME) if 0 < value < LAST_TIME else value

    moved = within(state)
    expiries = tuple(math.ceil(each + seconds) for each in moved.expiries)
    return evolve(moved, expiries=expiries, stepped=moved.stepped + seconds)  # type: ignore[no-any-return]


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """What does not change stays the very same object, so that it is not stored again."""
    if type(value) is tuple:
        items = tuple(map(change, value))
        return value if all(a is b for a, b in zip(items, value, strict=True)) else items
    if isinstance(value, FrozenDict | Owned | Trie):
        for key, each in list(value.items()):
            if (new := change(each)) is not each:
                value = value.replace(key, new)
    return value


@cache
def time_fields(kind: type) -> frozenset[str]:
    """Of a host's class, only those that it inherits from the library."""
    hints = get_type_hints(next(filter(is_ours, kind.__mro__), object), include_extras=True)
    return frozenset(name for name, hint in hints.items() if _is_time(hint))


def _is_time(hint: object) -> bool:
    return hint is SHIFTS or any(map(_is_time, get_args(hint)))
