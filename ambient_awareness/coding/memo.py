"""What is remembered of one conversation between its hooks. The hook keeps it, as JSON."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from ambient_awareness.coding.tools.claims import Claim

_MAX_CLAIMS = 100
_MAX_PROJECTS = 8
_OF_FILES = ("edited", "seen")
_OF_UNTOLD = ("untold", "offered", "lately")


class Edit(NamedTuple):
    """A file that this conversation has changed."""

    time: float  # Of its latest change.
    base: int | None  # The checksum from before its uncommitted changes.
    is_by_edit: bool  # As against only by commands.
    is_committed: bool = False  # Or stashed, or discarded.
    checksum: int | None = None  # Of the file as it left it.


@dataclass
class Untold:
    """What others have done to one file since this conversation was last told of it."""

    workspace: str
    name: str
    before: int | None  # The checksum from before.
    causes: list[str] = field(default_factory=list)  # Like "from outside".
    how: str = ""  # The git command that did it.
    is_anothers: bool = False  # It is surely not this conversation's own doing.
    is_reverted: bool = False
    has_only_grown: bool = True
    is_repeated: bool = False  # The agent itself shows its model these lines.
    rows: list[str] | None = None  # The changed lines, unless they are unknown or too many.
    ranges: list[str] = field(default_factory=list)  # Where they are, like "12-14".


@dataclass
class Memo:
    """Paths are absolute."""

    project: str = ""
    mark: str | None = None
    is_new: bool = False  # It has yet to be briefed.
    has_lost_lines: bool = False
    unconfirmed: str | None = None  # Where the news of its last prompt began.
    is_briefing_unconfirmed: bool = False  # Its last prompt got the whole briefing.
    elsewhere: dict[str, str] = field(default_factory=dict)  # Its marks in other worktrees.
    knows_place: bool | None = None
    looked: float = 0.0  # When its last hook ran.
    heard: float = 0.0  # When it last had all the news.
    notes_from: int = 0  # The notes after this number are for it.
    head: list[str | None] = field(default_factory=list)  # The branch and commit that it knows.
    turn: str | None = None  # The id under which its prompt was kept.
    told_in: str | None = None  # The id under which what it is told is on record.

    # Its own work.
    claims: list[Claim] = field(default_factory=list)
    runs: list[dict[str, Any]] = field(default_factory=list)  # Its own latest `TestsRan`.
    edited: dict[str, Edit] = field(default_factory=dict)
    seen: dict[str, int | None] = field(default_factory=dict)  # With the checksum of the copy.
    followed: list[str] = field(default_factory=list)  # Its agent shows their next change.
    background: list[Claim] = field(default_factory=list)  # Commands that outlast their calls.
    has_other_hooks: bool = False

    # Changes that its mark has passed.
    undecided: dict[str, list[Any]] = field(default_factory=dict)  # A tool of its is still open.
    untold: dict[str, Untold] = field(default_factory=dict)
    unlisted: int = 0  # How many more files there are than `untold` can hold.
    remarks: list[str] = field(default_factory=list)  # Whole sentences that wait to be told.
    offered: dict[str, Untold] = field(default_factory=dict)  # Those told at its last prompt.
    lately: dict[str, Untold] = field(default_factory=dict)  # The last few told with their lines.
    offered_remarks: list[str] = field(default_factory=list)
    told: dict[str, int] = field(default_factory=dict)  # How often this turn has heard of a file.
    postponed_at: float = 0.0  # Since when some changes have waited.
    theirs: dict[str, str] = field(default_factory=dict)  # Uncommitted ones that it was told of.
    env: dict[str, Any] = field(default_factory=dict)
    errors: dict[str, Any] = field(default_factory=dict)  # As `errors.Known`, by log and kind.

    # Other conversations.
    process: list[Any] | None = None  # Its agent's.
    met: list[str] = field(default_factory=list)  # The families that it has been told of.
    settled: list[str] = field(default_factory=list)  # Their edits that it has seen committed.
    overlaps: list[str] = field(default_factory=list)  # Those that it has been told of.
    held: list[str] = field(default_factory=list)  # The calls that pass if they come next.
    held_id: str | None = None  # The last of them, whose end the agent may still report.
    chosen: list[str] = field(default_factory=list)  # The harms that it has been warned of.

    @classmethod
    def load(cls, session: dict[str, Any]) -> "Memo":
        """One that is damaged costs its conversation a whole briefing."""
        with suppress(TypeError, AttributeError, ValueError):
            memo = cls(**{e.name: session[e.name] for e in fields(cls) if e.name in session})
            raw: Any = memo
            memo.claims = list(map(Claim.load, raw.claims))
            memo.background = list(map(Claim.load, raw.background))
            edited, seen = json.loads(session.get("files", "[{}, {}]"))
            memo.edited, memo.seen = {path: Edit(*each) for path, each in edited.items()}, seen
            for name in _OF_UNTOLD:
                setattr(memo, name, {p: Untold(**each) for p, each in vars(memo)[name].items()})
            return memo
        return cls()

    def dump(self) -> dict[str, Any]:
        # As one text, since the hook's process would take a millisecond to read and write them.
        files = json.dumps([self.edited, self.seen])
        return {name: each for name, each in vars(self).items() if name not in _OF_FILES} | {
            "claims": [each.dump() for each in self.claims[-_MAX_CLAIMS:]],
            "background": [each.dump() for each in self.background],
            "files": files,
            **{n: {p: vars(each) for p, each in vars(self)[n].items()} for n in _OF_UNTOLD},
        }

    def move_to(self, project: str) -> None:
        """Its history then has the lines of another folder, whatever it was once told of this."""
        if self.project and self.project != project:
            marks = self.elsewhere | ({self.project: self.mark} if self.mark else {})
            self.mark, self.has_lost_lines, self.unconfirmed = marks.pop(project, None), True, None
            self.heard, self.runs, self.env, self.errors = 0.0, [], {}, {}
            self.elsewhere, self.knows_place = dict(list(marks.items())[-_MAX_PROJECTS:]), False
        self.project = project

    def uncommitted(self) -> dict[str, float]:
        """The time of each of its edits that is, the latest last."""
        return {path: each.time for path, each in self.edited.items() if not each.is_committed}
