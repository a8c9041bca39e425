"""What the git source sees in a workspace.

A report is `whole` at first and after one was dropped. The others carry only what changed.
"""

from dataclasses import field
from typing import Literal

from ambient_awareness.events.base import Internal, Record
from ambient_awareness.events.fields import Count, Timestamp


class Commit(Record):
    """`paths` are the first of the `touched` paths that it changed; `None` is unknown."""

    sha: str
    time: Timestamp
    author: str = ""
    subject: str = ""
    paths: tuple[str, ...] = ()
    touched: Count | None = None


class Paths(Record):
    """The first `max_entries` paths of a set, and its exact size.

    In a report of changes, `listed` has those that came and `gone` those that went.
    """

    listed: tuple[str, ...] = ()
    gone: tuple[str, ...] = ()
    count: Count = 0


class Checkout(Record):
    """A repository as `git status` sees it. Paths start at its root; `commits` at the newest."""

    branch: str | None = None  # None when detached
    head: str | None = None  # None before the first commit
    ahead: Count | None = None  # None with no upstream
    behind: Count | None = None
    operation: Literal["merge", "rebase", "cherry-pick", "revert", "bisect"] | None = None
    prefix: str = ""  # The workspace's place in the repository, like "src/".
    staged: Paths = field(default_factory=Paths)
    modified: Paths = field(default_factory=Paths)
    untracked: Paths = field(default_factory=Paths)
    conflicted: Paths = field(default_factory=Paths)
    commits: tuple[Commit, ...] = ()


PATH_LISTS = ("conflicted", "staged", "modified", "untracked")


class GitStatus(Internal):
    """`checkout` is `None` when the workspace is in no repository.

    In a report of changes it has only the new commits, and `log` has all their ids in order
    when that has changed.
    """

    workspace: str
    whole: bool = True
    checkout: Checkout | None = None
    log: tuple[str, ...] | None = None
