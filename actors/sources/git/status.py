"""What a reader of a repository answers. Paths are bytes, as git has them."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ambient_awareness.events.git import Advance, Details

COMMITS_KEPT = 50
PATHS_KEPT = 100

OperationName = Literal["merge", "rebase", "cherry-pick", "revert", "bisect"]
# For each staged path, its object's id in HEAD and in the index.
StagedIds = dict[bytes, tuple[bytes | None, bytes | None]]


class LogEntry(NamedTuple):
    sha: str
    parents: tuple[bytes, ...]
    time: int
    author: str
    subject: str
    paths: tuple[str, ...] = ()  # the first `PATHS_KEPT` that differ from the first parent
    touched: int | None = None  # how many differ; None when a clone lacks the objects to tell


@dataclass(slots=True)
class Status:
    """`git status --no-renames`, and the log. A reader does not look inside `submodules`."""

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
    deleted: set[bytes] = field(default_factory=set)
    added: set[bytes] = field(default_factory=set)  # a reader gives only those of `git add -N`
    staged_ids: StagedIds = field(default_factory=dict)
    upstream: bytes | None = None  # the full name of its ref, which may be gone
    present: int | None = None  # the percentage of files in a sparse checkout, where it is known
    # The readers leave the rest to others, mostly `details.py`.
    removed: set[bytes] = field(default_factory=set)
    marked: set[bytes] = field(default_factory=set)
    unsure: set[bytes] = field(default_factory=set)  # of the modified; `filters.py` finds them
    operation: OperationName | None = None
    details: Details | None = None
    # Since the pass before, with the head that that one found.
    advance: tuple[str, Advance] | None = field(default=None, compare=False)
