"""What a reader of a repository answers, and how it declines. Paths are bytes, as git has them."""

import os
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

COMMITS_KEPT = 50
PATHS_KEPT = 100

Operation = Literal["merge", "rebase", "cherry-pick", "revert", "bisect"]
Signature = tuple[int, int, int, int]


class Unreadable(Exception):
    """The repository cannot be read. The message says why."""


class NeedsGit(Exception):
    """The direct reader leaves this repository to git. The message says why."""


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


def readable(name: bytes) -> str:
    """A name as text that JSON can hold: a byte that is not UTF-8 becomes `\\xNN`."""
    return name.decode("utf-8", "backslashreplace")


def signature(path: bytes | int) -> Signature | None:
    """A value that changes when the file is written or replaced; `None` when there is no file."""
    try:
        info = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino
