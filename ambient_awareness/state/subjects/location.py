"""A user's habits, departure advisory and weather."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambient_awareness.events import DepartureAdvised, DepartureCleared, LocalWeather, PlaceHabits
from ambient_awareness.state.mappings import folds
from ambient_awareness.state.subjects.users import update_user

if TYPE_CHECKING:
    from ambient_awareness.state.model import State


_MAX_HABITS = 8


def _change(state: State, user: str, **changes: object) -> State:
    """A result that was under way when its user was erased must not bring them back."""
    return update_user(state, user, **changes) if user in state.users else state


@folds(PlaceHabits)
def _habits(state: State, event: PlaceHabits, at: float) -> State:
    return _change(state, event.user, habits=tuple(h[:250] for h in event.habits[:_MAX_HABITS]))


@folds(DepartureAdvised)
def _advised(state: State, event: DepartureAdvised, at: float) -> State:
    return _change(state, event.user, departure=event)


@folds(DepartureCleared)
def _cleared(state: State, event: DepartureCleared, at: float) -> State:
    return _change(state, event.user, departure=None)


@folds(LocalWeather)
def _weather(state: State, event: LocalWeather, at: float) -> State:
    return _change(state, event.user, weather=event)
