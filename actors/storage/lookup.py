"""A turn's way to a user who is not in memory, and what it is told while the store is away."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.conversation.reader import Reader
from ambient_awareness.events.core import UserRead
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.renderers.page import Page
from ambient_awareness.renderers.staleness import USERS_DATA
from ambient_awareness.state import State, fold
from ambient_awareness.state.core.sources import SourceRecord
from ambient_awareness.state.core.users import update_user
from ambient_awareness.state.people.section import Section

PATIENCE = 0.5  # The most seconds that a turn waits for the store.
_MAX_PAGES = 256

_READ = UserRead(user="-", stored="")


class Lookup:
    """Any thread. What it reads is only shown: the aggregator reads a user for itself.

    `read` takes a name and a deadline, by `time.monotonic()`.
    """

    def __init__(
        self,
        reader: Reader,
        read: Callable[[str, float], str | None],
        extensions: Sequence[Section[Any]],
    ) -> None:
        self._reader, self._read, self._extensions = reader, read, extensions
        self._asking = evolve(_READ, sections=tuple(each.key for each in extensions))
        self._pages: tuple[Page | None, dict[str, Page]] = None, {}  # Variants of one, by user.

    def is_current(self) -> bool:
        return True

    def catch_up(self, deadline: float) -> SourceRecord | None:
        """Wait until the published page is current. If it is not, this says since when and why."""
        return None

    def page_for(self, user: str) -> Page:
        deadline = time.monotonic() + PATIENCE
        doubt = self.catch_up(deadline)
        page = self._reader.page
        if page.state.has_users_away and user not in page.state.users:
            try:
                page = self._with_user(page, user, deadline)
            except (StoreError, ValueError):
                page = _doubted(page, USERS_DATA, SourceRecord())
                page.lacks_user = True
        return _doubted(page, "store", doubt) if doubt else page

    def _with_user(self, page: Page, user: str, deadline: float) -> Page:
        published, pages = self._pages
        if published is not page or len(pages) >= _MAX_PAGES:
            self._pages = page, (pages := {})
        if user not in pages:
            stored = self._read(user, deadline)
            pages[user] = page if stored is None else page.of(self._state(page.state, user, stored))
        return pages[user]

    def _state(self, shared: State, user: str, stored: str) -> State:
        """The user may be newer than the page. A turn could not drain such news, so it waits."""
        state = fold(shared, evolve(self._asking, user=user, stored=stored), self._extensions)
        if user not in state.users:
            raise ValueError("the row is damaged, and names another user")
        last, own = shared.news_number, state.interrupts.of(user)
        news = tuple(item for item in state.users[user].news if item.number <= last)
        older = FrozenDict({key: each for key, each in own.items() if each.number <= last})
        if older != own:
            state = evolve(state, interrupts=state.interrupts.with_owners({user: older}))
        if news != state.users[user].news:
            state = update_user(state, user, news=news)
        return evolve(state, news_number=last)


def _doubted(page: Page, name: str, record: SourceRecord) -> Page:
    page = page.of(evolve(page.state, sources=page.state.sources.replace(name, record)))
    page.is_doubted = True
    return page
