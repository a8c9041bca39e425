"""Prometheus Alertmanager. An alert that is polled lasts until a poll misses it, and no longer."""

from ambient_awareness.events import Configured, Problem
from ambient_awareness.state.alerts.problems import put_alert
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.subject import FieldsOf, State, Subject

SOURCE = "alertmanager"
# Alertmanager posts what fires every 4 hours by default, and never the end of a silenced alert.
STALE_AFTER, EXPIRES_AFTER = 5 * HOUR, 25 * HOUR

SUBJECT = Subject("alertmanager", polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    pass


@SUBJECT.folds(Problem)
def _polled(state: State, event: Problem, at: float) -> State:
    alert = state.alerts.get(event.key) if event.user is None else None
    if not (alert and "prometheus:" in event.key):  # A key that was masked has a prefix.
        return state
    if not (alert.is_polled or (event.source == SOURCE and SOURCE in state.sources)):
        return state
    return put_alert(state, alert, is_polled=True, expires_at=None, has_ttl=False, stale_after=None)


@SUBJECT.folds(Configured)
def _no_longer_polled(state: State, event: Configured, at: float) -> State:
    """Only the webhook is left to keep its alerts up, and nothing could end their silences."""
    lapse = {"expires_at": at + EXPIRES_AFTER, "has_ttl": True, "stale_after": STALE_AFTER}
    for alert in () if SOURCE in event.sources else state.alerts.values():
        if alert.is_polled:
            state = put_alert(state, alert, is_polled=False, silenced_until=None, **lapse)
    return state
