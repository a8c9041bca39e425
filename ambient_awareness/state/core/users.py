"""What belongs to one user."""

import heapq
from collections.abc import Iterable, Iterator
from hashlib import sha256

from ambient_awareness.events import Configured, DepartureAdvised, LocalWeather, UserErased
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.values import Value
from ambient_awareness.state.core.exchanges import Exchanges
from ambient_awareness.state.core.news_log import HIGH, MAX_BOUNDARIES, Cursor, Feed, Item
from ambient_awareness.state.subject import FieldsOf, State, Subject, subjects_in
from ambient_awareness.state.trie import NO_ENTRIES, Trie


class User(Value, kw_only=True):
    """A customer is shown only a part of each section, so such turns have a cursor of their own."""

    cursor: Cursor = Cursor()
    customer_cursor: Cursor | None = None  # Until the two part, it is `cursor`.
    news: Feed = ()  # What only this user may hear.
    exchanges: Exchanges = ()
    spoke_at: Instant | None = None
    answered_at: Instant | None = None  # The end of their last turn beside a workspace.
    seen_at: Instant | None = None
    device: str | None = None
    zone: str | None = None
    locale: str | None = None
    place: str | None = None
    placed_at: Instant | None = None
    habits: tuple[str, ...] = ()
    departure: DepartureAdvised | None = None
    weather: LocalWeather | None = None
    first_number: int = 0  # How far the news had come when they were first seen.
    added_at: Instant = 0.0
    event_ids: FrozenDict[str, Instant] = EMPTY  # See `retries.py`.

    def cursor_of(self, as_customer: bool) -> Cursor:
        return (self.customer_cursor or self.cursor) if as_customer else self.cursor

    @property
    def furthest(self) -> Cursor:
        """How far they have read in any profile."""
        return self.cursor.furthest(self.customer_cursor) if self.customer_cursor else self.cursor


NOBODY = User()
_FEW = 256  # Users who can all be looked at for one event.


SUBJECT = Subject("users", per_user=["users"])


class Fields(FieldsOf, subject=SUBJECT):
    users: Trie[str, User] = NO_ENTRIES
    # By a digest of their name, those who lost something with their place: the news of that.
    forgotten: FrozenDict[str, Item] = EMPTY
    users_lost: int = 0  # How many have been forgotten, to make room for others.
    has_store: bool = False  # With one, users are put away and not forgotten.
    has_users_away: bool = False  # So a user who is not in `users` may be in the store.
    read_to: tuple[int, ...] = ()  # The furthest places in the news that anyone has read to.


def with_user(state: State, name: str) -> State:
    """Whoever owns something is a user, so that all of it is put away or forgotten together."""
    return state if name in state.users else update_user(state, name)


def update_user(state: State, name: str, **changes: object) -> State:
    """Change a user, or add one. Over `max_users` and with no store, others go."""
    if user := state.users.get(name):
        return evolve(state, users=state.users.replace(name, evolve(user, **changes)))
    news = private_news(state, name)
    user = User(news=news, first_number=state.news_number, added_at=state.now)
    state = evolve(state, users=state.users.replace(name, evolve(user, **changes)))
    if news:
        state = evolve(state, forgotten=state.forgotten.without(_digest(name)))
    return within_max_users(state, name)


def cursors(state: State) -> list[Cursor]:
    """Every user's or, among many users, stand-ins for those that are furthest on."""
    if len(state.users) <= _FEW and not state.has_users_away:
        return [user.furthest for user in state.users.values()]
    return [Cursor(read) for read in state.read_to]


def with_read(state: State, cursors: Iterable[Cursor]) -> State:
    places = {*state.read_to}
    for cursor in cursors:
        places.update((cursor.read,), cursor.sections.values())
    read_to = tuple(sorted(places)[-MAX_BOUNDARIES:])
    return state if read_to == state.read_to else evolve(state, read_to=read_to)


@SUBJECT.folds(Configured)
def _configured(state: State, event: Configured, at: float) -> State:
    return evolve(state, has_store=event.has_store)


@SUBJECT.folds(Configured)
def _from_an_older_store(state: State, event: Configured, at: float) -> State:
    if state.read_to or not state.news_number:
        return state
    return with_read(state, (user.cursor for user in state.users.values()))


def private_news(state: State, name: str) -> Feed:
    if user := state.users.get(name):
        return user.news  # type: ignore[no-any-return]
    item = state.forgotten.get(_digest(name)) if state.forgotten else None
    return (item,) if item else ()


def within_max_users(state: State, newcomer: str | None = None) -> State:
    """The longest silent go, and those who would lose something go last.

    Several go at once, as it takes a look at everyone to find them.
    """
    if state.has_store or len(state.users) <= (most := state.settings.max_users):
        return state
    subjects = subjects_in(state)
    count = len(state.users) - most + most // 100
    fields = [each for s in subjects for name in s.private if (each := getattr(state, name))]
    free, owners = list[str](), list[str]()
    for name in _longest_silent_first(state.users):
        if name == newcomer:
            continue
        user = state.users[name]
        has_news = user.news and user.news[-1].number > user.furthest.unread_from
        (owners if has_news or any(each.has_any_of(name) for each in fields) else free).append(name)
        if len(free) == count:
            break
    losers = owners[: count - len(free)]
    lost = state.users_lost + len(free) + len(losers)
    state = evolve(state, users=state.users.without(*free), users_lost=lost)
    if not losers:
        return state
    for name in losers:
        for subject in subjects:
            state = subject.erase(state, name)
    text = "what was kept for this user was dropped, to make room for others"
    item = Item(state.news_number + 1, state.now, "notes", "=forgotten", text, HIGH)
    forgotten = [*state.forgotten.items(), *((_digest(name), item) for name in losers)]
    return evolve(state, news_number=item.number, forgotten=FrozenDict(forgotten[-most:]))


def _longest_silent_first(users: Trie[str, User]) -> Iterator[str]:
    """From a heap, as a sort of all would hold up every thread, and only the first are needed."""
    queue = [
        (max(user.added_at, user.spoke_at or 0, user.seen_at or 0), user.first_number, name)
        for name, user in users.items()
    ]
    heapq.heapify(queue)
    while queue:
        yield heapq.heappop(queue)[-1]


def _digest(name: str) -> str:
    return sha256(name.encode(errors="replace")).hexdigest()[:16]


@SUBJECT.folds(UserErased)
def _erased(state: State, event: UserErased, at: float) -> State:
    return evolve(state, forgotten=state.forgotten.without(_digest(event.user)))
