"""Lines that are rendered again only when a field of the state that they were made of has changed.

A renderer is a pure function and the state is immutable, so the same objects give the same lines.
"""

from typing import Any, cast

from ambient_awareness.renderers.line import Line, Slot
from ambient_awareness.renderers.profiles import Audience, Profile
from ambient_awareness.state.model import State


class _Noted:
    """Stands in for a state. Its own attributes are the fields that have been read."""

    __slots__ = ("__dict__", "_state")

    def __init__(self, state: State) -> None:
        self._state = state

    def __getattr__(self, name: str) -> Any:
        value = self.__dict__[name] = getattr(self._state, name)
        return value


class KeptLines:
    """Those that all readers in a profile share. Any thread."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, Profile], tuple[dict[str, Any], list[Line]]] = {}

    def of(self, slot: Slot, state: State, profile: Profile) -> list[Line]:
        if kept := self._kept.get(key := (slot.section, profile)):
            for name, value in kept[0].items():
                if getattr(state, name) is not value:
                    break
            else:
                return kept[1]
        noted = _Noted(state)
        lines = slot.lines(cast(State, noted), Audience(None, profile))
        self._kept[key] = vars(noted), lines
        return lines
