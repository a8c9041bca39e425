"""One state as lines: those that everyone sees, and one user's view of them."""

from collections.abc import Callable, Mapping, Sequence

from ambient_awareness.renderers.budget import Fitted, fit
from ambient_awareness.renderers.clock import local_time
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.interrupts import interrupts_line
from ambient_awareness.renderers.line import ESSENTIAL, Line, Slot, most_items
from ambient_awareness.renderers.marks import IN_PART, Seen, seen
from ambient_awareness.renderers.news import NEWS, news_line
from ambient_awareness.renderers.slots import SLOTS, label_of
from ambient_awareness.renderers.sources import STALE, stale_line
from ambient_awareness.renderers.tokens import allowance, weigh
from ambient_awareness.renderers.turns import RECENT
from ambient_awareness.state.durations import duration
from ambient_awareness.state.model import SUBJECTS, State
from ambient_awareness.state.news_log import Cursor
from ambient_awareness.state.subjects.interrupts import waiting_interrupts
from ambient_awareness.state.subjects.news import unheard
from ambient_awareness.state.subjects.turns import cursor_after
from ambient_awareness.state.subjects.users import NOBODY

_MAX_VIEWS = 256
_PRIVATE = [field for subject in SUBJECTS for field in subject.private]
# Room kept for the header, so that the rest need not be fitted again each second.
_HEADER_WEIGHT = weigh(
    "[Awareness — Wed 2026-03-05 14:32 (afternoon) UTC+01:00 | observed 23h59m ago]"
)
_NOT_COMPARED = (NEWS, "recent")  # The history holds the one; the other is always new.


class Page:
    """Runs the host's `line` functions, so it is built on the aggregator's thread."""

    def __init__(
        self,
        state: State,
        extra: Sequence[Slot] = (),
        on_fault: Callable[[str, Exception], None] | None = None,
    ) -> None:
        self.state, self._on_fault = state, on_fault
        self.failed: frozenset[str] = frozenset()
        hosts = {slot.section for slot in extra}
        built_in = [slot for slot in SLOTS if slot.section not in hosts] if hosts else SLOTS
        self._slots = [(slot, self.lines_of(slot, None)) for slot in (*built_in, *extra)]
        self.extra_lines = [line for _, lines in self._slots[len(built_in) :] for line in lines]
        self._owners = {each.user for name in _PRIVATE for each in getattr(state, name).values()}
        self._views: dict[tuple[str, Cursor, tuple[str, ...] | None], View] = {}

    def lines_of(self, slot: Slot, user: str | None) -> list[Line]:
        try:
            return slot.lines(self.state, user)
        except Exception as error:
            return [self.stand_in(slot.section, error, slot.priority)]

    def stand_in(self, section: str, error: Exception, priority: int = ESSENTIAL) -> Line:
        """For a line that raised: it is shown as unavailable, and the rest as they are."""
        if self._on_fault is None:
            raise error
        self.failed |= {f"line {section}"}
        self._on_fault(f"line {section}", error)
        return Line(section, label_of(section), "unavailable", priority=priority)

    def shared_lines(self, user: str) -> list[Line]:
        lines = []
        for slot, shared in self._slots:
            own = slot.varies == "for_users" or (slot.varies != "never" and user in self._owners)
            lines += self.lines_of(slot, user) if own else shared
        return lines

    def view(
        self, user: str, cursor: Cursor | None = None, sections: tuple[str, ...] | None = None
    ) -> "View":
        """`cursor` is a drain that has not been folded yet. Any thread."""
        folded = self.state.users.get(user, NOBODY).cursor
        key = user, folded if cursor is None else folded.furthest(cursor), sections
        view = self._views.get(key)
        if view is None:
            if len(self._views) >= _MAX_VIEWS:
                self._views = {}
            view = self._views[key] = View(self, *key)
        return view


class View:
    """All that one user would be told, before the reader's clock and the ceiling apply."""

    def __init__(
        self, page: Page, user: str, cursor: Cursor, sections: tuple[str, ...] | None
    ) -> None:
        self.state = state = page.state
        self.page, self.user = page, user
        # What a turn on this view drains: `None` is every section's news.
        self.drains = None if sections is None or NEWS in sections else sections
        filters = [each for each in (sections, state.settings.sections) if each is not None]
        self._shown = set(filters[0]).intersection(*filters) if filters else None
        news_filters = [set(each) for each in filters if NEWS not in each]
        self.news, self.lost = unheard(
            state.news,
            state.users.get(user, NOBODY).news,
            cursor,
            set.intersection(*news_filters) if news_filters else None,
        )
        self.interrupts = (
            waiting_interrupts(state, user, cursor) if self.shows("interrupts") else []
        )
        lines = page.shared_lines(user)
        self._top = [lines.pop(0)] if lines[0].section == "alerts" and self.shows("alerts") else []
        if self.interrupts:
            try:
                self._top.append(interrupts_line(self.interrupts))
            except Exception as error:
                self._top.append(page.stand_in("interrupts", error))
        self._rest = [line for line in lines if self.shows(line.section)]
        if self.news or self.lost:
            try:
                news = news_line(self.news, self.lost, most_items(state))
            except Exception as error:
                news, self.drains = page.stand_in(NEWS, error), ()
            self._rest.append(news)
        if self.shows("recent"):
            self._rest += page.lines_of(RECENT, user)
        self._latest: Reading | None = None
        self._fitted: tuple[object, Fitted] | None = None

    def shows(self, section: str) -> bool:
        return self._shown is None or section in self._shown

    def at(self, now: float, since: Mapping[str, Seen] | None = None) -> "Reading":
        now //= 1
        if since is not None:
            return Reading(self, now, since)
        latest = self._latest
        if latest is None or latest.now != now:
            latest = self._latest = Reading(self, now, None)
        return latest

    def lines(self, stale: Line | None) -> list[Line]:
        return [*self._top, *([stale] if stale else []), *self._rest]

    def fitted(self, stale: Line | None, budget: int) -> Fitted:
        key, cached = (stale and stale.text, budget), self._fitted
        if cached is None or cached[0] != key:
            cached = self._fitted = key, fit(self.lines(stale), budget)
        return cached[1]


class Reading:
    """A view as read in one second: whole, or only what changed `since` a mark."""

    def __init__(self, view: View, now: float, since: Mapping[str, Seen] | None) -> None:
        self.view, self.now, self._since = view, now, since
        state = view.state
        self.age = None if state.observed_at is None else max(0.0, now - state.observed_at // 1)
        age = "nothing observed yet" if self.age is None else f"observed {duration(self.age)} ago"
        try:
            time = local_time(state, view.user, now)
        except Exception as error:
            time = view.page.stand_in("time", error).text
        header = f"[Awareness — {time} | {age}]"
        budget = allowance(state.settings.max_tokens) - max(_HEADER_WEIGHT, weigh(header))
        try:
            self._stale = stale_line(state, now)
        except Exception as error:
            self._stale = view.page.stand_in("stale", error)
        if since is None:
            self.fitted = view.fitted(self._stale, budget)
        else:
            self.fitted = fit(self._changes(since), budget)
        self.text = header + self.fitted.text
        shown = view.interrupts[: self.fitted.shown.get("Interrupts", 0)]
        self.interrupts_shown = tuple(each.number for each in shown)
        self.cursor = cursor_after(state.news_number, view.drains, self.interrupts_shown)

    @property
    def lines(self) -> list[Line]:
        return self.view.lines(self._stale)

    def _gone(self, since: Mapping[str, Seen]) -> list[str]:
        labels = {line.label for line in self.lines}
        return [
            label
            for label in since
            if label not in labels
            and (label == STALE or self.view.shows(label.partition("[")[0].lower()))
        ]

    def _changes(self, since: Mapping[str, Seen]) -> list[Line]:
        changed = [
            line
            for line in self.lines
            if line.section in (NEWS, "interrupts")
            or (
                line.section not in _NOT_COMPARED
                and (line.label not in since or seen(line).differs(since[line.label]))
            )
        ]
        if gone := [clean(label, 40) for label in self._gone(since)]:
            changed.append(Line("gone", "Gone", items=gone, priority=ESSENTIAL - 1))
        return changed

    def seen(self) -> dict[str, Seen]:
        """What the model knows after this. A line that was not sent keeps its old entry."""
        known, shown = dict(self._since or {}), self.fitted.shown
        for label in self._gone(known)[: shown.get("Gone", 0)]:
            del known[label]
        for line in self.lines:
            # An interrupt goes once it is delivered, which must not read as its being over.
            if line.label in shown and line.section not in (*_NOT_COMPARED, "interrupts"):
                # A list that a whole briefing had no room for is sent once more, with the changes.
                in_part = self._since is None and shown[line.label] < len(line.items)
                known[line.label] = IN_PART if in_part else seen(line)
        return known
