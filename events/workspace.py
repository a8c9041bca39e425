"""What the git and files sources see in a workspace. Each report is whole, and bounded."""

from dataclasses import field
from typing import Literal

from ambient_awareness.events.base import Event, Record
from ambient_awareness.events.fields import Count, Timestamp


class Commit(Record):
    sha: str
    time: Timestamp
    author: str = ""
    subject: str = ""


class Paths(Record):
    """The first `max_entries` paths of a set, and its exact size."""

    listed: tuple[str, ...] = ()
    count: Count = 0


class Checkout(Record):
    """A repository as `git status` sees it. Paths start at its root; `commits` at the newest."""

    branch: str | None = None  # None when detached
    head: str | None = None  # None before the first commit
    ahead: Count | None = None  # None with no upstream
    behind: Count | None = None
    operation: Literal["merge", "rebase", "cherry-pick", "revert", "bisect"] | None = None
    staged: Paths = field(default_factory=Paths)
    modified: Paths = field(default_factory=Paths)
    untracked: Paths = field(default_factory=Paths)
    conflicted: Paths = field(default_factory=Paths)
    commits: tuple[Commit, ...] = ()


class GitStatus(Event):
    """`checkout` is `None` when the workspace is in no repository."""

    workspace: str
    checkout: Checkout | None = None


class RecentFile(Record):
    path: str
    time: Timestamp


class FilesStatus(Event):
    """The files that git does not ignore. Paths start at the workspace.

    `recent` is newest first. `burst` counts the files written within ten minutes of the newest.
    `changed` is what was written, added or removed since the last report.
    """

    workspace: str
    files: Count = 0
    dirs: Count = 0
    truncated: bool = False
    recent: tuple[RecentFile, ...] = ()
    burst: Count = 0
    changed: Paths = field(default_factory=Paths)
