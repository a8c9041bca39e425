"""What a reader of a repository answers. Paths are bytes, as git has them."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

COMMITS_KEPT = 50
PATHS_KEPT = 100

Operation = Literal["merge", "rebase", "cherry-pick", "revert", "bisect"]


class LogEntry(NamedTuple):
    sha: str
    time: int
    author: str
    subject: str
    paths: tuple[str, ...] = ()  # the first `PATHS_KEPT` that differ from the first parent
    touched: int | None = None  # how many differ; None when a clone lacks the objects to tell


@dataclass(slots=True)
class Status:
    """`git status --no-renames`, and the log. Nobody has looked inside `submodules` yet."""

    branch: str | None = None
    head: str | None = None
    ahead: int | None = None
    behind: int | None = None
    staged: set[bytes] = field(default_factory=set)
    modified: set[bytes] = field(default_factory=set)
    untracked: set[bytes] = field(default_factory=set)
    conflicted: set[bytes] = field(default_factory=set)
    submodules: dict[bytes, str] = field(default_factory=dict)  # path -> the commit in the index
    commits: tuple[LogEntry, ...] = ()
    operation: Operation | None = None
