"""What one conversation is told now, and how that moves its mark."""

import os
from dataclasses import replace
from functools import cache

from ambient_awareness.coding.attribution import as_heard, note_withheld
from ambient_awareness.coding.bookmark import Bookmark
from ambient_awareness.coding.calls import Request
from ambient_awareness.coding.causes import Causes
from ambient_awareness.coding.environments import with_environment
from ambient_awareness.coding.files.postponing import TOLD_IN_A_TURN, is_overdue, may_wait
from ambient_awareness.coding.files.uncommitted import checkout_of
from ambient_awareness.coding.files.words import cause_of
from ambient_awareness.coding.lead import Lead, lead_of
from ambient_awareness.coding.memo import Memo, Untold
from ambient_awareness.coding.muting import without_muted_alerts
from ambient_awareness.coding.others.shared_work import SharedWork
from ambient_awareness.conversation.engine import Engine
from ambient_awareness.conversation.look import LocalLook
from ambient_awareness.conversation.look import Request as TurnRequest
from ambient_awareness.conversation.marks import Mark, seen, write_mark
from ambient_awareness.conversation.reading import Reading
from ambient_awareness.conversation.turn import Turn
from ambient_awareness.events.frozen import EMPTY, evolve
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.page import View
from ambient_awareness.renderers.profiles import Profile
from ambient_awareness.renderers.project import is_wrong
from ambient_awareness.renderers.slots import BUILT_IN, section_of
from ambient_awareness.state import State
from ambient_awareness.state.core.news_log import LOW, Item, cursor_after, items_after
from ambient_awareness.state.core.users import NOBODY

_MOST_THEIRS = 50
_MOST_RETOLD = 3


class Telling:
    """One look at the published page, as this conversation sees it."""

    def __init__(
        self,
        engine: Engine,
        request: Request,
        memo: Memo,
        place: Bookmark,
        who: Causes,
        work: SharedWork,
    ) -> None:
        self._engine, self._memo, self._who, self._work = engine, memo, who, work
        self._place, self._since, self._shared = place, place.since, place.page.state
        self._now = engine.now()  # A reading rounds its time.
        self._moment, self._is_sub = request["call"]["moment"], request["call"].get("is_sub")
        self._is_mid_turn = self._moment in ("before", "after")
        self._request = TurnRequest(
            place.audience.user or "", None, place.audience.profile.name, None, True, True
        )
        self._files = {p: each for p, each in memo.untold.items() if self._is_due(p, each)}
        self._lead = Lead()
        if self._shows("files"):
            self._lead = lead_of(memo, self._files, self._shared, work, is_whole=not self._since)
        self._view = self._view_of(request)
        others = work.others_line() if self._shows("others") else None
        self._more = [others] if others else []
        self._reading = self._read()

    def _shows(self, section: str) -> bool:
        return self._place.page.shows(self._place.audience.profile, section)

    def _is_due(self, path: str, untold: Untold) -> bool:
        """Those of another worktree wait for its return."""
        if untold.workspace not in self._shared.workspaces:
            return False
        may_be_late = self._is_mid_turn and not is_overdue(self._memo, self._now)
        return not (may_be_late and may_wait(self._memo, path, untold))

    def _view_of(self, request: Request) -> View:
        memo, (page, audience, cursor, *_) = self._memo, self._place
        state = _with_place_known(page.state, memo)
        state = with_environment(state, request["environ"])
        state = without_muted_alerts(
            state, request["mute"], is_coding=audience.profile.name == "coding"
        )
        news = as_heard(state, cursor, memo.claims, self._who)
        if state.logs and tells_errors(self._place):
            state, news = evolve(state, logs=EMPTY), [e for e in news if e.section != "errors"]
        if memo.is_new:  # It had no last chat, and the lines say how things now are.
            news = [item for item in news if item.is_note or item.section not in BUILT_IN]
        news += (
            Item(state.news_number + 1, state.now, "files", f"#{text}", text, LOW)
            for text in self._lead.items
        )
        label = "Meanwhile" if self._is_mid_turn else audience.profile.news_label
        if self._since is None:
            if all(each.is_note or cursor.has_read(each) for each in news):
                label = "Notes"
            if memo.notes_from < cursor.read:  # They still hold, and the history has lost them.
                told = "notes", memo.notes_from + 1, cursor.read
                cursor = cursor._replace(owed=(*cursor.owed, told))
        audience = audience._replace(profile=_labelled(audience.profile, label))
        return page.of(evolve(state, news=tuple(news))).view(audience, cursor)

    def _read(self) -> Reading:
        return Reading(
            self._view,
            self._now,
            self._since,
            is_update=self._is_mid_turn,
            lead=self._lead.text,
            more=self._more,
        )

    def _look(self, reading: Reading) -> LocalLook:
        return LocalLook(reading, self._now, self._view.page, is_update=self._is_mid_turn)

    def lines_behind(self) -> list[str]:
        """The labels of the lines that the history has not got as they now are."""
        known = self._since.lines if self._since else {}
        return [
            line.label
            for line in self._reading.lines
            if line.label not in known or seen(line).differs(known[line.label])
        ]

    def tell(self) -> str:
        has_files = self._shows("files") and bool(self._files or self._memo.unlisted)
        if self._since and not (self._view.news or has_files):
            self._take_own_lines_as_known()
        reading, since = self._reading, self._since
        overdue, look = self._take_overdue(), self._look(reading)
        # Elsewhere a changed file is low news, as it may be the agent's own doing. Here it is not.
        is_worth_it = bool(overdue or has_files or self._lead.text) or look.is_worth_telling()
        mark = reading.mark()
        if since and not is_worth_it:
            if self._view.news or self._view.interrupts:  # They wait for the next prompt.
                self.keep_silent()
                return ""
            mark = since._replace(log=mark.log, position=mark.position)
        self._note_told(mark, is_sent=is_worth_it)
        text = reading.text + overdue + self._of_restless() if is_worth_it else ""
        self._record(look, text)
        if self._is_sub:  # The user has not heard what it is told, or what it began after.
            self._commit_only(("files", "git"))
        else:
            self._commit(look)
        return text

    def keep_silent(self) -> None:
        """Its mark passes only the changes to files, which its memo now has.

        Or else a reset of the agent's own edit would pass for a change undone before it was heard.
        """
        cursor, since = self._place.cursor, self._since
        unread = items_after(self._shared.news, cursor.sections.get("files", cursor.read))
        if self._place.is_in_log and not any(item.section == "files" for item in unread):
            return
        start = self._past_files()
        mark = (since or start)._replace(log=start.log, position=start.position)
        self._memo.mark, self._memo.has_lost_lines = write_mark(mark), since is None
        self._commit_only(("files",))

    def _past_files(self) -> Mark:
        """That of a history which has been told nothing of this."""
        start, cursor = self._reading.start(), self._place.cursor
        assert start.position
        passed = cursor.furthest(cursor_after(self._shared.news_number, ["files"], (), ()))
        return start._replace(position=start.position._replace(cursor=passed))

    def _note_told(self, mark: Mark, *, is_sent: bool) -> None:
        memo = self._memo
        memo.mark, memo.has_lost_lines, memo.is_new = write_mark(mark), False, False
        memo.heard = self._now
        if checkout := checkout_of(self._shared.workspaces.get(memo.project)):
            memo.head = [checkout.branch, checkout.head]
        if is_sent and "Others" in self._reading.fitted.shown:
            self._work.note_met()
        shown = self._reading.fitted.shown.get(self._view.audience.profile.news_label)
        for item in self._view.news[shown:] if shown else ():  # They wait for the next call.
            for path in self._lead.items.get(item.text, ()):
                del self._files[path]
        note_withheld(self._shared, self._place.cursor, memo.claims, self._who)
        memo.is_briefing_unconfirmed = self._moment == "prompt" and self._since is None
        if self._moment == "prompt" and (self._view.news or self._lead.text or self._files):
            memo.unconfirmed = write_mark(self._past_files())
            memo.offered, memo.offered_remarks = self._files, list(self._lead.remarks)
        else:
            memo.claims = [each for each in memo.claims if each.seen is None]
        for path, untold in self._files.items():
            del memo.untold[path]
            memo.told |= {path: memo.told.get(path, 0) + 1} if self._is_mid_turn else {}
            if untold.is_anothers:
                memo.theirs[path] = cause_of(untold)
            if untold.rows:
                memo.lately.pop(path, None)
                memo.lately[path] = replace(untold, is_repeated=False)
        memo.lately = dict(list(memo.lately.items())[-_MOST_RETOLD:])
        memo.told = dict(list(memo.told.items())[-2 * _MOST_THEIRS :])
        memo.theirs = dict(list(memo.theirs.items())[-_MOST_THEIRS:])
        memo.remarks = [each for each in memo.remarks if each not in self._lead.remarks]
        memo.unlisted = 0
        if not memo.untold or not memo.postponed_at or is_overdue(memo, self._now):
            memo.postponed_at = self._now if memo.untold else 0.0

    def _record(self, look: LocalLook, text: str) -> None:
        """A start and each prompt begin a turn, and what follows a tool call is an update."""
        memo = self._memo
        if text or self._moment == "prompt":
            if not (self._is_mid_turn and memo.told_in):
                memo.told_in = (self._moment != "start" and memo.turn) or os.urandom(6).hex()
            self._engine.record(memo.told_in, look, text=text, is_sent=bool(text))

    def _take_overdue(self) -> str:
        """What was left out as a tool's own doing, when that tool has not succeeded after all."""
        texts: list[str] = []
        for claim in self._memo.claims:
            if claim.has_lapsed or claim.end is not None:
                texts, claim.withheld = texts + claim.withheld, []
        return f"\nNot told earlier: {', '.join(clean(t, 200) for t in texts)}" if texts else ""

    def _of_restless(self) -> str:
        memo = self._memo
        restless = [
            clean(untold.name)
            for path, untold in self._files.items()
            if memo.told.get(path) == TOLD_IN_A_TURN and may_wait(memo, path, untold)
        ]
        names = ", ".join(restless[:3])
        return f"\nKeeps changing, so further changes may be told late: {names}" if names else ""

    def _take_own_lines_as_known(self) -> None:
        """An agent knows what its own edits and git commands have made of `Git:` and its like."""
        assert self._since
        claims = [
            each for each in self._memo.claims if each.end is not None and not each.has_lapsed
        ]
        sections = {section for each in claims for section in each.lines}
        runtimes = (
            each for status in self._view.state.projects.values() for each in status.runtimes
        )
        if any(map(is_wrong, runtimes)):  # It cannot know what its edit has left lacking.
            sections.discard("run")
        behind = {label for each in claims for label in each.behind}
        own = {
            line.label: seen(line)
            for line in self._reading.lines
            if line.section in sections and line.label not in behind
        }
        ended = {section for each in claims for section in each.sections}  # As by a `kill`.
        gone = {e for e in self._reading.gone(self._since.lines) if section_of(e) in ended}
        if own or gone:
            known = {label: e for label, e in self._since.lines.items() if label not in gone}
            self._since = self._since._replace(lines=known | own)
            self._reading = self._read()

    def _commit_only(self, sections: tuple[str, ...]) -> None:
        view = self._view.page.view(self._view.audience, self._view.cursor, sections)
        self._commit(self._look(Reading(view, self._now)))

    def _commit(self, look: LocalLook) -> None:
        """So that `ambient brief` moves on, and so that undoing what was told counts as news."""
        view, read = self._view, look.receipt()
        known = view.state.users.get(view.user, NOBODY).cursor_of(read["as_customer"])
        after = cursor_after(read["read"], read["sections"], read["interrupts"], read["owed"])
        if known.furthest(after) != known:  # Most hooks tell nothing, and should write nothing.
            Turn.of(self._engine, self._request, "hook", self._since, look, sent=True).commit()


def tells_errors(place: Bookmark) -> bool:
    """Whether errors come among its remarks, which need the section `files`, and not as a line."""
    return all(place.page.shows(place.audience.profile, each) for each in ("errors", "files"))


@cache
def _labelled(profile: Profile, news_label: str) -> Profile:
    """Always the same object, as a page keeps its lines by the profile."""
    return replace(profile, news_label=news_label)


def _with_place_known(state: State, memo: Memo) -> State:
    """Without what the agent has told its model itself."""
    if memo.knows_place and memo.project in state.here:
        known = evolve(state.here[memo.project], is_known=True)
        state = evolve(state, here=state.here.replace(memo.project, known))
    return state
