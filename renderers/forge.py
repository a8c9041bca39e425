"""The `PR:` line of each workspace, and a line for each failed check that is explained."""

from collections.abc import Iterator

from ambient_awareness.events.git import Checkout
from ambient_awareness.events.workspace import Checks, CommentedFile, ForgeStatus, PullRequest
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, count_of, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.renderers.workspace import workspace_label
from ambient_awareness.state import State
from ambient_awareness.state.workspace.workspaces import workspace_at

_NAMED = 3


def pr_lines(state: State, audience: Audience) -> Iterator[Line]:
    for path, status in sorted(state.pull_requests.items()):
        workspace = workspace_at(state, path)
        checkout = workspace.git.checkout if workspace.git else None
        if (pull := status.pull) is None or (checkout and _has_left(checkout, status)):
            continue
        other_name = None if pull.branch == status.branch else f"from {clean(pull.branch, 60)}"
        conflict = "merge conflict" if pull.checks and pull.checks.merge == "conflict" else None
        parts = [
            joined([str(pull.number), pull.state, other_name, conflict, pull.review], ", "),
            _checks(pull, checkout),
            _comments(pull, checkout),
        ]
        label = workspace_label("PR", workspace)
        yield Line(
            "pr",
            label,
            items=[part for part in parts if part],
            separator=" | ",
            reports=[status],
        )
        yield from _failures(pull, label)


def _failures(pull: PullRequest, label: str) -> Iterator[Line]:
    """Each has a line that names its commits, so that it stays true and a history gets it once."""
    first_with: dict[str | None, str] = {}
    for each in pull.failures:
        name, words = clean(each.name, 100), f"failed on {clean(pull.head)[:7]}"
        if each.step:
            words += f' at step "{clean(each.step, 60)}"'
        if base := each.base:
            ending = "also fails" if base.fails else "passes"
            words += f" ({ending} on {clean(base.branch, 60)} at {clean(base.commit)[:7]})"
        items = [words]
        if each.error:
            first = first_with.setdefault(each.error, name)
            items.append(clean(each.error, 200) if first == name else f"the same error as {first}")
        if each.step or each.base or each.error:
            yield Line("pr", f"{label}[check {name}]", items=items, separator=": ", counted=False)


def _has_left(checkout: Checkout, status: ForgeStatus) -> bool:
    """The git source sees a switch first. A rebase detaches the head, but stays on its branch."""
    is_rebasing = checkout.branch is None and checkout.operation == "rebase"
    return checkout.branch != status.branch and not is_rebasing


def _checks(pull: PullRequest, checkout: Checkout | None) -> str | None:
    pushed = clean(pull.head)[:7]
    is_elsewhere = checkout is not None and checkout.head != pull.head
    if pull.checks is None:
        return f"it ended at {pushed}, not HEAD" if is_elsewhere else None
    counts = _counts(pull.checks)
    if not pull.checks.whole:
        counts = f"{counts}, others unknown" if counts else "unknown"
        counts += f" ({clean(pull.checks.gap, 60)})" if pull.checks.gap else ""
    if is_elsewhere:
        return f"checks of pushed {pushed}, not HEAD: {counts or 'none'}"
    return f"checks{'' if checkout else f' of {pushed}'}: {counts or 'none'}"


def _counts(checks: Checks) -> str:
    named = [clean(name, 60) for name in checks.failures[:_NAMED]]
    others = checks.failed - len(named)
    failed = ", ".join(named) + (f" and {others} more" if others else "")
    return joined([failed and f"{failed} failed", checks.tally], ", ")


def _comments(pull: PullRequest, checkout: Checkout | None) -> str:
    on_code = ""
    if unresolved := pull.review_comments - (pull.resolved or 0):
        on_code = count_of(unresolved, "review comment")
        if pull.resolved is None:
            on_code += ", resolved or not"
        if files := [each for each in pull.files if not each.is_resolved]:
            names = ", ".join(map(_place, files[:_NAMED]))
            names += ", …" * (pull.more_files or len(files) > _NAMED)
            if checkout and checkout.head != pull.head and any(f.lines for f in files[:_NAMED]):
                names += "; lines as pushed"
            on_code += f" ({names})"
    others = count_of(pull.comments, "other comment" if on_code else "comment")
    return joined([on_code, others if pull.comments else None], ", ")


def _place(file: CommentedFile) -> str:
    lines = ",".join(map(str, file.lines[:_NAMED])) + ",…" * (len(file.lines) > _NAMED)
    return joined([clean(file.path, 60), lines], ":")


SLOTS = [Slot("pr", pr_lines, place=87, priority=4)]
