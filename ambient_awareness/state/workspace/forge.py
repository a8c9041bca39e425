"""The pull request of each workspace's branch, and the news in how it changed."""

from ambient_awareness.events.clipping import head
from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.events.workspace import Checks, ForgeStatus, PullRequest
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.news_log import HIGH, LOW, NORMAL
from ambient_awareness.state.subject import FieldsOf, State, Subject
from ambient_awareness.state.workspace.workspaces import workspace_at

_STATES = {"open": "open", "draft": "a draft", "merged": "merged", "closed": "closed, unmerged"}

SUBJECT = Subject("forge", per_workspace=["pull_requests"], polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    pull_requests: FrozenDict[str, ForgeStatus] = EMPTY


def outcome_of(pull: PullRequest) -> str | None:
    """What came of its last push, in a form to compare. `None` while that is still to come."""
    if (checks := pull.checks) is None:
        return f"{pull.head} {pull.state}"
    has_conflict = checks.merge == "conflict"
    has_ended = bool(checks.failed or checks.tally) and not checks.pending
    if checks.failed or has_conflict or has_ended:
        return f"{pull.head} {checks.failures} {has_conflict} {has_ended}"
    return None


@SUBJECT.folds(ForgeStatus)
def _forge(state: State, event: ForgeStatus, at: float) -> State:
    before = state.pull_requests.get(event.workspace)
    state = keep(state, "pull_requests", event.workspace, event)
    if before is None or before.branch != event.branch or event.pull is None:
        return state
    old, new = before.pull, event.pull
    name = f"PR {new.number}{workspace_at(state, event.workspace).where}"
    subject = f"{event.workspace} {new.repository} {new.number}"
    if old is None or (old.repository, old.number) != (new.repository, new.number):
        # One that merely appears is mostly the agent's own, and must not end its wait for checks.
        text, importance = f"{name} is {_STATES[new.state]}", NORMAL if outcome_of(new) else LOW
        return tell(state, "pr", text, at, subject=subject, importance=importance)
    if new.state != old.state:
        state = tell(state, "pr", f"{name} is now {_STATES[new.state]}", at, subject=subject)
    if new.checks is None or old.checks is None:
        return state
    state = _tell_of_checks(state, old, new, name, f"{subject} checks", at)
    if new.review != old.review and "reviews unknown" not in (new.review, old.review):
        text = f"{name}: {new.review or 'review dismissed'}"
        state = tell(state, "pr", text, at, subject=f"{subject} review")
    return _tell_of_comments(state, old, new, name, subject, at)


def _tell_of_checks(
    state: State, old: PullRequest, new: PullRequest, name: str, subject: str, at: float
) -> State:
    """It names the commit, as a later push may come before anyone has heard."""
    was = old.checks if old.checks and old.head == new.head else Checks()
    now, of = new.checks or Checks(), f"{name} at {new.head[:7]}"
    if now.merge == "conflict" and was.merge != "conflict":
        text = f"{of} has a merge conflict"
        state = tell(state, "pr", text, at, subject=f"{subject} conflict", importance=HIGH)
    if now.failed > was.failed or {*now.failures} - {*was.failures}:
        names = ", ".join(head(each, 60) for each in now.failures[:3]) + ", …" * (now.failed > 3)
        text = f"{now.failed} check{'s' * (now.failed > 1)} failed on {of}: {names}"
        return tell(state, "pr", text, at, subject=subject, importance=HIGH)
    if now.have_passed and not was.have_passed and not now.skipped:
        return tell(state, "pr", f"all checks passed on {of}", at, subject=subject)
    has_ended = now.look_passed and (not was.look_passed or now.have_passed > was.have_passed)
    if (has_ended and now.merge != "conflict") or (now.unapproved and not was.unapproved):
        return tell(state, "pr", f"checks on {of}: {now.tally}", at, subject=subject)
    return state


def _tell_of_comments(
    state: State, old: PullRequest, new: PullRequest, name: str, subject: str, at: float
) -> State:
    known = max((each.newest for each in old.files), default=0)
    paths = [each.path for each in new.files if each.newest > known and not each.is_resolved]
    if old.review_comments and not old.files:  # They could not be read, so none is surely new.
        paths = []
    on_code = max(new.review_comments - old.review_comments, len(paths))
    on_code = min(on_code, new.review_comments - (new.resolved or 0))
    for kind, count, files in (
        ("review comment", on_code, paths),
        ("comment", new.comments - old.comments, []),
    ):
        if count > 0:
            named = ", ".join(head(each, 80) for each in files[:2]) + ", …" * (len(files) > 2)
            state = tell(
                state,
                "pr",
                f"1 new {kind} on {name}" + (f" ({named})" if named else ""),
                at,
                subject=f"{subject} {kind}",
                plural=f"new {kind}s on {name}" + (f", the latest in {named}" if named else ""),
                times=count,
            )
    return state
