"""Where users have to be, until that time has come."""

from collections.abc import Iterator
from datetime import datetime

from ambient_awareness.events import Commitment, CommitmentCancelled, Tick
from ambient_awareness.events.fields import offset_of, zone_named
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.by_user import NONE_OWNED, Owned, owned
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.durations import DAY
from ambient_awareness.state.people.presence import zone_of
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject("commitments", private=["commitments"])


class Fields(FieldsOf, subject=SUBJECT):
    commitments: Owned[str, Commitment] = NONE_OWNED


def key_of(event: Commitment | CommitmentCancelled) -> str:
    """With no id, the same title on the same day is a change of plan."""
    if isinstance(event, Commitment) and not event.id:
        return owned(f"{event.starts_at // DAY:.0f} {event.title}", event.user)
    return owned(f"id {event.id}", event.user)


@SUBJECT.folds(Commitment)
def _commitment(state: State, event: Commitment, at: float) -> State:
    key = key_of(event)
    before = state.commitments.get(key)
    state = keep_owned(state, "commitments", key, event, section="user")
    if before is None or before.starts_at == event.starts_at or state.is_first_release:
        return state
    text = f"'{event.title}' moved from {_when(state, before)} to {_when(state, event)}"
    return tell(state, "user", text, at, subject=key, user=event.user)


@SUBJECT.folds(CommitmentCancelled)
def _cancelled(state: State, event: CommitmentCancelled, at: float) -> State:
    key = key_of(event)
    if (before := state.commitments.get(key)) is None:
        return state
    state = evolve(state, commitments=state.commitments.without(key))
    text = f"'{before.title}' at {_when(state, before)} is cancelled"
    return tell(state, "user", text, at, subject=key, user=event.user)


def _when(state: State, commitment: Commitment) -> str:
    """With its date, as it may be read on another day, and for everyone with its offset."""
    zone = zone_named(zone_of(state, commitment.user or ""))
    moment = datetime.fromtimestamp(commitment.starts_at, zone)
    return f"{moment:%Y-%m-%d %H:%M}" + ("" if commitment.user else f" UTC{offset_of(moment)}")


@SUBJECT.folds(Tick)
def _forget_past_commitments(state: State, event: Tick, at: float) -> State:
    past = [key for key, each in state.commitments.items() if each.starts_at <= at]
    return evolve(state, commitments=state.commitments.without(*past)) if past else state


@SUBJECT.due("commitments")
def _due(state: State, commitment: Commitment) -> Iterator[float]:
    yield commitment.starts_at
