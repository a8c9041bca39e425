"""What the git source sees in a workspace.

A report is `whole` at first and after one was dropped. The others carry only what changed.
"""

from dataclasses import field
from typing import Literal

from ambient_awareness.events.base import Record, WorkspaceReport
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


class Base(Record):
    """The distance from the default branch, as `ref` has it. `None` could not be counted."""

    ref: str
    ahead: Count | None = None
    behind: Count | None = None
    own: tuple[Count, ...] = ()  # The places in `Checkout.commits` of those that `ref` lacks.


class Operation(Record):
    """Something that git has begun and not finished."""

    kind: Literal["merge", "rebase", "am", "cherry-pick", "revert", "bisect"]
    branch: str | None = None  # The one that is rebased, or where a bisect started.
    target: str | None = None  # What is rebased onto, merged, picked or reverted.
    step: Count | None = None
    steps: Count | None = None
    left: Count = 0  # Commits to pick or revert after this one.
    interactive: bool = False
    stopped: Literal["conflict", "edit", "empty"] | None = None
    autostash: bool = False


class Stash(Record):
    sha: str
    branch: str | None = None
    message: str = ""  # Empty when it was given none.
    worktree: str | None = None  # The path of the one that made it, if that is another.
    worktree_unsure: bool = False  # More than one could have made it.


class Worktree(Record):
    path: str
    branch: str | None = None
    missing: bool = False


class Details(Record):
    """The rest of what git would say. Of the lists that have a count, these are the first."""

    upstream: str | None = None  # With a head and no `Checkout.ahead`, it is gone or uncounted.
    base: Base | None = None
    detached_at: str | None = None  # A ref or a commit. It is `detached_from` once HEAD moves on.
    detached_from: str | None = None
    renamed_from: str | None = None  # The branch's last name, if it was renamed while checked out.
    operations: tuple[Operation, ...] = ()
    stashes: tuple[Stash, ...] = ()
    stash_count: Count = 0
    worktrees: tuple[Worktree, ...] = ()  # The others.
    worktree_count: Count = 0
    sparse: bool = False
    sparse_percent: Count | None = None  # Of the tracked files, those that are present.
    renamed: tuple[tuple[str, str], ...] = ()  # Staged and unchanged: the old path and the new.
    upstream_uncounted: bool = False  # A shallow clone lacks the history to tell the distance.


class Checkout(Record):
    """A repository as `git status` sees it. Paths start at its root; `commits` at the newest."""

    branch: str | None = None  # None when detached
    head: str | None = None  # None before the first commit
    ahead: Count | None = None  # None with no upstream, or one that is uncounted
    behind: Count | None = None
    operation: Literal["merge", "rebase", "cherry-pick", "revert", "bisect"] | None = None
    prefix: str = ""  # The workspace's place in the repository, like "src/".
    staged: Paths = field(default_factory=Paths)
    modified: Paths = field(default_factory=Paths)
    untracked: Paths = field(default_factory=Paths)
    conflicted: Paths = field(default_factory=Paths)
    commits: tuple[Commit, ...] = ()
    # These four say more about some of the `staged` and `modified` paths.
    added: Paths = field(default_factory=Paths)  # New in the index.
    removed: Paths = field(default_factory=Paths)  # Gone from the index.
    deleted: Paths = field(default_factory=Paths)  # Gone from the working tree.
    marked: Paths = field(default_factory=Paths)  # Staged with conflict markers.
    details: Details | None = None  # With None, as from 0.1.0, those four are unknown too.
    unsure: Paths = field(default_factory=Paths)  # Modified, unless a clean filter says otherwise.


PATH_LISTS = ("conflicted", "staged", "modified", "untracked")
KIND_LISTS = ("added", "removed", "deleted", "marked", "unsure")


class Advance(Record):
    """What came with a new head since the last report, where `Checkout.commits` cannot tell."""

    commits: Count | None = None  # A merge may bring some that are too old to be listed.
    marked: Paths = field(default_factory=Paths)  # Conflicts that were committed with markers.


class GitStatus(WorkspaceReport):
    """`checkout` is `None` when the workspace is in no repository.

    In a report of changes it has only the new commits, and `log` has all their ids in order
    when that has changed. There, `details` is `None` unless it has changed.
    """

    whole: bool = True
    checkout: Checkout | None = None
    log: tuple[str, ...] | None = None
    advance: Advance | None = None
