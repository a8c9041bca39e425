"""What a commit's check runs and statuses come to."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ambient_awareness.actors.sources.forge.shapes import CheckRun, Status
from ambient_awareness.events.forge import Checks
from ambient_awareness.events.masking import safe_text

_MAX_NAMED = 20
# Any other ending is a failure: `failure`, `error`, `timed_out`, `action_required` and so on.
_OUTCOMES = {
    "success": "passed",
    "pending": "pending",
    "neutral": "skipped",
    "skipped": "skipped",
    "cancelled": "cancelled",
    "stale": "cancelled",
}


def summed_up(runs: Iterable[CheckRun], statuses: Iterable[Status], whole: bool) -> Checks:
    endings = [
        (run.name, run.conclusion if run.status == "completed" else "pending")
        for run in _standing(runs)
    ]
    in_order = sorted(statuses, key=lambda status: status.id)
    endings += {each.context.lower(): (each.context, each.state) for each in in_order}.values()
    outcomes = [(name, _OUTCOMES.get(ending or "pending", "failed")) for name, ending in endings]
    failures = sorted({safe_text(name, 100) for name, outcome in outcomes if outcome == "failed"})
    counts = Counter(outcome for _, outcome in outcomes)
    return Checks(
        failures=tuple(failures[:_MAX_NAMED]),
        failed=len(failures),
        cancelled=counts["cancelled"],
        pending=counts["pending"],
        passed=counts["passed"],
        skipped=counts["skipped"],
        whole=whole,
    )


def _standing(runs: Iterable[CheckRun]) -> Iterator[CheckRun]:
    latest: dict[object, CheckRun] = {}
    for run in sorted(runs, key=lambda run: -run.id):
        later = latest.setdefault((run.app, run.name), run)
        if later is run or not _replaces(later, run):
            yield run


def _replaces(later: CheckRun, run: CheckRun) -> bool:
    """Two workflows may each have a job of one name. Those run side by side, and both count."""
    if later.check_suite == run.check_suite or run.conclusion in ("cancelled", "stale"):
        return True
    return run.completed_at is not None and run.completed_at <= (later.started_at or "")
