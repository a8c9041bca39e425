"""Runs of a project's tests."""

from typing import ClassVar, Literal

from ambient_awareness.events.base import Event
from ambient_awareness.events.fields import Amount, Count, Name, Stamp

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
