"""What one conversation is told now, and how that moves its mark."""

import os

from ambient_awareness.coding.attribution import FileNews, as_heard, changed_files, note_withheld
from ambient_awareness.coding.calls import Request
from ambient_awareness.coding.claims import Claim
from ambient_awareness.coding.environments import with_environment
from ambient_awareness.coding.memo import Memo
from ambient_awareness.coding.postponing import TOLD_IN_A_TURN, is_overdue, may_wait, note_written
from ambient_awareness.conversation.engine import Engine
from ambient_awareness.conversation.look import LocalLook
from ambient_awareness.conversation.look import Request as TurnRequest
from ambient_awareness.conversation.marks import Mark, read_mark, seen, write_mark
from ambient_awareness.conversation.reading import Reading
from ambient_awareness.conversation.turn import Turn
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.frozen import evolve
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.profiles import Audience, profile_named
from ambient_awareness.renderers.project import is_wrong
from ambient_awareness.state import State
from ambient_awareness.state.core.news_log import Cursor, cursor_after
from ambient_awareness.state.core.users import NOBODY

RECENT = 3600  # A new conversation hears this much of the news that others have heard.


class Telling:
    """One look at the published page, as this conversation sees it."""

    def __init__(self, engine: Engine, request: Request, memo: Memo) -> None:
        self._engine, self._memo, call = engine, memo, request["call"]
        page = engine.reader.page.at(now := engine.now())
        user = page.state.settings.user_for(UNNAMED)
        audience = Audience(user, profile_named(request["profile"]), is_anonymous=True)
        mark = read_mark(memo.mark)
        cursor = mark and mark.cursor_in(page.state, user)
        claims, self._is_sub = memo.claims, call.get("is_sub", False)
        if cursor is None:
            # Under another log, as while a host held the store, it has heard of the workspace.
            claims = [*claims, Claim.of_all_until(memo.heard)] if mark else claims
            cursor = _first_cursor(page.state, audience, now, is_new=not mark, is_sub=self._is_sub)
        self._since = mark if mark and mark.is_for(audience) and not memo.has_lost_lines else None
        self._shared = page.state
        self._moment, self._now = call["moment"], now  # A reading rounds its time.
        self._is_mid_turn = self._moment in ("before", "after")
        note_written(memo)
        self._files: list[FileNews] = []
        self._waiting: list[FileNews] = []
        for each in changed_files(page.state, cursor, claims, memo.postponed):
            (self._waiting if self._waits(each) else self._files).append(each)
        state = with_environment(_with_place_known(page.state, memo), request["environ"])
        self._view = page.of(as_heard(state, cursor, claims, self._files)).view(audience, cursor)
        self._reading = Reading(self._view, now, self._since, is_update=self._is_mid_turn)
        self._request = TurnRequest(user, None, audience.profile.name, None, True, True)

    def _look(self, reading: Reading) -> LocalLook:
        return LocalLook(reading, self._now, self._view.page, is_update=self._is_mid_turn)

    def _waits(self, news: FileNews) -> bool:
        if not self._is_mid_turn or is_overdue(self._memo, self._now):
            return False
        path = os.path.join(news.workspace, news.name)
        return may_wait(self._memo, news.key, path, has_only_grown=news.has_only_grown)

    def lines_behind(self) -> list[str]:
        """The labels of the lines that the history has not got as they now are."""
        known = self._since.lines if self._since else {}
        return [
            line.label
            for line in self._reading.lines
            if line.label not in known or seen(line).differs(known[line.label])
        ]

    def tell(self) -> str:
        if self._since and not self._view.news:
            self._take_own_lines_as_known()
        reading, since, memo = self._reading, self._since, self._memo
        named = {name for item in self._view.news if item.section == "files" for name in item.names}
        files = {each.key: each.name for each in self._files if each.name[-200:] in named}
        overdue = self._take_overdue()
        look = self._look(reading)
        # Elsewhere a changed file is low news, as it may be the agent's own doing. Here it is not.
        is_worth_it = bool(overdue or named) or look.is_worth_telling()
        mark = reading.mark()
        if since and not is_worth_it:
            if self._view.news or self._view.interrupts:  # They wait for the next prompt.
                self._pass_files(since)
                return ""
            mark = since._replace(log=mark.log, position=mark.position)
        memo.mark, memo.has_lost_lines = write_mark(mark), False
        memo.heard = self._now
        self._note_untold()
        if self._moment == "prompt" and self._view.news:
            memo.unconfirmed = write_mark(reading.start())
        else:
            memo.claims = [each for each in memo.claims if each.seen is None]
        if self._is_mid_turn:
            memo.told |= {key: memo.told.get(key, 0) + 1 for key in files}
        text = reading.text + overdue + self._of_restless(files) if is_worth_it else ""
        self._record(look, text)
        if self._is_sub:  # The user has not heard what it is told, or what it began after.
            self._commit_only(("files", "git"))
        else:
            self._commit(look)
        return text

    def _record(self, look: LocalLook, text: str) -> None:
        """A start and each prompt begin a turn, and what follows a tool call is an update."""
        memo = self._memo
        if text or self._moment == "prompt":
            if not (self._is_mid_turn and memo.told_in):
                memo.told_in = (self._moment != "start" and memo.turn) or os.urandom(6).hex()
            self._engine.record(memo.told_in, look, text=text, is_sent=bool(text))

    def _pass_files(self, since: Mark) -> None:
        """Or a reset of the agent's own edit would pass for a change undone before it was heard."""
        start, read = self._reading.start(), self._shared.news_number
        assert start.position
        cursor = start.position.cursor.furthest(cursor_after(read, ["files"], (), ()))
        position = start.position._replace(cursor=cursor)
        self._memo.mark = write_mark(since._replace(log=start.log, position=position))
        self._note_untold()
        self._commit_only(("files",))

    def _note_untold(self) -> None:
        """What the mark passes without its being told is kept for later."""
        memo = self._memo
        note_withheld(self._shared, self._view.cursor, memo.claims)
        if not memo.postponed or is_overdue(memo, self._now):
            memo.postponed_at = self._now
        memo.offered = memo.postponed if self._moment == "prompt" else {}
        here = self._shared.workspaces  # Those of another worktree wait for its return.
        memo.postponed = {path: each for path, each in memo.postponed.items() if path not in here}
        for each in self._waiting:
            memo.postponed.setdefault(each.workspace, {})[each.name] = each.cause

    def _take_overdue(self) -> str:
        """What was left out as a tool's own doing, when that tool has not succeeded after all."""
        texts: list[str] = []
        for claim in self._memo.claims:
            if claim.has_lapsed or claim.end is not None:
                texts, claim.withheld = texts + claim.withheld, []
        return f"\nNot told earlier: {', '.join(clean(t, 200) for t in texts)}" if texts else ""

    def _of_restless(self, files: dict[str, str]) -> str:
        restless = [files[key] for key in files if self._memo.told.get(key) == TOLD_IN_A_TURN]
        names = ", ".join(clean(name) for name in restless)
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
        if own:
            self._since = self._since._replace(lines={**self._since.lines, **own})
            now = self._reading.now
            self._reading = Reading(self._view, now, self._since, is_update=self._is_mid_turn)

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


def _first_cursor(
    state: State, audience: Audience, now: float, *, is_new: bool, is_sub: bool
) -> Cursor:
    """A sub-agent starts from now. A history from under another log starts from what is unheard."""
    heard: Cursor = state.users.get(audience.user or "", NOBODY).cursor_of(
        audience.profile.only_own
    )
    if is_sub:
        return heard.furthest(Cursor(state.news_number))
    recent = [item.number for item in state.news if now - item.at < RECENT]
    return heard.up_to(min(recent) - 1) if is_new and recent else heard


def _with_place_known(state: State, memo: Memo) -> State:
    """Without what the agent has told its model itself."""
    if memo.knows_place and memo.project in state.here:
        known = evolve(state.here[memo.project], is_known=True)
        state = evolve(state, here=state.here.replace(memo.project, known))
    return state
