"""One state as lines: those that everyone sees, and one user's view of them."""

import re
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

from ambient_awareness.events.frozen import evolve
from ambient_awareness.renderers.alerts import interrupts_line
from ambient_awareness.renderers.budget import Fitted, fit
from ambient_awareness.renderers.kept_lines import KeptLines
from ambient_awareness.renderers.line import ESSENTIAL, Line, Slot
from ambient_awareness.renderers.news import NEWS, news_line, suits
from ambient_awareness.renderers.people import RECENT
from ambient_awareness.renderers.profiles import PROFILES, Audience, Profile
from ambient_awareness.renderers.sections import own_lines
from ambient_awareness.renderers.slots import BUILT_IN, SLOTS, label_of
from ambient_awareness.state.alerts.interrupts import waiting_interrupts
from ambient_awareness.state.core.news import unheard
from ambient_awareness.state.core.news_log import Cursor, Item
from ambient_awareness.state.core.users import private_news
from ambient_awareness.state.model import SUBJECTS, State
from ambient_awareness.state.people.retention import is_learned
from ambient_awareness.state.workspace.files import recounted

_MAX_VIEWS = 256
_SECONDS = re.compile(r"\ds\b")
_URGENT = {"stale", *(slot.section for slot in SLOTS if slot.urgent)}
_PRIVATE = [field for subject in SUBJECTS for field in subject.private]


class Page:
    """Runs the host's `line` functions, so it is built on the aggregator's thread."""

    is_doubted = False  # It is a variant for while the store does not answer.
    lacks_user = False  # And that has kept its reader's part from being read.

    def __init__(
        self,
        state: State,
        extra: Sequence[Slot] = (),
        on_fault: Callable[[str, Exception], None] | None = None,
        kept: KeptLines | None = None,
    ) -> None:
        self.state, self._on_fault = state, on_fault
        self.kept = kept or KeptLines()  # Its variants share them, and so may the next page.
        self.failed: frozenset[str] = frozenset()
        self.profile = PROFILES[state.settings.profile]
        self.hosts = {slot.section: slot for slot in extra}
        everyone = Audience(None, self.profile)
        self.extra_lines = [line for slot in extra for line in self.lines_of(slot, everyone)]
        self.show(state)

    def show(self, state: State) -> "Page":
        """Only before anyone reads it. It forgets what was rendered of another state."""
        self.state = state
        self._shared: dict[tuple[str, Profile], list[Line]] = {}
        self._views: dict[tuple[object, ...], View] = {}
        self._news_sections: set[str] | None = None
        self._later: Page | None = None
        return self

    def at(self, now: float) -> "Page":
        """With its ages by the reader's clock, to the second. Any thread."""
        if now - self.state.now < 1:
            return self
        if (later := self._later) is None or later.state.now // 1 != now // 1:
            later = self._later = self.of(evolve(self.state, now=now))
        return later

    def of(self, state: State) -> "Page":
        """For a variant of its state, on any thread: the host's lines stay as they are."""
        return copy(self).show(state)

    def lines_of(self, slot: Slot, audience: Audience) -> list[Line]:
        try:
            return slot.lines(self.state, audience)
        except Exception as error:
            return [self.stand_in(slot.section, error, slot.priority)]

    def _shared_lines(self, slot: Slot, profile: Profile) -> list[Line]:
        try:
            return self.kept.of(slot, self.state, profile)
        except Exception as error:
            return [self.stand_in(slot.section, error, slot.priority)]

    def stand_in(self, section: str, error: Exception, priority: int = ESSENTIAL) -> Line:
        """For a line that raised: it is shown as unavailable, and the rest as they are."""
        if self._on_fault is None:
            raise error
        self.failed |= {f"line {section}"}
        self._on_fault(f"line {section}", error)
        return Line(section, label_of(section), "unavailable", priority=priority)

    def lines(self, audience: Audience, shows: Callable[[str], bool]) -> list[Line]:
        """A line that does not vary is rendered once for each profile, when it is first needed."""
        lines, state, user = [], self.state, audience.user
        is_owner = any(getattr(state, name).has_any_of(user) for name in _PRIVATE)
        for slot in SLOTS:
            if slot.section in self.hosts or not shows(slot.section):
                continue
            if slot.section in audience.profile.news_only:
                continue
            if slot.varies == "for_users" or (slot.varies == "for_owners" and is_owner):
                lines += self.lines_of(slot, audience)
                continue
            if (shared := self._shared.get(key := (slot.section, audience.profile))) is None:
                shared = self._shared[key] = self._shared_lines(slot, audience.profile)
            lines += shared
        if self.hosts:
            own = own_lines(state, user, self.hosts) if is_owner else {}
            for name, slot in self.hosts.items():
                if shows(name) and name in own:
                    lines += own[name]
                elif shows(name) and (slot.public or not audience.profile.only_own):
                    lines += (line for line in self.extra_lines if line.section == name)
        return lines

    def news_sections(self) -> set[str]:
        if self._news_sections is None:
            self._news_sections = {item.section for item in self.state.news}
        return self._news_sections

    def is_in(self, profile: Profile, section: str) -> bool:
        if section in self.hosts or section not in BUILT_IN:
            return True
        return section not in profile.hides and (profile.shows is None or section in profile.shows)

    def shows(self, profile: Profile, section: str) -> bool:
        allowed = self.state.settings.sections
        return (allowed is None or section in allowed) and self.is_in(profile, section)

    def is_urgent(self, section: str) -> bool:
        return section in _URGENT or section in self.hosts

    def view(
        self,
        audience: Audience,
        cursor: Cursor,
        sections: tuple[str, ...] | None = None,
        as_customer: Cursor | None = None,
    ) -> "View":
        """Any thread. It leaves out what the same user has been shown up to `as_customer`."""
        view = self._views.get(key := (audience, cursor, sections, as_customer))
        if view is None:
            if len(self._views) >= _MAX_VIEWS:
                self._views = {}
            view = self._views[key] = View(self, *key)
        return view


class View:
    """All that one reader would be told, before their clock and the ceiling apply."""

    def __init__(
        self,
        page: Page,
        audience: Audience,
        cursor: Cursor,
        sections: tuple[str, ...] | None,
        as_customer: Cursor | None,
    ) -> None:
        if as_customer and as_customer.interrupts:
            cursor = cursor.furthest(Cursor(interrupts=as_customer.interrupts))
        self.page, self.audience, self.cursor = page, audience, cursor
        self.state = state = page.state
        self.user, profile = audience.user or "", audience.profile
        # What a turn on this view drains: `None` is every section's news.
        self.drains = None if sections is None or NEWS in sections else sections
        self._lists = [each for each in (sections, state.settings.sections) if each is not None]
        self.news, self.counts = ([], []) if page.lacks_user else self._unheard(as_customer)
        if page.lacks_user:
            self.drains = ()
        self.lost = sum(item.times for item in self.counts)
        self.interrupts = [
            each
            for each in (waiting_interrupts(state, self.user, cursor) if state.interrupts else ())
            if self.shows("interrupts") and audience.sees(each) and not page.lacks_user
            if not each.is_of_alert or (self.shows("alerts") and not profile.once)
        ]
        self._rest = page.lines(audience, self.shows)
        self._top = [self._rest.pop(0)] if self._rest and self._rest[0].section == "alerts" else []
        if self.interrupts:
            try:
                self._top.append(interrupts_line(self.interrupts, state))
            except Exception as error:
                self._top.append(page.stand_in("interrupts", error))
        if self.news or self.lost:
            try:
                self._rest.append(news_line(self.news, self.lost, state, profile))
            except Exception as error:
                self._rest.append(page.stand_in(NEWS, error))
                self.drains = ()
        if self.shows("recent") and not audience.is_anonymous:
            self._rest += page.lines_of(RECENT, audience)
        lines = (*self._top, *self._rest)
        # Ages are shown to the second or to the minute, and may be behind by less than that.
        self.good_until = state.now + (1 if any(_SECONDS.search(e.text) for e in lines) else 60)
        self._fitted: tuple[object, Fitted] | None = None
        self.whole: Any = None  # Its reader's latest whole briefing, which holds for its second.

    @property
    def is_limited(self) -> bool:
        """Whether only some sections are allowed."""
        return bool(self._lists) or self.audience.profile.shows is not None

    def shows(self, section: str) -> bool:
        if self._lists and not all(section in each for each in self._lists):
            return False
        return self.page.is_in(self.audience.profile, section)

    def hidden_sections(self) -> list[str]:
        """Those with news that the profile leaves out, and that must wait for another."""
        profile = self.audience.profile
        if profile.shows is None or profile.only_own:
            return []
        own = {item.section for item in private_news(self.state, self.user)}
        sections = self.page.news_sections() | own
        return sorted(each for each in sections if not self.page.is_in(profile, each))

    def _unheard(self, as_customer: Cursor | None) -> tuple[list[Item], list[Item]]:
        state, profile, cursor = self.state, self.audience.profile, self.cursor
        lists = [each for each in self._lists if NEWS not in each]
        shared, private = state.news, private_news(state, self.user)
        user = state.users.get(self.user)
        first = user.first_number if user else state.news_number
        own = {item.number for item in private} if as_customer and as_customer != Cursor() else ()
        if profile.only_own:
            start = 0 if cursor.read else first
            shared = tuple(item for item in shared if item.public and item.number > start)

        def is_told_in(profile: Profile, item: Item) -> bool:
            return self.page.is_in(profile, item.section) and suits(item, profile, state)

        def is_wanted(item: Item) -> bool:
            if self.audience.is_anonymous and is_learned(item):
                return False
            if as_customer and as_customer.has_read(item):
                is_theirs = (item.public and item.number > first) or item.number in own
                if is_theirs and is_told_in(PROFILES["customer"], item):
                    return False
            return all(item.section in each for each in lists) and is_told_in(profile, item)

        # What waits for another profile would have each read go back to it.
        owed = tuple(run for run in cursor.owed if self.page.is_in(profile, run[0]))
        return unheard(
            shared,
            private,
            cursor._replace(owed=owed) if cursor.owed else cursor,
            is_wanted,
            lambda item: recounted(state, item, cursor),
        )

    def lines(self, stale: Line | None) -> list[Line]:
        return [*self._top, *([stale] if stale else []), *self._rest]

    def fitted(self, stale: Line | None, budget: int) -> Fitted:
        key, cached = (stale and stale.text, budget), self._fitted
        if cached is None or cached[0] != key:
            cached = self._fitted = key, fit(self.lines(stale), budget)
        return cached[1]
