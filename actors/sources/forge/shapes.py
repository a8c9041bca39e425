"""The fields that are read of GitHub's replies. What people wrote is not among them."""

from datetime import datetime
from typing import Annotated

from pydantic import StringConstraints

from ambient_awareness.events.base import Record
from ambient_awareness.events.fields import Count

# These two become parts of a path.
FullName = Annotated[str, StringConstraints(pattern=r"^[\w-]+/[\w.-]+$")]
Sha = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{7,64}$")]


class Identified(Record):
    id: Count


class Parent(Record):
    full_name: FullName


class Repository(Record):
    full_name: FullName
    parent: Parent | None = None


class Head(Record):
    label: str | None = None  # `owner:branch`
    ref: str
    sha: Sha


class Base(Record):
    ref: str


class Commit(Record):
    sha: Sha


class Pull(Record):
    """A list of them lacks the counts."""

    number: Count
    state: str
    head: Head
    base: Base
    draft: bool = False
    merged_at: str | None = None
    comments: Count = 0
    review_comments: Count = 0
    mergeable: bool | None = None
    mergeable_state: str = "unknown"


class App(Record):
    id: Count = 0
    slug: str = ""

    @property
    def is_actions(self) -> bool:
        return self.slug == "github-actions"


class Output(Record):
    title: str | None = None
    annotations_count: Count = 0


class CheckRun(Record):
    id: Count
    name: str
    status: str
    conclusion: str | None = None
    check_suite: Identified | None = None
    app: App | None = None
    output: Output


class Annotation(Record):
    path: str
    start_line: int
    annotation_level: str | None = None
    message: str | None = None


class Step(Record):
    name: str
    conclusion: str | None = None
    started_at: datetime | None = None


class Job(Record):
    check_run_url: str
    steps: tuple[Step, ...] = ()


class Suite(Record):
    id: Count
    status: str | None = None
    conclusion: str | None = None
    latest_check_runs_count: Count = 0
    app: App | None = None

    @property
    def is_in_use(self) -> bool:
        """GitHub queues one for each installed app, and most apps leave theirs so for ever."""
        is_workflow = self.app is not None and self.app.is_actions
        return is_workflow or self.status != "queued" or self.latest_check_runs_count > 0


class WorkflowRun(Record):
    check_suite_id: Count = 0
    workflow_id: Count
    path: str
    event: str
    status: str | None = None
    conclusion: str | None = None


class Status(Record):
    id: Count
    context: str
    state: str
    description: str | None = None


class Review(Record):
    state: str
    user: Identified | None = None


class ReviewComment(Record):
    id: Count
    path: str
