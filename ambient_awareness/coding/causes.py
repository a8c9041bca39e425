"""Who did it: this conversation, another agent, or somebody outside. Where unsure, only when.

Each tool call leaves a claim: when it ran, and what its input names. A change is set against the
claims for each conversation, so the shared state never says who changed a file.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import inf
from operator import methodcaller
from typing import NamedTuple

from ambient_awareness.actors.sources.worktree.changed_lines import Difference
from ambient_awareness.coding.memo import Memo
from ambient_awareness.coding.others.cards import LONGEST_CALL, Card, Others
from ambient_awareness.coding.tools.claims import Claim
from ambient_awareness.coding.tools.paths import is_named
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.state.core.news_log import Item
from ambient_awareness.state.workspace.file_history import UNKNOWN_CONTENT
from ambient_awareness.state.workspace.workspaces import Change

_COARSE = 0.01  # A file's time may lag the clock by this much.
_FORMATTED_WITHIN = 10  # Seconds in which another hook may format what the agent has edited.
_BRIEF = 3  # Seconds that a script takes at most to rewrite a folder.
_OF_THE_WORKSPACE = ("git", "tests", "listening")


class Cause(NamedTuple):
    words: str  # They follow "changed".
    is_anothers: bool = False  # It is surely neither this agent's doing nor its sub-agent's.
    how: str = ""


OWN = Cause("by you")
EDITED = Cause("by your edit")
UNDECIDED = Cause("by a tool of yours that has not ended")
UNKNOWN = Cause("")
OUTSIDE = Cause("from outside", is_anothers=True)
DURING = Cause("while your command ran")
BEFORE_OR_DURING = Cause("before or while your command ran")
UNENDED = Cause("around a tool call of yours that reported no end")
BY_AN_AGENT = "by another agent"
_FORMATTED = Cause("just after your edit")
_BACKGROUND = Cause("from outside or by your background command")


@dataclass
class FileFacts:
    path: str
    is_dirty: bool
    compare: Callable[[], Difference | None]

    @cached_property
    def lines(self) -> Difference | None:
        """From what the conversation has seen, if it has a copy. Its own edit needs none."""
        return self.compare()


class Causes:
    def __init__(self, memo: Memo, others: Others) -> None:
        self._memo, self._others = memo, others
        self._calls_since = cache(lambda time: list(others.calls_since(time)))

    def of_change(self, file: FileFacts, change: Change) -> Cause:
        """A tool that names the file comes before one that only reaches it, whoever's it is."""
        memo, path = self._memo, file.path
        own = [each for each in memo.claims if _was_running(each, change)]
        if naming := [each for each in own if each.names_file(path)]:
            return _as_own(naming)
        is_unseen = path not in memo.seen
        if any(is_named(path, e.paths if is_unseen else e.outputs) for e in memo.background):
            return OWN
        calls = self._calls_around(change.time)
        theirs = [(card, e) for card, e in calls if _was_running(e, change) and not e.has_lapsed]
        for card, claim in theirs:
            if claim.names_file(path):
                return self._by(card, claim)
        if reaching := [each for each in own if _reaches(each, file)]:
            return _as_own(reaching)
        for card, claim in theirs:
            if _reaches(claim, file):
                return self._by(card, claim)
        doubt = self._doubt(change.time, memo.claims, calls, path) or self._left_running(
            change.time, lambda each: each.names_file(path) or _reaches(each, file)
        )
        if doubt is None and self._may_be_formatting(file, change):
            doubt = _FORMATTED
        if doubt in (DURING, _FORMATTED, _BACKGROUND) and file.lines and file.lines.is_layout:
            return OWN
        return doubt or (_BACKGROUND if memo.background and is_unseen else OUTSIDE)

    def of_news(self, item: Item, claims: Sequence[Claim]) -> Cause:
        """News is dated by when it was seen, which may be after its tool has ended."""
        running = [each for each in claims if each.start <= item.at <= each.seen_until]
        if naming := [each for each in claims if each.has_caused(item)]:
            ended = [each for each in naming if not each.has_lapsed]
            if item.section != "git" or any(each.is_announced for each in ended):
                return OWN if ended else UNENDED
            return BEFORE_OR_DURING if ended else UNENDED
        if item.section not in _OF_THE_WORKSPACE:
            return UNKNOWN
        calls = self._calls_around(item.at) if item.section == "git" else []
        for card, claim in calls:
            if card.project == self._memo.project and claim.has_caused(item):
                return self._by(card, claim)
        ended = [each for each in running if each.end is not None]
        if doubt := _own_doubt(ended) or self._doubt(item.at, [], calls):
            return doubt
        if item.section != "git" or any(each.verbs for each in running):
            return UNKNOWN
        names = methodcaller("names_news", item.section, item.subject, item.text)
        return self._left_running(item.at, names) or OUTSIDE

    def _left_running(self, time: float, may_have_done_it: Callable[[Claim], bool]) -> Cause | None:
        """A command of its own that reported no end, or that went on in the background."""
        unended = (each for each in self._memo.claims if each.has_lapsed and not each.is_edit)
        if any(_may_have_run(each, time) and may_have_done_it(each) for each in unended):
            return UNENDED
        recent = (each for each in self._memo.background if 0 < time - each.start < LONGEST_CALL)
        return _BACKGROUND if any(map(may_have_done_it, recent)) else None

    def _may_be_formatting(self, file: FileFacts, change: Change) -> bool:
        """Many users have another hook that formats or fixes each file that the agent edits."""
        edit, before = self._memo.edited.get(file.path), change.before
        if not (edit and edit.is_by_edit and change.time - edit.time < _FORMATTED_WITHIN):
            return False
        is_next = before and before[0] == edit.time and file.is_dirty
        return self._memo.has_other_hooks or bool(
            is_next and file.lines and not file.lines.adds_words
        )

    def _calls_around(self, time: float) -> list[tuple[Card, Claim]]:
        """By the minute, so that the many files of one pull share one reading."""
        return self._calls_since(time // 60 * 60)

    def _by(self, card: Card, claim: Claim) -> Cause:
        is_kin = self._others.is_kin(card)
        if is_kin and card.is_sub and not self._others.own.is_sub:
            return OWN
        return Cause(f"{BY_AN_AGENT} ({clean(card.agent, 40)})", not is_kin, claim.how)

    def _doubt(
        self, time: float, own: list[Claim], calls: list[tuple[Card, Claim]], path: str = ""
    ) -> Cause | None:
        if doubt := _own_doubt([each for each in own if _may_have_run(each, time)]):
            return doubt
        for card, claim in calls:
            is_able = card.project == self._memo.project and _may_do_anything(claim)
            if (is_able or claim.names_file(path)) and _may_have_run(claim, time):
                if self._by(card, claim) is OWN:
                    return DURING
                words = f"while a tool of another agent ({clean(card.agent, 40)}) ran"
                return Cause(words, not self._others.is_kin(card))
        return None


def _as_own(claims: list[Claim]) -> Cause:
    if ended := [each for each in claims if each.end is not None and not each.has_lapsed]:
        return EDITED if any(each.is_edit for each in ended) else OWN
    return UNENDED if all(each.has_lapsed for each in claims) else UNDECIDED


def _reaches(claim: Claim, file: FileFacts) -> bool:
    """No formatter adds words. Somebody may have, while tests or another long command ran."""
    is_long = claim.until - claim.start > _BRIEF and not claim.only_formats
    if (claim.runs_checks or is_long) and file.is_dirty and file.lines and file.lines.adds_words:
        return False
    return claim.reaches_file(file.path, is_dirty=file.is_dirty)


def _was_running(claim: Claim, change: Change) -> bool:
    """What only git saw, beyond the listing, is dated by when it was seen."""
    end = claim.seen_until if change.before == UNKNOWN_CONTENT else claim.until
    return claim.start - _COARSE <= change.time <= end


def _may_have_run(claim: Claim, time: float) -> bool:
    """One that has reported no end may have been refused, or may still be running."""
    end = claim.end or inf
    if claim.end is None or claim.has_lapsed:
        end = min(claim.start + LONGEST_CALL, claim.lapsed_at or inf)
    return claim.start - _COARSE <= time <= end


def _may_do_anything(claim: Claim) -> bool:
    """A commit runs the repository's own hooks."""
    return claim.is_open_ended or ("commit" in claim.verbs and not claim.has_lapsed)


def _own_doubt(running: list[Claim]) -> Cause | None:
    if not (commands := list(filter(_may_do_anything, running))):
        return None
    return DURING if any(each.is_timed for each in commands) else BEFORE_OR_DURING
