"""A user's habits, departure advisory and weather."""

from ambient_awareness.events import DepartureAdvised, DepartureCleared, LocalWeather, PlaceHabits
from ambient_awareness.events.clipping import head
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.users import update_user
from ambient_awareness.state.subject import FieldsOf, State, Subject

_MAX_HABITS = 8


SUBJECT = Subject("location")


class Fields(FieldsOf, subject=SUBJECT):
    """None of its own: all of this is part of each `User`."""


def _change(state: State, user: str, **changes: object) -> State:
    """A result that was under way when its user was erased must not bring them back."""
    return update_user(state, user, **changes) if user in state.users else state


@SUBJECT.folds(PlaceHabits)
def _habits(state: State, event: PlaceHabits, at: float) -> State:
    return _change(
        state, event.user, habits=tuple(head(h, 250) for h in event.habits[:_MAX_HABITS])
    )


@SUBJECT.folds(DepartureAdvised)
def _advised(state: State, event: DepartureAdvised, at: float) -> State:
    if event.wakes and event.user in state.users:
        state = tell(state, "departure", "-", at, subject="advice", user=event.user, role="cue")
    return _change(state, event.user, departure=event)


@SUBJECT.folds(DepartureCleared)
def _cleared(state: State, event: DepartureCleared, at: float) -> State:
    return _change(state, event.user, departure=None)


@SUBJECT.folds(LocalWeather)
def _weather(state: State, event: LocalWeather, at: float) -> State:
    return _change(state, event.user, weather=event)
