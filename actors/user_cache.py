"""Which users are in memory: those who are needed are read, and the longest idle are put away."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ambient_awareness.actors.storage.shelf import Shelf
from ambient_awareness.events import Configured, Event, Problem, Tick, UserErased
from ambient_awareness.events.base import LIBRARY, owner_of
from ambient_awareness.events.core import ClockStepped, ExpiryDue, UserPutAway, UserRead
from ambient_awareness.events.fields import LAST_TIME
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.stored_users import due_at, load_user, part_of

_TIMED = (Tick, ExpiryDue, Configured)
_READ, _PUT_AWAY = (
    UserRead(user="-", stored="", source=LIBRARY),
    UserPutAway(user="-", source=LIBRARY),
)
_DAMAGED = Problem(
    key="store:damaged",
    text="a user's row in the store is damaged, so what it held is missing",
    ttl=HOUR,
    source=LIBRARY,
)


class UserCache:
    """On the aggregator's thread. It only makes the events, which that folds."""

    def __init__(self, shelf: Shelf, state: State, sections: Sequence[str]) -> None:
        self.shelf, self._read = shelf, evolve(_READ, sections=tuple(sections))
        self._idle: OrderedDict[str, None] = OrderedDict()  # Those who may go, the longest first.
        self.reconsider(state)

    def needed_for(self, state: State, event: Event) -> Iterable[Event]:
        if not state.has_users_away or type(event) is UserErased:
            return ()
        if type(event) in _TIMED:
            return self._reading(state, self.shelf.due(state, event.at or state.now))
        if type(event) is ClockStepped and event.seconds > 0:
            # A store's due times move with the step, and would be late for a date, which does not.
            return self._reading(state, self.shelf.due(state, LAST_TIME))
        user = owner_of(event)
        return () if user is None or user in state.users else self._fetching(state, [user])

    def missed_by(self, before: State, after: State, event: Event) -> Sequence[Event]:
        """A host's section may raise a problem for any user, whom the fold then takes for new."""
        if not before.has_users_away or len(after.users) <= len(before.users):
            return ()
        changed = (name for name, _ in after.users.changes_since(before.users))
        others = [name for name in changed if name not in before.users and name != owner_of(event)]
        return list(self._fetching(before, others))

    def _fetching(self, state: State, names: Iterable[str]) -> Iterator[Event]:
        found = {name: self.shelf.read(name) for name in names}
        return self._reading(
            state, {name: each for name, each in found.items() if each is not None}
        )

    def _reading(self, state: State, found: Mapping[str, str]) -> Iterator[Event]:
        for name, stored in found.items():
            damaged: list[str] = []
            try:
                is_theirs = load_user(state, stored, damaged.append).name == name
            except ValueError:
                is_theirs = False
            if damaged or not is_theirs:
                self.shelf.set_aside(name, stored)
                yield evolve(_DAMAGED, at=state.now)
            self._idle[name] = None
            self._idle.move_to_end(name, last=False)  # One who is only woken goes again first.
            yield evolve(self._read, user=name, stored=stored if is_theirs else "", at=state.now)

    def note(self, state: State, event: Event) -> None:
        """After it is folded."""
        if type(event) is UserErased:
            self.shelf.forget(event.user)
            self._idle.pop(event.user, None)
        elif type(event) is Tick:
            self.reconsider(state)
        elif (user := owner_of(event)) is not None and user in state.users:
            self.touch(user)

    def touch(self, user: str) -> None:
        self._idle[user] = None
        self._idle.move_to_end(user)

    def reconsider(self, state: State) -> None:
        """Those who had to stay may be free to go by now."""
        if len(state.users) > len(self._idle):
            others = (
                (max(user.added_at, user.spoke_at or 0, user.seen_at or 0), name)
                for name, user in state.users.items()
                if name not in self._idle
            )
            for _, name in sorted(others, reverse=True):
                self._idle[name] = None
                self._idle.move_to_end(name, last=False)

    def surplus(self, state: State) -> Iterator[Event]:
        """Only a store that is failing, and twice too many users, cost anyone their changes."""
        most, count = state.settings.max_users, len(state.users)
        while count > most and self._idle:
            name = next(iter(self._idle))
            due = due_at(state, part_of(state, name))
            if name in state.users and (due is None or due > state.now):
                is_lost = not self.shelf.has_saved(state, name)
                if is_lost and not (self.shelf.is_failing and count > 2 * most):
                    return
                count -= 1
                yield evolve(_PUT_AWAY, user=name, is_lost=is_lost, at=state.now)
            del self._idle[name]
