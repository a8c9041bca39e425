"""The pull request of a workspace's branch. Nothing here holds a title or a comment's text."""

from typing import Literal

from ambient_awareness.events.base import Internal, Record
from ambient_awareness.events.fields import Count


class Checks(Record):
    """Check runs and commit statuses. `failures` names the first of those that `failed`."""

    failures: tuple[str, ...] = ()
    failed: Count = 0
    cancelled: Count = 0
    pending: Count = 0
    passed: Count = 0
    skipped: Count = 0
    whole: bool = True  # False when some could not be read.

    @property
    def have_passed(self) -> bool:
        return self.whole and self.passed > 0 and not self.failed + self.cancelled + self.pending


class CommentedFile(Record):
    path: str
    newest: Count  # The id of its latest comment.


class PullRequest(Record):
    """`head` is the pushed commit, which the checks are of. A closed one has no more than that.

    `files` are the most recently commented, and `more_files` says that there may be others.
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
    files: tuple[CommentedFile, ...] = ()
    more_files: bool = False


class ForgeStatus(Internal):
    """`branch` is the local one that was asked about, and `None` when nothing is known."""

    workspace: str
    branch: str | None = None
    pull: PullRequest | None = None
