"""What a commit's check runs, suites and statuses come to."""

from collections import Counter
from collections.abc import Iterator
from posixpath import basename, splitext
from typing import NamedTuple

from ambient_awareness.actors.sources.forge.api import Api
from ambient_awareness.actors.sources.forge.shapes import CheckRun, Status, Suite, WorkflowRun
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.workspace import Checks

_MAX_NAMED = 20
# Any other ending is a failure: `failure`, `error`, `timed_out`, `startup_failure` and so on.
_OUTCOMES = {
    "success": "passed",
    "pending": "pending",
    "neutral": "skipped",
    "skipped": "skipped",
    "cancelled": "cancelled",
    "stale": "cancelled",
}


class Outcome(NamedTuple):
    name: str
    ending: str
    of: CheckRun | Status | None = None  # Nothing for a whole suite.


def read_outcomes(api: Api, repository: str, sha: str) -> tuple[list[Outcome], str | None]:
    """With them comes why they are not all."""
    commit = f"/repos/{repository}/commits/{sha}"
    runs, runs_gap = api.some(f"{commit}/check-runs", CheckRun, "check_runs")
    suites, suites_gap = api.some(f"{commit}/check-suites", Suite, "check_suites")
    statuses, statuses_gap = api.some(f"{commit}/status", Status, "statuses")
    workflows, workflows_gap = api.some(
        f"/repos/{repository}/actions/runs", WorkflowRun, "workflow_runs", head_sha=sha
    )
    # Workflows add only names to the suites, and tell a check's repeat from its namesake.
    has_namesakes = len({run.name for run in runs}) < len(runs)
    gap = runs_gap or suites_gap or statuses_gap or (workflows_gap if has_namesakes else None)
    latest = {each.context.lower(): each for each in sorted(statuses, key=lambda each: each.id)}
    outcomes = [
        Outcome(each.context, _OUTCOMES.get(each.state, "failed"), each) for each in latest.values()
    ]
    outcomes += _outcomes(runs, suites, workflows)
    return [each._replace(name=safe_text(each.name, 100)) for each in outcomes], gap


def counted(outcomes: list[Outcome], gap: str | None) -> Checks:
    failures = sorted({each.name for each in outcomes if each.ending == "failed"})
    counts = Counter(each.ending for each in outcomes)
    return Checks(
        failures=tuple(failures[:_MAX_NAMED]),
        failed=len(failures),
        cancelled=counts["cancelled"],
        unapproved=counts["unapproved"],
        pending=counts["pending"],
        passed=counts["passed"],
        skipped=counts["skipped"],
        whole=gap is None,
        gap=gap,
    )


def _outcomes(
    runs: list[CheckRun], suites: list[Suite], workflows: list[WorkflowRun]
) -> Iterator[Outcome]:
    """As in `gh`, a run gives way only to a later one of its name, workflow and event."""
    origins = {each.check_suite_id: (each.workflow_id, each.event) for each in workflows}
    # A workflow is called by its file, as the name of its run may hold someone's title.
    files = {each.check_suite_id: splitext(basename(each.path))[0] for each in workflows}
    standing: dict[object, Outcome] = {}
    seen: dict[int, set[str]] = {}
    # Skips come first, as they clear no failure.
    for run in sorted(runs, key=lambda run: (run.conclusion != "skipped", run.id)):
        id = run.check_suite.id if run.check_suite else 0
        name = f"{files[id]}/{run.name}" if id in files else run.name
        standing[run.app, origins.get(id, id), run.name] = Outcome(name, _outcome(run), run)
        seen.setdefault(id, set()).add(_outcome(run))
    yield from standing.values()

    wholes: dict[int, Suite | WorkflowRun] = {each.id: each for each in suites if each.is_in_use}
    wholes |= {each.check_suite_id: each for each in workflows}
    for id in {origins.get(id, id): id for id in sorted(wholes)}.values():
        # A suite counts for what its runs do not show, such as jobs that have yet to be made.
        outcome = _outcome(wholes[id])
        if id not in seen and wholes[id].conclusion == "action_required":
            outcome = "unapproved"
        if id not in seen or outcome not in {*seen[id], "passed", "skipped"}:
            yield Outcome(files.get(id, "a check suite"), outcome)


def _outcome(of: CheckRun | Suite | WorkflowRun) -> str:
    ending = of.conclusion if of.status == "completed" else None
    return _OUTCOMES.get(ending or "pending", "failed")
