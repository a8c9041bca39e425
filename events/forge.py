"""The pull request of a workspace's branch. Nothing here holds a title or a comment's text."""

from typing import Literal

from ambient_awareness.events.base import Record, WorkspaceReport
from ambient_awareness.events.fields import Count

MergeState = Literal["clean", "conflict", "blocked", "behind", "unstable", "draft", "unknown"]
# A check that never began is in no list, so only GitHub's `clean` shows that none is missing.
_DOUBTS = {
    "conflict": "the merge conflict keeps pull request workflows from running",
    "blocked": "merging is blocked, so a required check or review may be missing",
    "behind": "the branch is behind its base, and a required check may be missing",
    "unstable": "GitHub counts a check that has not passed",
    "draft": "a draft may not run every check",
    "unknown": "whether it can be merged is not known yet",
}


class Checks(Record):
    """Check runs and commit statuses. `failures` names the first of those that `failed`."""

    failures: tuple[str, ...] = ()
    failed: Count = 0
    cancelled: Count = 0
    unapproved: Count = 0  # Workflows that wait for a maintainer.
    pending: Count = 0
    passed: Count = 0
    skipped: Count = 0
    whole: bool = True  # False when some could not be read.
    gap: str | None = None  # Why not.
    merge: MergeState = "clean"

    @property
    def look_passed(self) -> bool:
        """Of those that are listed."""
        others = self.failed + self.cancelled + self.unapproved + self.pending
        return self.whole and self.passed > 0 and not others

    @property
    def have_passed(self) -> bool:
        return self.look_passed and self.merge == "clean"

    @property
    def tally(self) -> str:
        """All but the failures, in words."""
        counts = {
            "cancelled": self.cancelled,
            "awaiting approval": self.unapproved,
            "pending": self.pending,
            "passed": self.passed,
            "skipped": self.skipped,
        }
        words = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
        is_in_doubt = self.look_passed and not self.have_passed
        return f"{words}, but {_DOUBTS[self.merge]}" if is_in_doubt else words


class CommentedFile(Record):
    path: str
    newest: Count  # The id of its latest comment.
    is_resolved: bool = False  # All of its threads are.


class PullRequest(Record):
    """`head` is the pushed commit, which the checks are of. A closed one has no more than that.

    `files` are the latest commented, unresolved first. `more_files` says that there may be others.
    """

    repository: str
    number: Count
    state: Literal["open", "draft", "merged", "closed"]
    branch: str
    head: str
    checks: Checks | None = None
    review: Literal["approved", "changes requested", "reviews unknown"] | None = None
    comments: Count = 0  # In the conversation.
    review_comments: Count = 0  # On the code.
    resolved: Count | None = None  # How many of those are, if that is known.
    files: tuple[CommentedFile, ...] = ()
    more_files: bool = False


class ForgeStatus(WorkspaceReport):
    """`branch` is the local one that was asked about, and `None` when nothing is known."""

    branch: str | None = None
    pull: PullRequest | None = None
