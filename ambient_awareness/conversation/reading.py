"""What one reader is told at one instant: a whole briefing, or what their history lacks."""

from collections.abc import Mapping, Sequence

from ambient_awareness.conversation.marks import (
    ALL_LOST,
    IN_PART,
    NO_POSITION,
    Mark,
    Position,
    Seen,
    digest,
    reader_key,
    seen,
)
from ambient_awareness.renderers.budget import fit
from ambient_awareness.renderers.clock import day_and_offset, local_time
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.facts import with_turn_facts
from ambient_awareness.renderers.line import ESSENTIAL, Line
from ambient_awareness.renderers.news import NEWS
from ambient_awareness.renderers.page import View
from ambient_awareness.renderers.people import quoted_by
from ambient_awareness.renderers.slots import STALE, section_of
from ambient_awareness.renderers.staleness import stale_line
from ambient_awareness.renderers.tokens import allowance, weigh
from ambient_awareness.state.alerts.interrupts import waiting_interrupts
from ambient_awareness.state.core.news import run_of
from ambient_awareness.state.core.news_log import Cursor, cursor_after, runs_of
from ambient_awareness.state.core.users import NOBODY
from ambient_awareness.state.durations import duration
from ambient_awareness.state.people.retention import is_learned

# Room kept for the header, so that the rest need not be fitted again each second.
_HEADER_WEIGHT = weigh(
    "[Awareness — Wed 2026-03-05 14:32 (afternoon) UTC+01:00 | observed 23h59m ago]"
)
_NOT_COMPARED = (NEWS, "recent")  # The history holds the one; the other is always new.
_AGE_MATTERS = 120

Facts = Mapping[str, str]


class Reading:
    """A view as read in one second: whole, or only what changed `since` a mark.

    The rows of `lead` follow the header, and then come `more` lines than the view has.
    `cursor` is how far its reader has come once they have been shown it.
    """

    def __init__(
        self,
        view: View,
        now: float,
        since: Mark | None = None,
        facts: Facts | None = None,
        *,
        is_update: bool = False,
        lead: str = "",
        more: Sequence[Line] = (),
    ) -> None:
        self.view, self.now, self.since = view, now // 1, since
        state = view.state
        observed = state.observed_at
        self.age = None if observed is None else max(0.0, self.now - observed // 1)
        try:
            header = self._header(is_update)
        except Exception as error:
            header = f"[{view.page.stand_in('time', error).text}]"
        self.budget = allowance(state.settings.max_tokens) - max(_HEADER_WEIGHT, weigh(header))
        self.budget -= weigh(lead)
        try:
            stale = stale_line(view, self.now)
        except Exception as error:
            stale = view.page.stand_in("stale", error)
        self.lines = [*more, *view.lines(stale)] if more else view.lines(stale)
        if facts:
            self.lines = with_turn_facts(self.lines, facts, state, view.audience)
        if since is not None:
            self.fitted = fit(self._changes(since.lines), self.budget)
        elif facts or more:
            self.fitted = fit(self.lines, self.budget)
        else:
            self.fitted = view.fitted(stale, self.budget)
        self.text = header + lead + self.fitted.text
        delivered = view.interrupts[: self.fitted.shown.get("Interrupts", 0)]
        unshown = view.news[self.fitted.shown.get(view.audience.profile.news_label, 0) :]
        notes = [item for item in unshown if item.is_note]
        owed = runs_of(notes, [*view.news, *view.counts]) if notes else ()
        shown = cursor_after(
            state.news_number, view.drains, tuple(e.number for e in delivered), owed
        )
        self.cursor = view.cursor.furthest(shown)

    def drained(self) -> Cursor:
        """What its user has then heard. Unlike their conversation, they may use other profiles."""
        if not (hidden := self.view.hidden_sections()):
            return self.cursor
        owed = ((section, 1, self.view.state.news_number) for section in hidden)
        return self.cursor._replace(owed=(*self.cursor.owed, *owed))

    def quotes(self) -> tuple[tuple[str, float], ...]:
        """The lines that hold the user's words or place, each with the time of the oldest."""
        user = self.view.state.users.get(self.view.user, NOBODY)
        times = {
            "User": [user.placed_at] if user.place and user.placed_at else [],
            "Recent": [each.at for each in quoted_by(self.view.state, self.view.user)],
            "Since last chat": [item.at for item in self.view.news if is_learned(item)],
        }
        return tuple((k, min(ats)) for k, ats in times.items() if ats and k in self.fitted.shown)

    def _header(self, is_update: bool) -> str:
        state, user, profile = self.view.state, self.view.user, self.view.audience.profile
        time = local_time(state, user, self.now, with_period=not profile.is_plain)
        age = "nothing observed yet" if self.age is None else f"observed {duration(self.age)} ago"
        if is_update and self.since and not self.is_another_day():
            return f"[Update at {time.split()[2]}]"
        if not profile.is_plain:
            return f"[Awareness — {time} | {age}]"
        parts = [time]
        if not profile.only_own and (self.age is None or self.age >= _AGE_MATTERS):
            parts.append(age)
        elif state.expiries and (late := self.now - state.expiries[0]) >= _AGE_MATTERS:
            parts.append(f"not updated for at least {duration(late)}")  # The loop has stopped.
        if self.since is None:
            parts.append(profile.intro or "")
        return f"[{' | '.join(parts)}]"

    @property
    def is_quiet(self) -> bool:
        return not self.fitted.text

    def is_another_day(self) -> bool:
        return self.since is not None and self.since.day != self._day()

    def _day(self) -> str:
        try:
            return digest(day_and_offset(self.view.state, self.view.user, self.now))[:2]
        except ValueError:  # The header says that the time is unavailable.
            return ""

    def gone(self, since: Mapping[str, Seen]) -> list[str]:
        """The labels of the lines that a history has, and that no longer apply."""
        if self.view.page.lacks_user:
            return []
        labels = {line.label for line in self.lines}
        return [
            label
            for label in since
            if label not in labels
            and (label in (STALE, "Facts") or self.view.shows(section_of(label)))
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
        if self.view.page.lacks_user:  # The others would replace lines that had the user's part.
            return [line for line in changed if line.label == STALE]
        if gone := [clean(label, 40) for label in self.gone(since)]:
            changed.append(Line("gone", self._gone_label, items=gone, priority=ESSENTIAL - 1))
        return changed

    @property
    def _gone_label(self) -> str:
        return "No longer applies" if self.view.audience.profile.is_plain else "Gone"

    def mark(self) -> Mark:
        """What the model knows after this. A line that was not sent keeps its old entry."""
        known, shown = dict(self.since.lines if self.since else {}), self.fitted.shown
        for label in self.gone(known)[: shown.get(self._gone_label, 0)]:
            del known[label]
        for line in self.lines:
            # An interrupt goes once it is delivered, which must not read as its being over.
            if line.label in shown and line.section not in (*_NOT_COMPARED, "interrupts"):
                # A list that a whole briefing had no room for is sent once more, with the changes.
                in_part = self.since is None and shown[line.label] < len(line.items)
                known[line.label] = IN_PART if in_part else seen(line)
        return self._mark_at(self.cursor, known)

    def mark_past_all(self) -> Mark:
        """That of one who wants only what happens next, whatever there was no room to show."""
        interrupts = tuple(each.number for each in self.view.interrupts)
        cursor = self.cursor.furthest(Cursor(self.view.state.news_number, interrupts=interrupts))
        return self._mark_at(cursor, self.mark().lines)

    def start(self) -> Mark:
        """That of a history which has lost its lines, and all that it was told from this on."""
        return self._mark_at(self.view.cursor, ALL_LOST)

    def _mark_at(self, cursor: Cursor, known: Mapping[str, Seen]) -> Mark:
        view, state = self.view, self.view.state
        waiting = waiting_interrupts(state, view.user, cursor) if state.interrupts else ()
        undelivered = tuple(sorted(each.number for each in waiting if view.audience.sees(each)))
        position = Position(cursor._replace(interrupts=()), state.news_number, undelivered)
        if view.page.lacks_user:
            position = (self.since and self.since.position) or NO_POSITION
        reader, log = reader_key(view.audience), digest(run_of(state))
        return Mark(known, reader, log, position, int(self.now // 60), self._day())
