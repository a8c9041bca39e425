"""What is remembered of one conversation between its hooks. The hook keeps it, as JSON."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from ambient_awareness.coding.claims import Claim

_MAX_CLAIMS = 100
_MAX_PROJECTS = 8


@dataclass
class Memo:
    project: str = ""
    mark: str | None = None
    has_lost_lines: bool = False
    unconfirmed: str | None = None  # Where the news of its last prompt began.
    elsewhere: dict[str, str] = field(default_factory=dict)  # Its marks in other worktrees.
    knows_place: bool | None = None
    looked: float = 0.0  # When its last hook ran.
    heard: float = 0.0  # When it last had all the news.
    claims: list[Claim] = field(default_factory=list)
    runs: list[dict[str, Any]] = field(default_factory=list)  # Its own latest `TestsRan`.
    told: dict[str, int] = field(default_factory=dict)  # How often this turn has heard of a file.
    # Changes that its mark has passed untold: by workspace and file, what is said of their cause.
    postponed: dict[str, dict[str, str]] = field(default_factory=dict)
    postponed_at: float = 0.0  # When the first of them was.
    offered: dict[str, dict[str, str]] = field(default_factory=dict)  # Those of its last prompt.
    written: dict[str, bool] = field(default_factory=dict)  # Its paths: whether an edit wrote each.
    turn: str | None = None  # The id under which its prompt was kept.
    told_in: str | None = None  # The id under which what it is told is on record.

    @classmethod
    def load(cls, session: dict[str, Any]) -> "Memo":
        """One that is damaged costs its conversation a whole briefing."""
        known = {each.name: session[each.name] for each in fields(cls) if each.name in session}
        with suppress(TypeError):
            known["claims"] = [Claim(**each) for each in known.get("claims", ())]
            return cls(**known)
        return cls()

    def dump(self) -> dict[str, Any]:
        del self.claims[:-_MAX_CLAIMS]
        return asdict(self)

    def move_to(self, project: str) -> None:
        """Its history then has the lines of another folder, whatever it was once told of this."""
        if self.project and self.project != project:
            marks = self.elsewhere | ({self.project: self.mark} if self.mark else {})
            self.mark, self.has_lost_lines, self.unconfirmed = marks.pop(project, None), True, None
            self.heard, self.runs = 0.0, []
            self.elsewhere, self.knows_place = dict(list(marks.items())[-_MAX_PROJECTS:]), False
        self.project = project
