"""A person's word on an alert: acknowledged, or silenced for a time."""

from collections.abc import Iterator

from ambient_awareness.events import AlertAcknowledged, AlertSilenced, Tick
from ambient_awareness.events.base import owner_of
from ambient_awareness.events.fields import LAST_TIME, Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.alerts.problems import is_silenced, put_alert, slot_for, tell_of
from ambient_awareness.state.by_user import NONE_OWNED, Owned, scoped
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject("silences", private=["silences"])


class Fields(FieldsOf, subject=SUBJECT):
    silences: Owned[str, Instant] = NONE_OWNED  # A glob on keys, and when its silence ends.


@SUBJECT.folds(AlertAcknowledged)
def _acknowledged(state: State, event: AlertAcknowledged, at: float) -> State:
    if (alert := state.alerts.get(slot_for(state, event.key, owner_of(event)))) is None:
        return state
    until = LAST_TIME if event.seconds is None else at + event.seconds
    return put_alert(state, alert, acknowledged_until=until)


@SUBJECT.folds(AlertSilenced)
def _silenced(state: State, event: AlertSilenced, at: float) -> State:
    key = scoped(event.key, owner_of(event))
    return _end_silences(keep_owned(state, "silences", key, at + event.seconds), event, at)


@SUBJECT.folds(Tick)
def _end_silences(state: State, event: object, at: float) -> State:
    """What still stands when a silence ends is news again."""
    over = [pattern for pattern, until in state.silences.items() if until <= at]
    if not over:
        return state
    hushed = [
        alert
        for alert in state.alerts.values()
        if alert.standing and is_silenced(state, alert.slot, alert.user)
    ]
    state = evolve(state, silences=state.silences.without(*over))
    for alert in hushed:
        state = tell_of(state, alert, f"alert: {alert.text}", at)
    return state


@SUBJECT.folds(Tick)
def _end_reporters_silences(state: State, event: Tick, at: float) -> State:
    for alert in state.alerts.values():
        if alert.silenced_until and alert.silenced_until <= at:
            state = put_alert(state, alert, silenced_until=None)
            state = tell_of(state, alert, f"alert: {alert.text}", at)
    return state


@SUBJECT.due("silences")
def _due(state: State, until: float) -> Iterator[float]:
    yield until
