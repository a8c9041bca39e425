"""A project: its files, tools, ports, tests, tasks and pull request. Git has a file of its own.

A report is `whole` at first and after one was dropped. The others carry only what changed. A
`folder` is a part of the workspace, like `web`, and is empty for the top. Nothing here holds a
pull request's title or a comment's text.
"""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from ambient_awareness.events.base import (
    Event,
    Expiring,
    Internal,
    Ownable,
    Record,
    WorkspaceReport,
)
from ambient_awareness.events.fields import Amount, Count, Name, Stamp, Timestamp
from ambient_awareness.events.frozen import EMPTY, FrozenDict


class RecentFile(Record):
    path: str
    time: Timestamp


# When a file's content last changed, its size, and its CRC-32 unless it was too large to read.
FileEntry = tuple[float, Count, Count | None]


class Outline(Record):
    """What is at the top, the most telling first, like `src/{a,b}.py`. `more` were left off."""

    parts: tuple[str, ...] = ()
    more: Count = 0


class FilesStatus(WorkspaceReport):
    """The files that git does not ignore. Paths start at the workspace.

    `recent` is newest first. `burst` counts the files written within ten minutes of the newest.
    `changed` is what was written, added or removed since the last report. `entries` and
    `folders` join the listing, `gone` leaves it, and `ignored` are those of `gone` that git has
    come to ignore. `changed_at` dates the changes that an entry's own time does not.
    `outline` is in a report when it has changed.
    """

    whole: bool = True
    files: Count = 0
    dirs: Count = 0
    truncated: bool = False
    recent: tuple[RecentFile, ...] = ()
    burst: Count = 0
    changed: tuple[str, ...] = ()
    entries: FrozenDict[str, FileEntry] = EMPTY
    folders: tuple[str, ...] = ()
    gone: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    changed_at: FrozenDict[str, float] = EMPTY
    outline: Outline | None = None
    reshaped_at: float | None = None  # In a whole one: when a name last came or went in a folder.


class FilesTouched(Internal, Ownable):
    """The agent edits these files or folders itself, in a turn that began at news number `after`.

    It is sent again as `final` when the turn ends. Its `user` is the turn's.
    """

    paths: tuple[str, ...]
    after: Count = 0
    final: bool = False


class WorkspaceHost(WorkspaceReport):
    """`cores` are those that this process may use. `machine` tells one machine from another.

    `is_known` is for a reader who has been told the folder and the system in another way.
    """

    system: str
    cores: Count | None = None
    root: bool = False
    container: bool = False
    machine: str = ""
    is_known: bool = False


class OpenPort(Record):
    port: Annotated[int, Field(ge=1, le=65535)]
    program: str


class PortsStatus(WorkspaceReport):
    """The lowest TCP ports of the workspace's processes, and how many `more` there are."""

    ports: tuple[OpenPort, ...] = ()
    more: Count = 0


Purpose = Literal["test", "lint", "types", "build", "dev"]


class Command(Record):
    purpose: Purpose
    text: str
    folder: str = ""


class Mismatch(Record):
    """A package whose installed version is not one that the project allows."""

    name: str
    installed: str
    needs: str


class Packages(Record):
    """Declared packages against installed ones. The lists hold the first of their counts."""

    declared: Count = 0
    whole: bool = True  # Whether every declaration could be checked.
    lacks: tuple[str, ...] = ()
    lacks_count: Count = 0
    mismatched: tuple[Mismatch, ...] = ()
    mismatched_count: Count = 0
    stale_lock: str | None = None  # A lock file whose versions are not the installed ones.
    lock_is_newer: bool = False
    install: str | None = None  # The command that mends all this.


class Runtime(Record):
    """An interpreter or a toolchain. `None` is unknown, or does not apply."""

    name: str
    folder: str = ""
    version: str | None = None
    fault: Literal["not on PATH", "not installed", "broken"] | None = None
    needs: str | None = None  # What the project asks for, when this is not it.
    environment: str | None = None  # Python's virtual or conda environment.
    active: bool = True  # Whether PATH leads to that environment.
    has: tuple[str, ...] = ()  # Of pytest and pip, whether declared or not.
    has_not: tuple[str, ...] = ()
    packages: Packages | None = None
    unknown: str | None = None  # Why the one on PATH may not be the project's.


class ProjectStatus(WorkspaceReport):
    """`is_project` is false where nothing is declared, so that it only tells what is on PATH."""

    is_project: bool = True
    commands: tuple[Command, ...] = ()
    managers: tuple[str, ...] = ()
    runtimes: tuple[Runtime, ...] = ()
    needed_tools: tuple[str, ...] = ()  # Not on PATH, though the project uses them.
    absent_tools: tuple[str, ...] = ()  # Common ones that are not on PATH.
    unreadable: tuple[str, ...] = ()
    unread_folders: Count = 0  # Those with a manifest, beyond the cap.


MAX_NAMES = 300

Scope = Literal["all", "some", "unknown"]


class TestsRan(Event):
    """What one witness knows of one run. `None` is unknown, and a list of names may be cut short.

    A `runner` in a `folder` of the workspace is a suite. Witnesses of the same run of a suite
    are merged, so give only what the `evidence` shows.
    """

    __test__: ClassVar[bool] = False  # Or pytest would collect it.

    workspace: str
    runner: Name
    folder: str = ""
    evidence: Literal["command", "report", "cache"] = "command"
    began: Stamp | None = None  # From a cache, only the earliest that it may have been.
    ended: Stamp | None = None  # By default, `at`.
    took: Amount | None = None  # Seconds, where other work came between `began` and the tests.
    scope: Scope = "unknown"
    selection: Name | None = None  # The same for all runs that pick the same tests.
    within: Name | None = None  # A selection that has all of this one's tests.
    may_be_partial: bool = False  # Its scope is unknown, and something hints that it is not all.
    succeeded: bool | None = None  # By the command's exit code.
    passed: Count | None = None
    failed: Count | None = None
    skipped: Count | None = None
    not_run: Count | None = None  # Those of `failed` that could not be run.
    failing: tuple[str, ...] = ()
    passing: tuple[str, ...] = ()  # They clear earlier failures.
    # Where the runner keeps a record: each test that failed the last time that it ran.
    on_record: tuple[str, ...] = ()
    on_record_count: Count | None = None
    on_record_since: Stamp | None = None  # The record knows of no run that ended before this.
    wrote: tuple[str, ...] = ()  # Its report files, and folders of them, from `folder`.
    task: Name | None = None  # The task that tells of this run, and has the same `began`.
    is_unreadable: bool = False  # A report of this run cannot be read, and is in no count.
    is_cut: bool = False  # Some of its output was not seen, so the counts may be too low.
    could_not_start: bool = False
    is_of_other_files: bool = False  # They were replaced after it ran, as by `git stash pop`.
    is_script: bool = False  # `runner` is only a program that was asked to run the folder's tests.
    is_news: bool = True  # False for what was there at the first look.


UNKNOWN = "ended, outcome unknown"


class Task(Expiring):
    """A build, test or training run. Running and silent for `stall_after` seconds is a problem."""

    name: Name
    status: Literal["running", "passed", "failed"]
    detail: str | None = None
    stall_after: Amount | None = None
    began: Stamp | None = None  # By default, when it was first reported as running.
    stopped: bool | None = None  # It was ended on purpose.
    abandoned: bool | None = None  # Whoever ran it died without saying how it went.

    @property
    def outcome(self) -> str:
        """The `status` as it is told."""
        if self.status == "running":
            return self.status
        return UNKNOWN if self.abandoned else "stopped" if self.stopped else self.status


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


class BaseResult(Record):
    """How a check ended on the tip of the base branch. It passed there unless it `fails`."""

    branch: str
    commit: str
    fails: bool


class FailedCheck(Record):
    """`id` is that of the check run or status. `None` is unknown."""

    id: Count
    name: str
    step: str | None = None
    error: str | None = None
    base: BaseResult | None = None


class CommentedFile(Record):
    path: str
    newest: Count  # The id of its latest comment.
    is_resolved: bool = False  # All of its threads are.
    lines: tuple[int, ...] = ()  # Of its unresolved threads, as pushed, the latest commented first.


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
    failures: tuple[FailedCheck, ...] = ()  # The first few to fail.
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
