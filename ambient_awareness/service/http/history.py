"""The recent past that the live page shows: turns, events and load. It is only in memory."""

import secrets
import threading
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice

from ambient_awareness.events import Event, SystemLoad, UserErased
from ambient_awareness.events.base import owner_of
from ambient_awareness.events.told import Told
from ambient_awareness.renderers.happenings import Repeats
from ambient_awareness.state import State
from ambient_awareness.state.by_user import scoped
from ambient_awareness.state.people.retention import holds_words, words_kept_from

TURNS_OF_A_USER = 20
PARTS_OF_A_TURN = 30
MAX_UNLISTED = 500  # Turns that newer ones have pushed out, and that an update would bring back.
MAX_CHARACTERS = 8_000_000  # Of all turns. The users who have been silent longest make room.
MAX_EVENTS = 2000  # Shared ones, and as many private ones.
MAX_SAMPLES = 720
_MAX_ERASED = 1024
_OVERHEAD = 300  # What a record costs beside its text.


@dataclass
class KeptTurn:
    parts: list[Told] = field(default_factory=list)
    dropped: int = 0  # Its oldest updates.


def _size(parts: list[Told]) -> int:
    return sum(len(each.text) + len(each.after) + _OVERHEAD for each in parts)


class _Repeats(Repeats):
    def owners(self) -> set[str | None]:
        return {owner for owner, *_ in self._last}


class History:
    """`hear` runs on the aggregator's thread, `hear_told` on a turn's, and the rest on any."""

    def __init__(self, now: Callable[[], float]) -> None:
        self.run = secrets.token_hex(4)
        self.erasures = 0
        self.has_lost_events = False
        self._now, self._lock, self._repeats = now, threading.RLock(), _Repeats()
        self._turns: OrderedDict[str, dict[str, KeptTurn]] = OrderedDict()  # By user, then id.
        self._unlisted: dict[str, KeptTurn] = {}
        self._size = self._count = 0
        self._kept_from = 0.0
        self._erased_at: OrderedDict[int, float] = OrderedDict()  # By a hash of the name.
        self._shared: deque[tuple[int, Event]] = deque(maxlen=MAX_EVENTS)
        self._private: deque[tuple[int, Event]] = deque(maxlen=MAX_EVENTS)
        self._routine: deque[tuple[int, Event]] = deque(maxlen=MAX_SAMPLES)
        self._load: deque[SystemLoad] = deque(maxlen=MAX_SAMPLES)

    def hear(self, folded: tuple[Event, ...], state: State) -> None:
        with self._lock:
            if (before := words_kept_from(state)) != self._kept_from:
                self._expire(before)
            for event in folded:
                if type(event) is UserErased:
                    self._forget(event.user)
                elif type(event) is SystemLoad:
                    self._load.append(event)
                self._count += 1
                kept = self._routine
                if self._repeats.has_happened(event):
                    kept = self._shared if owner_of(event) is None else self._private
                    self.has_lost_events |= len(kept) == MAX_EVENTS
                kept.append((self._count, event))

    def hear_told(self, told: Told) -> None:
        with self._lock:
            if told.at < self.erased_at(told.user):  # It was on its way.
                return
            turns = self._turns.setdefault(told.user, {})
            self._turns.move_to_end(told.user)
            key = scoped(told.turn, told.user)
            kept_in = turns if key in turns else self._unlisted
            turn = turns[key] = kept_in.pop(key, KeptTurn())  # So the one told last is last.
            turn.parts.append(told)
            self._size += _size([told])
            if len(turn.parts) > PARTS_OF_A_TURN:
                self._size -= _size([turn.parts.pop(1)])
                turn.dropped += 1
            if len(turns) > TURNS_OF_A_USER:
                oldest = next(iter(turns))
                self._unlisted[oldest] = turns.pop(oldest)
            while self._unlisted and (
                len(self._unlisted) > MAX_UNLISTED or self._size > MAX_CHARACTERS
            ):
                self._size -= _size(self._unlisted.pop(next(iter(self._unlisted))).parts)
            while self._size > MAX_CHARACTERS:
                self._drop_turns(next(iter(self._turns)))

    def erased_at(self, user: str) -> float:
        return self._erased_at.get(hash(user), 0)

    def _drop_turns(self, user: str) -> None:
        keys = [key for key, turn in self._unlisted.items() if turn.parts[0].user == user]
        turns = [*self._turns.pop(user, {}).values(), *map(self._unlisted.pop, keys)]
        self._size -= sum(_size(each.parts) for each in turns)

    def _forget(self, user: str) -> None:
        self.erasures += 1
        self._erased_at[hash(user)] = self._now()
        if len(self._erased_at) > _MAX_ERASED:
            self._erased_at.popitem(last=False)
        self._drop_turns(user)
        self._repeats.forget(user)
        self._drop_events(lambda event: owner_of(event) == user)

    def _expire(self, before: float) -> None:
        self._kept_from, size = before, self._size
        for turns in (*self._turns.values(), self._unlisted):
            for name, turn in list(turns.items()):
                self._size -= _size(turn.parts)
                if turn.parts[0].at < before:
                    del turns[name]
                    continue
                turn.parts = [each.kept_from(before) for each in turn.parts]
                self._size += _size(turn.parts)
        self.erasures += self._size != size
        self._drop_events(lambda event: holds_words(event) and (event.at or 0) < before)

    def _drop_events(self, must_go: Callable[[Event], bool]) -> None:
        for events in (self._shared, self._private, self._routine):
            kept = [each for each in events if not must_go(each[1])]
            events.clear()
            events += kept

    def names(self) -> set[str]:
        """All of whom it keeps anything."""
        with self._lock:
            owners = (owner_of(event) for _, event in (*self._private, *self._routine))
            return {each for each in (*self._turns, *owners, *self._repeats.owners()) if each}

    def users(self, most: int) -> list[str]:
        """Those whose turns were last, first."""
        with self._lock:
            return list(islice(reversed(self._turns), most))

    def turns(self, user: str | None) -> list[KeptTurn]:
        """The newest of one user, or of all, first."""
        with self._lock:
            users = self.users(TURNS_OF_A_USER) if user is None else [user]
            found = [each for name in users for each in self._turns.get(name, {}).values()]
            found = sorted(found, key=lambda each: each.parts[-1].at)[-TURNS_OF_A_USER:]
            found.sort(key=lambda each: each.parts[0].at)  # So an update does not move its row.
            return [KeptTurn(list(each.parts), each.dropped) for each in reversed(found)]

    def events(self, *, with_routine: bool) -> list[tuple[int, Event]]:
        """The newest first, each with its number."""
        with self._lock:
            found = [*self._shared, *self._private, *(self._routine if with_routine else ())]
        return sorted(found, key=lambda each: -each[0])

    def load(self) -> list[SystemLoad]:
        with self._lock:
            return list(self._load)
