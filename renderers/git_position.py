"""Where a checkout stands, in words: what long `git status` says at its top, and more."""

from ambient_awareness.events.git import Checkout, Details, Operation
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import joined


def head_words(checkout: Checkout, details: Details) -> str:
    if checkout.branch:
        return clean(checkout.branch, 60)
    sha = clean(checkout.head or "")[:7]
    if details.detached_from:
        return f"detached at {sha} from {clean(details.detached_from, 60)}"
    return f"detached at {clean(details.detached_at or sha, 60)}"


def position_words(checkout: Checkout, details: Details) -> str:
    """The operations, the upstream, the default branch and a sparse checkout."""
    parts = [
        _operation(each, checkout, each is details.operations[0]) for each in details.operations
    ]
    if checkout.branch and checkout.head:
        parts.append(_upstream(checkout, details))
    if (base := details.base) and base.ref != details.upstream:
        parts.append(_distance(base.ahead, base.behind, clean(base.ref, 60)))
    if details.sparse:
        percent = details.sparse_percent
        parts.append("sparse checkout" + ("" if percent is None else f" ({percent}% of files)"))
    return joined(parts, ", ")


def is_upstream_gone(checkout: Checkout) -> bool:
    details = checkout.details
    has_one = details and details.upstream and not details.upstream_uncounted
    return bool(has_one and checkout.head) and checkout.ahead is None


def _upstream(checkout: Checkout, details: Details) -> str:
    if details.upstream is None:
        return "no upstream"
    name = clean(details.upstream, 60)
    if is_upstream_gone(checkout):
        return f"upstream {name} is gone"
    words = _distance(checkout.ahead, checkout.behind, name)
    return f"{words} (diverged)" if checkout.ahead and checkout.behind else words


def _distance(ahead: int | None, behind: int | None, name: str) -> str:
    if ahead is None:
        return f"distance from {name} not counted"
    if ahead:
        return f"{ahead} ahead of {name}" + (f", {behind} behind" if behind else "")
    return f"{behind} behind {name}" if behind else f"level with {name}"


def _operation(operation: Operation, checkout: Checkout, is_first: bool) -> str:
    kind = operation.kind
    branch, target = clean(operation.branch or "", 60), clean(operation.target or "", 60)
    if kind == "rebase":
        words = [
            "interactive rebase" if operation.interactive else kind,
            branch and f"of {branch}",
            target and f"onto {target}",
        ]
    else:
        words = ["git am" if kind == "am" else kind, target and f"of {target}"]
    notes = [
        f"started from {branch}" if kind == "bisect" and branch else None,
        f"step {operation.step} of {operation.steps}"
        if operation.step and operation.steps
        else None,
        f"{operation.left} more to go" if operation.left else None,
        _stop(operation, checkout) if is_first else None,
        "uncommitted work is in its autostash" if operation.autostash else None,
    ]
    said = joined(notes, ", ")
    return joined([*words, "in progress", said and f"({said})"], " ")


def _stop(operation: Operation, checkout: Checkout) -> str | None:
    if operation.stopped == "edit":
        return "stopped to edit"
    if operation.stopped == "empty":
        return "the patch is empty"
    if operation.stopped is None or checkout.conflicted.count or checkout.marked.count:
        return None
    return f"all conflicts fixed, not {'committed' if operation.kind == 'merge' else 'continued'}"
