"""A user's words, and where they were, go at `retain_days`: here, and wherever else they are."""

from collections.abc import Iterator

from ambient_awareness.events import (
    Configured,
    Event,
    Heartbeat,
    Note,
    PlaceHabits,
    Tick,
    TurnCommitted,
    UserMessage,
)
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.core.news_log import Item
from ambient_awareness.state.core.users import User
from ambient_awareness.state.durations import DAY, HOUR
from ambient_awareness.state.subject import FieldsOf, State, Subject

LEARNED = "job:"  # The start of the key of a note on what a model made of a user's words.

SUBJECT = Subject("retention")


class Fields(FieldsOf, subject=SUBJECT):
    words_since: Instant = 0.0  # No user has older words.


def kept_from(now: float, days: float, longest_step: float = HOUR) -> float:
    """What is older must go. It moves in steps, and early, as each step may rewrite files."""
    step = min(days * DAY / 100, longest_step)
    return ((now - days * DAY) // step + 1) * step


def words_kept_from(state: State) -> float:
    return kept_from(state.now, state.settings.retain_days)


def holds_words(event: Event) -> bool:
    if isinstance(event, Note):
        return event.user is not None and (event.key or "").startswith(LEARNED)
    return isinstance(event, UserMessage | TurnCommitted | Heartbeat | PlaceHabits)


def is_learned(item: Item) -> bool:
    return item.subject.startswith(f"={LEARNED}")


def word_times(user: User) -> Iterator[float]:
    if user.place and user.placed_at:
        yield user.placed_at
    yield from (each.at for each in user.exchanges)
    yield from (item.at for item in user.news if is_learned(item))


def wordless(user: User, before: float) -> User:
    if not any(at < before for at in word_times(user)):
        return user
    exchanges = tuple(each for each in user.exchanges if each.at >= before)
    news = tuple(item for item in user.news if item.at >= before or not is_learned(item))
    user = evolve(user, exchanges=exchanges, news=news)
    is_placed = (user.placed_at or before) >= before
    return user if is_placed else evolve(user, place=None, placed_at=None)


def without_words(state: State, before: float) -> State:
    """It looks at every user only when one may have words from before then."""
    if state.words_since >= before:
        return state
    users, oldest = state.users, before if state.has_users_away else state.now
    for name, user in state.users.items():
        if (kept := wordless(user, before)) is not user:
            users = users.replace(name, kept)
        oldest = min([oldest, *word_times(kept)])
    return evolve(state, users=users, words_since=oldest)


@SUBJECT.folds(Tick, Configured)
def _expire(state: State, event: Event, at: float) -> State:
    return without_words(state, words_kept_from(state))


@SUBJECT.folds(UserMessage, Heartbeat)
def _note_age(state: State, event: Event, at: float) -> State:
    is_kept = not isinstance(event, Heartbeat) or event.place
    return evolve(state, words_since=at) if is_kept and at < state.words_since else state
