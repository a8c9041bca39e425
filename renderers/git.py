"""The `Git:` and `Commits:` lines of each workspace."""

from collections.abc import Iterator, Sequence

from ambient_awareness.events.git import Checkout, Commit, Details, Stash, Worktree
from ambient_awareness.renderers.escaping import clean, path_end
from ambient_awareness.renderers.git_changes import ChangedPath, changes_of
from ambient_awareness.renderers.git_position import head_words, position_words
from ambient_awareness.renderers.line import Line, Slot, count_of, first_of, joined, tally
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.renderers.workspace import read_fault, workspace_label
from ambient_awareness.state import State
from ambient_awareness.state.durations import duration
from ambient_awareness.state.workspace.git import about_stash

_FEWEST_CHANGES, _MOST_CHANGES = 3, 8
_CHANGES_LENGTH = 160  # characters, past which no more are named
_WORKTREES_NAMED = 2
_FEWEST_COMMITS, _MOST_COMMITS = 3, 5
_COMMIT_FILES_NAMED = 2
_LARGE_COMMIT = 10  # files, past which the first two say little
_PATH_LIMIT = 60


def git_lines(state: State, audience: Audience) -> Iterator[Line]:
    for workspace in state.workspaces.values():
        label, fault = workspace_label("Git", workspace), read_fault(state, workspace, "git")
        checkout = workspace.git and workspace.git.checkout
        if (source := state.sources.get(workspace.qualified("git"))) and source.is_behind:
            fault = fault or ("changes not read yet" if checkout else None)
        if not checkout:
            if fault:
                yield Line("git", label, fault)
        elif checkout.details and audience.profile.is_plain:
            yield _plain_line(label, fault, checkout, checkout.details)
        else:
            yield _full_line(label, fault, checkout, state.now)


def commits_lines(state: State, audience: Audience) -> Iterator[Line]:
    """Three commits, or up to five if the branch adds as many."""
    for workspace in state.workspaces.values():
        checkout = workspace.git and workspace.git.checkout
        if not (checkout and checkout.details and checkout.commits):
            continue
        base = checkout.details.base
        own, ref = (base.own, clean(base.ref, 60)) if base else ((), "")
        shown = checkout.commits[: min(max(len(own), _FEWEST_COMMITS), _MOST_COMMITS)]
        items = [_commit(each, each is checkout.commits[-1]) for each in shown]
        # With no merge among them, `Git:` has said how many of the first are the branch's own.
        for place in range(len(items)) if list(own) != list(range(len(own))) else ():
            if place == 0 or (place in own) != (place - 1 in own):
                items[place] = f"{'not on' if place in own else 'on'} {ref}: {items[place]}"
        beside = None
        if audience.profile.is_plain:  # The ceiling must not take it below three.
            items[:_FEWEST_COMMITS] = ["; ".join(items[:_FEWEST_COMMITS])]
        else:  # `Git:` has the subject of the last commit.
            first = items[0].replace(_title(shown[0]), clean(shown[0].sha)[:7], 1)
            beside = workspace_label("Git", workspace), [first, *items[1:]]
        label = workspace_label("Commits", workspace)
        yield Line("commits", label, items=items, separator="; ", counted=False, beside=beside)


def changed_paths(checkout: Checkout) -> list[str]:
    """Rows like "staged, deleted: a.py", in the line's order. A last one counts any not listed."""
    changes = changes_of(checkout)
    rows = [f"{each.state}: {each.name(4096)}" for each in changes.listed]
    return [*rows, f"(+{changes.unlisted} more)"] if changes.unlisted else rows


def _plain_line(label: str, fault: str | None, checkout: Checkout, details: Details) -> Line:
    changes = changes_of(checkout)
    unborn = None if checkout.head else "no commits yet"
    place = joined([head_words(checkout, details), unborn, position_words(checkout, details)], ", ")
    start, elsewhere = joined([fault, place]), _elsewhere(details)
    items = _named(changes.listed)
    more = len(changes.listed) + changes.unlisted - len(items)
    if items:
        deleted = len({*checkout.modified.listed} & {*checkout.deleted.listed})
        lead = f"{start} | {_counts(checkout, deleted=deleted)}: " if more else f"{start} | "
    else:
        lead = joined([start, _counts(checkout) or (None if fault else "clean")])
    gist = joined([start, _changes_gist(checkout), *elsewhere])
    tail = "".join(f" | {each}" for each in elsewhere)
    return Line("git", label, lead, items, separator="", more=more, tail=tail, gist=gist)


def _full_line(label: str, fault: str | None, checkout: Checkout, now: float) -> Line:
    """The wording of 0.1.0, which scenario files match, and then the details if there are any."""
    start = joined([fault, _position(checkout)])
    status = joined([start, _counts(checkout) or (None if fault else "clean")])
    if checkout.commits:
        last = checkout.commits[0]
        ending = f"last commit {duration(now - last.time)} ago: {clean(last.subject, 60)}"
    else:
        ending = "" if checkout.head else "no commits yet"
    released = joined([status, ending])
    if (details := checkout.details) is None:
        return Line("git", label, released, gist=f"{status} {checkout.head}")
    head, changes = head_words(checkout, details), changes_of(checkout)
    place = joined([None if head in start else head, position_words(checkout, details)], ", ")
    named = _named(changes.listed)
    files = first_of(named, len(changes.listed) + changes.unlisted, "") if named else ""
    elsewhere = _elsewhere(details)
    return Line(
        "git",
        label,
        items=[each for each in (released, place, files, *elsewhere) if each],
        separator=" | ",
        counted=False,
        gist=joined([start, checkout.head, place, _changes_gist(checkout), *elsewhere]),
    )


def _position(checkout: Checkout) -> str:
    detached = f"detached at {clean(checkout.head or '')[:7]}"
    parts = [
        clean(checkout.branch, 60) if checkout.branch else detached,
        f"{checkout.ahead} ahead" if checkout.ahead else None,
        f"{checkout.behind} behind" if checkout.behind else None,
        f"{checkout.operation} in progress" if checkout.operation else None,
    ]
    return joined(parts, ", ")


def _counts(checkout: Checkout, litter: int = 0, *, deleted: int = 0) -> str:
    """The `deleted` and the unsure are among the modified, and are counted apart."""
    modified, unsure = checkout.modified, checkout.unsure.count
    name = "modified"
    if deleted and modified.count > len(modified.listed):  # There may be more among the unlisted.
        name, deleted = "modified or deleted", 0
    return tally(
        {
            "conflicted": checkout.conflicted.count,
            "staged": checkout.staged.count,
            "deleted": deleted,
            name: modified.count - deleted - unsure,
            "possibly modified": unsure,
            "untracked": checkout.untracked.count - litter,
        }
    )


def _named(changes: Sequence[ChangedPath]) -> list[str]:
    """The first few. Each starts with a separator, and with its state if that is a new one."""
    items: list[str] = []
    state = None
    for each in changes[:_MOST_CHANGES]:
        if (
            len(items) >= _FEWEST_CHANGES
            and sum(map(len, items)) + len(each.path) > _CHANGES_LENGTH
        ):
            break
        start = ", " if each.state == state else f"{'; ' if state else ''}{_label(each.state)} "
        items.append(start + each.name(_PATH_LIMIT))
        state = each.state
    return items


def _label(state: str) -> str:
    return f"{state} in" if state == "conflict markers staged" else state.replace(",", "")


def _changes_gist(checkout: Checkout) -> str:
    """Litter is named last, and its coming and going is no change."""
    listed, litter, _ = changes_of(checkout)
    named = listed[: min(len(listed) - litter, _MOST_CHANGES)]
    return _counts(checkout, litter) + "".join(_named(named))


def _elsewhere(details: Details) -> list[str]:
    """Where other work is: the stashes and the other worktrees."""
    parts = []
    if count := details.stash_count:
        parts.append(_stashes(details.stashes, count))
    if count := details.worktree_count:
        named = [_worktree(each) for each in details.worktrees[:_WORKTREES_NAMED]]
        parts.append(f"other worktree{'s' * (count > 1)} {first_of(named, count)}")
    return parts


def _stashes(listed: Sequence[Stash], count: int) -> str:
    words, theirs = "1 stash", [each for each in listed if each.worktree]
    made = "perhaps made" if any(each.worktree_unsure for each in theirs) else "made"
    if count > 1:
        share = f" ({len(theirs)}{'+' * (count > len(listed))} {made} in other worktrees)"
        words = f"{count} stashes{share if theirs else ''}, the latest"
    if not listed:
        return words
    place = listed[0].worktree and f"{made} in worktree {path_end(listed[0].worktree, 100)}"
    return joined([words, clean(about_stash(listed[0])), place], " ")


def _worktree(worktree: Worktree) -> str:
    branch = clean(worktree.branch or "detached", 60)
    return f"{path_end(worktree.path, 100)} ({branch}{', missing' if worktree.missing else ''})"


def _title(commit: Commit) -> str:
    return f"{clean(commit.sha)[:7]} {clean(commit.subject, 54)}".rstrip()


def _commit(commit: Commit, is_root: bool) -> str:
    text, touched = _title(commit), commit.touched
    if not touched or (is_root and touched > _LARGE_COMMIT):  # That one added all there was.
        return text
    if touched > _LARGE_COMMIT or not commit.paths or (is_root and touched > _COMMIT_FILES_NAMED):
        return f"{text} ({count_of(touched, 'file')})"
    named = [path_end(path, _PATH_LIMIT) for path in commit.paths[:_COMMIT_FILES_NAMED]]
    if len("".join(named)) > _PATH_LIMIT:
        del named[1:]
    more = f" +{touched - len(named)}" if touched > len(named) else ""
    return f"{text} ({', '.join(named)}{more})"


SLOTS = [
    Slot("git", git_lines, place=70, priority=90),
    Slot("commits", commits_lines, place=72, priority=2),
]
