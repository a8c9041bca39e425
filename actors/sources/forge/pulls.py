"""Finding a branch's pull request, and reading how it stands."""

from collections.abc import Callable, Iterator
from typing import Literal

from ambient_awareness.actors.sources.forge import shapes
from ambient_awareness.actors.sources.forge.api import Api, R, Refused
from ambient_awareness.actors.sources.forge.checks import counted, read_outcomes
from ambient_awareness.actors.sources.forge.failures import explain
from ambient_awareness.actors.sources.forge.remotes import Target
from ambient_awareness.actors.sources.forge.threads import Threads, read_threads
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.workspace import Checks, CommentedFile, MergeState, PullRequest

_MAX_FILES = _MAX_LINES = 20
_MERGE_STATES: dict[str, MergeState] = {
    "clean": "clean",
    "has_hooks": "clean",
    "dirty": "conflict",
    "blocked": "blocked",
    "behind": "behind",
    "unstable": "unstable",
    "draft": "draft",
}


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
                if base == own.full_name:
                    raise
                continue  # A parent that the token does not cover, or a deleted fork.
            for pull in sorted(pulls, key=lambda pull: -pull.number):
                if pull.head.ref == name and (pull.head.label or "").lower() == head.lower():
                    yield base, pull


def read(api: Api, repository: str, number: int, before: PullRequest | None) -> PullRequest:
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
    outcomes, gap = read_outcomes(api, repository, pull.head.sha)
    checks = counted(outcomes, gap)
    reviews, all_reviews = _listed(api, f"{path}/reviews", shapes.Review)
    comments, all_comments = _listed(
        api, f"{path}/comments", shapes.ReviewComment, sort="created", direction="desc"
    )
    threads = read_threads(api, repository, number) if comments else Threads(set(), {})
    resolved, lines = threads or (None, {})
    unresolved = [each for each in comments if each.id not in (resolved or ())]
    paths = {each.path for each in unresolved}
    newest = {each.path: each.id for each in sorted(comments, key=lambda each: each.id)}
    files = [
        CommentedFile(
            path=safe_text(name, 400),
            newest=newest[name],
            is_resolved=name not in paths,
            lines=_lines(name, unresolved, lines),
        )
        for name in sorted(newest, key=lambda name: (name not in paths, -newest[name]))
    ]
    earlier = before if before and before.head == found.head else found
    merge = _merge_state(api, path, pull, checks, earlier.checks)
    # Last, so that a rate limit that they meet costs nothing else.
    failures = explain(api, repository, pull.base.ref, outcomes, earlier.failures)
    return evolve(
        found,
        state="draft" if pull.draft else "open",
        checks=evolve(checks, merge=merge),
        failures=failures,
        review=_decision(reviews) if all_reviews else "reviews unknown",
        comments=pull.comments,
        review_comments=len(comments) if all_comments else max(len(comments), pull.review_comments),
        resolved=len(comments) - len(unresolved) if all_comments and resolved is not None else None,
        files=tuple(files[:_MAX_FILES]),
        more_files=not all_comments or len(paths) > _MAX_FILES,
    )


def _lines(
    path: str, comments: list[shapes.ReviewComment], lines: dict[int, int]
) -> tuple[int, ...]:
    found = (lines[each.id] for each in comments if each.path == path and each.id in lines)
    return tuple(dict.fromkeys(found))[:_MAX_LINES]


def _merge_state(
    api: Api, path: str, pull: shapes.Pull, checks: Checks, earlier: Checks | None
) -> MergeState:
    """GitHub forgets it each time that the base moves, and works it out once it is asked."""
    if (
        pull.mergeable_state == "unknown"
        and (again := api.one(path, shapes.Pull)).head == pull.head
    ):
        pull = again
    if pull.mergeable is False:
        return "conflict"
    if (
        pull.mergeable_state == "unknown"
        and earlier
        and earlier == evolve(checks, merge=earlier.merge)
    ):
        return earlier.merge  # Or each commit to the base would repeat the news.
    return _MERGE_STATES.get(pull.mergeable_state, "unknown")


def _listed(api: Api, path: str, shape: type[R], **query: str) -> tuple[list[R], bool]:
    try:
        return api.many(path, shape, **query)
    except Refused:
        return [], False


def _decision(reviews: list[shapes.Review]) -> Literal["approved", "changes requested"] | None:
    """They come oldest first. A reviewer's verdict stands until their next, or its dismissal."""
    verdicts = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
    standing = {each.user: each.state for each in reviews if each.state in verdicts}.values()
    if "CHANGES_REQUESTED" in standing:
        return "changes requested"
    return "approved" if "APPROVED" in standing else None
