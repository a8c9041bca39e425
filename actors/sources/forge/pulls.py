"""Finding a branch's pull request, and reading how it stands."""

from collections.abc import Callable, Iterator
from typing import Literal

from ambient_awareness.actors.sources.forge import shapes
from ambient_awareness.actors.sources.forge.api import Api, R, Refused
from ambient_awareness.actors.sources.forge.checks import summed_up
from ambient_awareness.actors.sources.forge.remotes import Target
from ambient_awareness.events.forge import CommentedFile, PullRequest
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text

_MAX_FILES = 20


def find(api: Api, target: Target, is_ours: Callable[[str], bool]) -> tuple[str, int] | None:
    """The repository and number of the newest open one, or else of the newest closed one.

    Names of branches are used again, so a closed one counts only if its last commit `is_ours`.
    """
    if target.number is not None:
        return target.repository, target.number
    closed = None
    for base, pull in _candidates(api, target):
        if pull.state == "open":
            return base, pull.number
        if closed is None and is_ours(pull.head.sha):
            closed = base, pull.number
    return closed


def _candidates(api: Api, target: Target) -> Iterator[tuple[str, shapes.Pull]]:
    # The remote may still have the name from before a move, and `head` takes only today's owner.
    own = api.one(f"/repos/{target.repository}", shapes.Repository)
    parents = [own.parent.full_name] if own.parent else []
    bases = {each.lower(): each for each in (*parents, own.full_name, *target.bases)}
    for name in target.names:
        head = f"{own.full_name.partition('/')[0]}:{name}"
        for base in bases.values():
            try:
                pulls, _ = api.many(f"/repos/{base}/pulls", shapes.Pull, head=head, state="all")
            except Refused:
                if base in (*parents, own.full_name):
                    raise
                continue  # Another remote, such as a fork that has been deleted.
            for pull in sorted(pulls, key=lambda pull: -pull.number):
                if pull.head.ref == name and (pull.head.label or "").lower() == head.lower():
                    yield base, pull


def read(api: Api, repository: str, number: int) -> PullRequest:
    path = f"/repos/{repository}/pulls/{number}"
    pull = api.one(path, shapes.Pull)
    found = PullRequest(
        repository=repository,
        number=number,
        state="merged" if pull.merged_at else "closed",
        branch=pull.head.ref,
        head=pull.head.sha,
    )
    if pull.state != "open":
        return found
    commit = f"/repos/{repository}/commits/{pull.head.sha}"
    runs, all_runs = _listed(api, f"{commit}/check-runs", shapes.CheckRun, "check_runs")
    statuses, all_statuses = _listed(api, f"{commit}/status", shapes.Status, "statuses")
    reviews, all_reviews = _listed(api, f"{path}/reviews", shapes.Review)
    comments, all_comments = _listed(
        api, f"{path}/comments", shapes.ReviewComment, sort="created", direction="desc"
    )
    newest: dict[str, int] = {}
    for comment in sorted(comments, key=lambda comment: -comment.id):
        newest.setdefault(safe_text(comment.path, 400), comment.id)
    files = [CommentedFile(path=name, newest=id) for name, id in newest.items()]
    return evolve(
        found,
        state="draft" if pull.draft else "open",
        checks=summed_up(runs, statuses, all_runs and all_statuses),
        review=_decision(reviews) if all_reviews else "reviews unknown",
        comments=pull.comments,
        review_comments=len(comments) if all_comments else max(len(comments), pull.review_comments),
        files=tuple(files[:_MAX_FILES]),
        more_files=not all_comments or len(files) > _MAX_FILES,
    )


def _listed(
    api: Api, path: str, shape: type[R], key: str | None = None, **query: str
) -> tuple[list[R], bool]:
    """A token may be allowed to read a pull request, and not its checks."""
    try:
        return api.many(path, shape, key, **query)
    except Refused:
        return [], False


def _decision(reviews: list[shapes.Review]) -> Literal["approved", "changes requested"] | None:
    """They come oldest first. A reviewer's verdict stands until their next, or its dismissal."""
    verdicts = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
    standing = {each.user: each.state for each in reviews if each.state in verdicts}.values()
    if "CHANGES_REQUESTED" in standing:
        return "changes requested"
    return "approved" if "APPROVED" in standing else None
