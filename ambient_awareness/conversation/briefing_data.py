"""The types of `briefing().data`. At run time these are plain dicts."""

from typing import Any, Literal, NotRequired, final

from typing_extensions import TypedDict  # Before Python 3.12, pydantic refuses that of `typing`.


class SectionData(TypedDict):
    text: str
    reports: list[dict[str, Any]]  # Each has the fields of its event.


class AlertData(TypedDict):
    key: str | None
    text: str
    severity: Literal["warning", "critical"]
    state: Literal["raised", "investigating", "escalated", "resolved"]
    standing: bool
    recommendation: str | None


class CommitData(TypedDict):
    sha: str
    time: float
    author: str
    subject: str


class BaseData(TypedDict):
    ref: str
    ahead: int | None
    behind: int | None
    commits: list[str]


class OperationData(TypedDict):
    kind: Literal["merge", "rebase", "am", "cherry-pick", "revert", "bisect"]
    branch: str | None
    target: str | None
    step: int | None
    steps: int | None
    left: int
    interactive: bool
    stopped: Literal["conflict", "edit", "empty"] | None
    autostash: bool


class StashData(TypedDict):
    sha: str
    branch: str | None
    message: str
    worktree: NotRequired[str | None]
    worktree_unsure: NotRequired[bool]


class WorktreeData(TypedDict):
    path: str
    branch: str | None
    missing: bool


RenameData = TypedDict("RenameData", {"from": str, "to": str})


@final  # So that `"error" in git` tells a type checker which it has.
class GitData(TypedDict):
    branch: str | None
    head: str | None
    ahead: int | None
    behind: int | None
    operation: Literal["merge", "rebase", "cherry-pick", "revert", "bisect"] | None
    conflicted: list[str]
    staged: list[str]
    modified: list[str]
    untracked: list[str]
    counts: dict[str, int]
    commits: list[CommitData]
    # What 0.1.0 recorded or serves lacks the rest.
    added: NotRequired[list[str]]
    removed: NotRequired[list[str]]
    deleted: NotRequired[list[str]]
    marked: NotRequired[list[str]]
    unsure: NotRequired[list[str]]
    renamed: NotRequired[list[RenameData]]
    upstream: NotRequired[str | None]
    upstream_gone: NotRequired[bool]
    base: NotRequired[BaseData | None]
    detached_at: NotRequired[str | None]
    detached_from: NotRequired[str | None]
    operations: NotRequired[list[OperationData]]
    stashes: NotRequired[list[StashData]]
    stash_count: NotRequired[int]
    worktrees: NotRequired[list[WorktreeData]]
    worktree_count: NotRequired[int]
    sparse: NotRequired[bool]
    sparse_percent: NotRequired[int | None]


@final
class FilesData(TypedDict):
    files: int
    dirs: int
    recent: list[str]
    truncated: bool


@final
class NotRead(TypedDict):
    error: str


class WorkspaceData(TypedDict):
    path: str
    git: GitData | NotRead | None  # `None` outside a repository.
    files: FilesData | NotRead


class BriefingData(TypedDict):
    """A briefing for programs. Under the `customer` profile, what is the operator's is `None`."""

    version: int
    observed_at: str | None
    age_s: float | None
    text: str
    tokens: int
    health: Literal["HEALTHY", "DEGRADED", "CRITICAL", "UNKNOWN"] | None
    sections: dict[str, SectionData]
    alerts: list[AlertData]
    since_last_chat: list[str]
    stale: list[str]
    omitted: list[str]
    workspaces: list[WorkspaceData]
