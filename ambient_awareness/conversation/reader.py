"""The read side: one published page, and briefings that are cached for a second."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Protocol
from uuid import UUID

from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.conversation.marks import ALL_LOST, Mark, read_mark
from ambient_awareness.conversation.reading import Facts, Reading
from ambient_awareness.events import TurnCommitted
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.masking import safe_name
from ambient_awareness.renderers.line import Slot
from ambient_awareness.renderers.page import Page, View
from ambient_awareness.renderers.profiles import Audience, profile_named
from ambient_awareness.state import State
from ambient_awareness.state.core.news_log import Cursor
from ambient_awareness.state.core.users import NOBODY

_MAX_CACHED = 1024
_MAX_PREPARED = 8
_MAX_UNFOLDED = 100_000


@lru_cache(maxsize=1024)
def user_name(user: object) -> str:
    """A user as events name them."""
    user = str(user) if type(user) in (int, UUID) else user
    if not isinstance(user, str) or not user.strip():
        raise ValueError("user must be a string that is not empty")
    return safe_name(user)


class Lookup(Protocol):
    """What a reader needs of a store."""

    def is_current(self) -> bool:
        """Whether the published page is known to have all that was flushed."""

    def page_for(self, user: str) -> Page:
        """The published page with this user in it. It may wait, for a bounded time."""


class Reader:
    """`publish` and `settle` run on the aggregator's thread, and the rest on any."""

    def __init__(self, now: Callable[[], float], extra: Sequence[Slot] = ()) -> None:
        self._now, self.extra = now, extra
        # With no `on_fault`, a line that raises is raised.
        self.on_fault: Callable[[str, Exception], None] | None = None
        self.on_recovery: Callable[[str], None] = lambda name: None
        self.page = Page(State())
        self.lookup: Lookup | None = None
        # A change swaps in a new dict, so that a slow reader fills in one that is not used again.
        self._cache: dict[object, tuple[float, float, Briefing]] = {}
        # Drains not yet folded, and how many: by user, and whether they were a customer.
        self._unfolded: dict[tuple[str, bool], tuple[Cursor, int]] = {}
        self._readers: frozenset[tuple[str, str | None]] = frozenset()  # Until there are too many.
        self._lock = threading.RLock()  # Held for a few bytecodes, and never while rendering.

    def publish(self, state: State, *, prepare: bool = True) -> None:
        before, self.page = self.page, Page(state, self.extra, self.on_fault, self.page.kept)
        self._cache = {}
        # Among many readers, most of the views would be out of date before they were read.
        if prepare and len(readers := self._readers) <= _MAX_PREPARED:
            for user, profile in readers:
                if not state.has_users_away or state.settings.user_for(user) in state.users:
                    self.briefing(user, profile)
        for name in before.failed - self.page.failed:
            self.on_recovery(name)

    def briefing(self, user: str = UNNAMED, profile: str | None = None) -> Briefing:
        """The published briefing, as of the reader's clock. Drains nothing."""
        is_current = self.lookup is None or self.lookup.is_current()  # Before the cache is taken.
        cache, key = self._cache, user if profile is None else (user, profile)
        now = self._now()
        hit = cache.get(key)
        if is_current and hit and hit[0] <= now < hit[1]:
            return hit[2]
        reading = self.read(user_name(user), now, profile=profile)
        if len(cache) >= _MAX_CACHED:
            cache.clear()
        briefing = Briefing(reading)
        if not reading.view.page.is_doubted:
            cache[key] = reading.now, reading.now + 1, briefing
        return briefing

    def read(
        self,
        user: str,
        now: float,
        since: Mark | str | None = None,
        sections: tuple[str, ...] | None = None,
        profile: str | None = None,
        facts: Facts | None = None,
        *,
        is_update: bool = False,
        may_wait: bool = True,
    ) -> Reading:
        view, mark = self.view(user, now, since, sections, profile, may_wait=may_wait)
        if (user, profile) not in self._readers and len(self._readers) <= _MAX_PREPARED:
            self._readers |= {(user, profile)}
        if mark or facts:
            return Reading(view, now, mark, facts, is_update=is_update)
        whole: Reading | None = view.whole
        if whole is None or whole.now != now // 1:
            whole = view.whole = Reading(view, now)
        return whole

    def view(
        self,
        user: str,
        now: float,
        since: Mark | str | None,
        sections: tuple[str, ...] | None,
        profile: str | None,
        *,
        may_wait: bool = True,
    ) -> tuple[View, Mark | None]:
        """With a mark the news is that history's, and else what the user has not drained."""
        settings = self.page.state.settings
        user, is_anonymous = settings.user_for(user), settings.is_anonymous(user)
        # In this order, since a drain is forgotten only after a page that holds it is published.
        unfolded = self._unfolded.get((user, False)), self._unfolded.get((user, True))
        page = self.lookup.page_for(user) if self.lookup and may_wait else self.page
        shown = page.profile if profile is None else profile_named(profile)
        audience = Audience(user, shown, is_anonymous)
        mark = since if isinstance(since, Mark | None) else read_mark(since)
        if mark and not mark.is_for(audience):
            mark = None
        cursor = mark.cursor_in(page.state, user) if mark else None
        as_customer = None
        if cursor is None:
            known = page.state.users.get(user, NOBODY)
            cursor = _with_drain(known.cursor_of(shown.only_own), unfolded[shown.only_own])
            if not shown.only_own and (known.customer_cursor or unfolded[True]):
                as_customer = _with_drain(known.cursor_of(as_customer=True), unfolded[True])
        if mark and mark.lines is ALL_LOST:
            mark = None
        view = page.view(audience, cursor, sections, as_customer)
        if now >= view.good_until:
            view = page.at(now).view(audience, cursor, sections, as_customer)
        return view, mark

    def drain(self, event: TurnCommitted, cursor: Cursor) -> None:
        """Let the very next read see a drain that is not folded yet."""
        key = event.user, bool(event.as_customer)
        with self._lock:
            if earlier := self._unfolded.get(key):
                self._unfolded[key] = earlier[0].furthest(cursor), earlier[1] + 1
            else:
                if len(self._unfolded) >= _MAX_UNFOLDED:
                    del self._unfolded[next(iter(self._unfolded))]
                self._unfolded[key] = cursor, 1
        self._cache = {}

    def settle(self, event: TurnCommitted) -> None:
        """This drain is in the published page."""
        key = event.user, bool(event.as_customer)
        with self._lock:
            if (unfolded := self._unfolded.get(key)) and unfolded[1] > 1:
                self._unfolded[key] = unfolded[0], unfolded[1] - 1
            elif unfolded:
                del self._unfolded[key]


def _with_drain(cursor: Cursor, unfolded: tuple[Cursor, int] | None) -> Cursor:
    return cursor.furthest(unfolded[0]) if unfolded else cursor
