"""Where users have to be, and the one reminder of each, until that time has come."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from ambient_awareness.events import (
    Commitment,
    CommitmentCancelled,
    CommitmentDue,
    Configured,
    DepartureAdvised,
    Event,
    Tick,
)
from ambient_awareness.events.base import LIBRARY, owned_by
from ambient_awareness.events.clipping import head
from ambient_awareness.events.fields import offset_of, zone_named
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.by_user import NONE_OWNED, Owned, owned
from ambient_awareness.state.core.expiry import TIMED, in_memory_from, wake_by
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.news_log import HIGH, LOW, Feed
from ambient_awareness.state.core.users import update_user
from ambient_awareness.state.durations import DAY
from ambient_awareness.state.people.presence import zone_of
from ambient_awareness.state.subject import FieldsOf, State, Subject

_MAX_NAME = 50  # Of a title or a place in the news, whose time must not be cut off.
_LEAST_NOTICE = 60  # A reminder for the very start has this long to be heard as one.
# In the key of a calendar's commitment, and so in the subject of its news.
_CALENDAR = re.compile(r":id calendar-([0-9a-f]{12})-[0-9a-f]{12}-")

SUBJECT = Subject("commitments", private=["commitments", "reminders"])

Plan = Commitment | CommitmentDue


class Fields(FieldsOf, subject=SUBJECT):
    commitments: Owned[str, Commitment] = NONE_OWNED
    reminders: Owned[str, CommitmentDue] = NONE_OWNED  # Those that were sent, by the same keys.
    calendars: tuple[str, ...] | None = None  # Their ids, or `None` if there never were any.


def calendar_prefix(calendar: str) -> str:
    """How the ids of its commitments begin."""
    return f"calendar-{calendar}-"


def key_of(event: Plan | CommitmentCancelled) -> str:
    """With no id, the same title on the same day is a change of plan."""
    if not (isinstance(event, CommitmentCancelled) or event.id):
        return owned(f"{event.starts_at // DAY:.0f} {event.title}", event.user)
    return owned(f"id {event.id}", event.user)


def _due_at(plan: Plan) -> float:
    return plan.starts_at if plan.all_day else plan.starts_at - plan.remind


def _past_at(plan: Plan) -> float:
    return plan.starts_at + DAY if plan.all_day else plan.starts_at


def _is_reminded(state: State, key: str, commitment: Commitment) -> bool:
    sent = state.reminders.get(key)
    return sent is not None and sent.starts_at == commitment.starts_at


@SUBJECT.folds(Commitment)
def _commitment(state: State, event: Commitment, at: float) -> State:
    key = key_of(event)
    before = state.commitments.get(key)
    is_known = before is not None and before.starts_at == event.starts_at
    if is_known or _past_at(event) > state.now:
        state = keep_owned(state, "commitments", key, event, section="user")
        state = wake_by(state, [_due_at(event), event.starts_at])
    else:
        state = evolve(state, commitments=state.commitments.without(key))
    if before is None or state.is_first_release:
        return state
    if not is_known:
        state = evolve(state, reminders=state.reminders.without(key))
        text = f"'{_name(event.title)}' moved from {_when(state, before)} to {_when(state, event)}"
        return tell(state, "user", text, at, subject=key, user=event.user)
    if event.place != before.place and _is_reminded(state, key, event) and not event.all_day:
        text = f"'{_name(event.title)}' at {_when(state, event)} has changed place"
        text += f" to {_name(event.place)}" if event.place else ""
        # It takes the place of the reminder, which some readers have heard and others have not.
        return _tell_until_past(state, event, text, "the change of place was not told here", at)
    return state


@SUBJECT.folds(CommitmentCancelled)
def _cancelled(state: State, event: CommitmentCancelled, at: float) -> State:
    key = key_of(event)
    if (before := state.commitments.get(key)) is None:
        return state
    commitments, reminders = state.commitments.without(key), state.reminders.without(key)
    state = evolve(state, commitments=commitments, reminders=reminders)
    text = f"'{_name(before.title)}' at {_when(state, before)} is cancelled"
    return tell(state, "user", text, at, subject=key, user=event.user)


def decide(before: State, event: Event, after: State) -> list[CommitmentDue]:
    """What is due by this event. A tick forgets what is past, so that is looked for `before` it."""
    if isinstance(event, Commitment):
        state, key = after, key_of(event)
        found = [(key, state.commitments[key])] if key in state.commitments else []
    elif isinstance(event, TIMED):
        state, found = before, list(before.commitments.items())
    else:
        return []
    return [
        CommitmentDue(
            title=each.title,
            starts_at=each.starts_at,
            place=each.place,
            id=each.id,
            remind=each.remind,
            all_day=each.all_day,
            at=after.now,
            source=LIBRARY,
            **owned_by(each.user),
        )
        for key, each in found
        if _due_at(each) <= after.now
        if not (after.is_first_release or _is_reminded(state, key, each) or _is_left(after, key))
    ]


@SUBJECT.folds(CommitmentDue)
def _remind(state: State, event: CommitmentDue, at: float) -> State:
    """Only this makes the news, so a recording from before reminders keeps its numbers."""
    key, when = key_of(event), _when(state, event)
    if key in state.commitments:
        state = keep_owned(state, "reminders", key, event)
    if event.all_day:
        text, ends = f"{_what(event)} is on {when}, all day", _past_at(event)
        return tell(
            state, "user", text, at, subject=key, importance=LOW, user=event.user, expires_at=ends
        )
    text = f"{_what(event)} starts at {when}"
    return _tell_until_past(state, event, text, "the user was not reminded here", at)


def _tell_until_past(state: State, plan: Plan, text: str, missed: str, at: float) -> State:
    return tell(
        state,
        "user",
        text,
        at,
        subject=key_of(plan),
        importance=HIGH,
        user=plan.user,
        past_at=max(plan.starts_at, _due_at(plan) + _LEAST_NOTICE),
        past_text=f"{_what(plan)} is past: it started at {_when(state, plan)}, and {missed}",
    )


def _what(plan: Plan) -> str:
    return f"'{_name(plan.title)}'" + (f" at {_name(plan.place)}" if plan.place else "")


def _name(text: str) -> str:
    """Anyone may send an invitation, so it can neither close its quotes nor begin another item."""
    return re.sub(r"\B'|'\B", "\u2019", head(text, _MAX_NAME)).replace(";", ",")


def _when(state: State, plan: Plan) -> str:
    """With its date, as it may be read on another day, and for everyone with its offset."""
    zone = zone_named(zone_of(state, plan.user or ""))
    if plan.all_day:  # By its noon, as its day may have begun in another zone than the user's.
        return f"{datetime.fromtimestamp(plan.starts_at + DAY / 2, zone):%Y-%m-%d}"
    moment = datetime.fromtimestamp(plan.starts_at, zone)
    return f"{moment:%Y-%m-%d %H:%M}" + ("" if plan.user else f" UTC{offset_of(moment)}")


@SUBJECT.folds(Configured)
def _configured(state: State, event: Configured, at: float) -> State:
    if event.calendars is None or event.calendars == (state.calendars or ()):
        return state
    return without_leftovers(evolve(state, calendars=event.calendars))


def with_calendars(state: State, configured: Configured) -> State:
    """For a state from a store, whose users may have been away when the calendars changed."""
    return without_leftovers(_configured(state, configured, state.now))


def without_leftovers(state: State, users: Iterable[str] | None = None) -> State:
    """What came from a calendar that is no longer configured goes, and nobody is told."""
    if state.calendars is None:
        return state
    for owner in (None, *state.users) if users is None else users:
        for field in SUBJECT.private:
            plans = getattr(state, field)
            if left := [key for key in plans.of(owner) if _is_left(state, key)]:
                state = evolve(state, **{field: plans.without(*left)})
        if owner is None:
            state = evolve(state, news=_news_kept(state, state.news))
        else:
            state = _without_word_of_leftovers(state, owner)
    return state


def _is_left(state: State, key: str) -> bool:
    found = _CALENDAR.search(key)
    return bool(found and state.calendars is not None and found[1] not in state.calendars)


def _news_kept(state: State, news: Feed) -> Feed:
    kept = tuple(i for i in news if not (i.section == "user" and _is_left(state, i.subject)))
    return kept if len(kept) < len(news) else news


def names_another(advice: DepartureAdvised, plans: Iterable[Commitment]) -> bool:
    """Whether it is for a commitment that is not one of these. Advice on a habit names none."""
    if not advice.title:
        return False
    return (advice.title, advice.arrive_at) not in ((each.title, each.starts_at) for each in plans)


def _without_word_of_leftovers(state: State, name: str) -> State:
    """Advice on when to leave names its commitment too."""
    user = state.users[name]
    news, advice = _news_kept(state, user.news), user.departure
    plans = state.commitments.visible_to(name)
    if advice and advice.source == LIBRARY and names_another(advice, plans):
        news, advice = tuple(item for item in news if item.section != "departure"), None
    if news is user.news and advice is user.departure:
        return state
    return update_user(state, name, news=news, departure=advice)


@SUBJECT.folds(Tick)
def _forget_past_commitments(state: State, event: Tick, at: float) -> State:
    for field in SUBJECT.private:
        plans = getattr(state, field)
        if past := [key for key, each in plans.items() if _past_at(each) <= at]:
            state = evolve(state, **{field: plans.without(*past)})
    return state


@SUBJECT.folds(*TIMED)
def _wake_for_the_next(state: State, event: Event, at: float) -> State:
    """Also at a start, when the news of it is worded anew."""
    plans = state.commitments.values()
    return wake_by(state, (t for each in plans for t in (_due_at(each), each.starts_at)))


@SUBJECT.due("commitments")
def _due(state: State, commitment: Commitment) -> Iterator[float]:
    if _is_reminded(state, key_of(commitment), commitment):
        yield _past_at(commitment)
    else:
        yield in_memory_from(state, _due_at(commitment))
