"""A repository's status, and the news in how it changed."""

from ambient_awareness.events.clipping import abridged, head
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.git import (
    KIND_LISTS,
    PATH_LISTS,
    Advance,
    Checkout,
    Details,
    GitStatus,
    Paths,
    Stash,
)
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.news_log import HIGH
from ambient_awareness.state.subject import FieldsOf, State, Subject
from ambient_awareness.state.workspace.files import head_subject, note_changes
from ambient_awareness.state.workspace.workspaces import update_workspace, workspace_at

MAX_COMMITS = 50


SUBJECT = Subject("git", per_workspace=["past_commits"], polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    """The status is part of each `Workspace`."""

    # Those that a branch was seen to have and lost, as by a reset or when its folder was replaced.
    past_commits: FrozenDict[str, tuple[str, ...]] = EMPTY


@SUBJECT.folds(GitStatus)
def _git(state: State, event: GitStatus, at: float) -> State:
    path, before = event.workspace, workspace_at(state, event.workspace).git
    old, new = before and before.checkout, event.checkout
    if new and not event.whole:
        new = _applied(old or Checkout(), new, event.log, state.settings.max_entries)
    whole = evolve(event, whole=True, checkout=new, log=None, advance=None)
    state = update_workspace(state, path, git=whole)
    if before is None or old == new:
        return state
    where = state.workspaces[path].where
    if old and old.head and not (new and old.head in {each.sha for each in new.commits}):
        lost = [_on_branch(old, each.sha) for each in old.commits]
        past = tuple(dict.fromkeys([*lost, *state.past_commits.get(path, ())]))
        state = keep(state, "past_commits", path, past[: 2 * MAX_COMMITS])
    if not (old and new):
        text = f"{'now a' if new else 'no longer a'} git repository{where}"
        return tell(state, "git", text, at, subject=f"repository {path}")
    advance = event.advance or Advance()
    state = _tell_of_head(state, path, old, new, advance.commits, before.at or 0, at)
    if (doing := _operation(new)) != (did := _operation(old)):
        text = f"{doing} begun" if doing else f"{did} ended"
        state = tell(state, "git", text + where, at, subject=f"operation {path}")
    state = _tell_of_conflicts(state, path, old, new, advance.marked, at)
    if old.details and new.details:
        state = _tell_of_stashes(state, path, old.details, new.details, at)
    return _note_beyond_the_listing(state, path, old, new, at)


def _on_branch(checkout: Checkout, sha: str) -> str:
    return f"{sha[:12]} {checkout.branch}"


def _applied(old: Checkout, changes: Checkout, log: tuple[str, ...] | None, most: int) -> Checkout:
    lists = {}
    for name in PATH_LISTS + KIND_LISTS:
        listed, change = getattr(old, name).listed, getattr(changes, name)
        if change.listed or change.gone:
            listed = tuple(sorted({*listed, *change.listed}.difference(change.gone))[:most])
        lists[name] = evolve(change, listed=listed, gone=())
    commits = old.commits
    if log is not None:
        known = {commit.sha: commit for commit in (*commits, *changes.commits)}
        commits = tuple(known[sha] for sha in log[:MAX_COMMITS] if sha in known)
    return evolve(changes, commits=commits, details=changes.details or old.details, **lists)


def _operation(checkout: Checkout) -> str | None:
    if checkout.details and checkout.details.operations:
        kind = checkout.details.operations[0].kind
        return "git am" if kind == "am" else kind
    return checkout.operation


def _tell_of_conflicts(
    state: State, path: str, old: Checkout, new: Checkout, committed: Paths, at: float
) -> State:
    where, subject = state.workspaces[path].where, f"conflicts {path}"
    resolved = old.conflicted.count and not new.conflicted.count
    if committed.count:  # A subject of its own: the next step of a rebase may conflict again.
        text = f"conflict markers committed{where}: {_first(committed)}"
        state = tell(state, "git", text, at, subject=f"markers {path}", importance=HIGH)
    if _has_grown(old.conflicted, new.conflicted):
        count = new.conflicted.count
        text = f"{count} conflict{'s' * (count > 1)}{where}: {_first(new.conflicted)}"
    elif _has_grown(old.marked, new.marked) or (resolved and new.marked.count):
        text = f"conflict markers staged{where}: {_first(new.marked)}"
    elif committed.count:
        return state
    elif resolved:
        return tell(state, "git", f"no conflicts left{where}", at, subject=subject)
    elif old.marked.count and not (new.marked.count or new.conflicted.count):
        return tell(state, "git", f"conflict markers no longer staged{where}", at, subject=subject)
    else:
        return state
    return tell(state, "git", text, at, subject=subject, importance=HIGH)


def _has_grown(old: Paths, new: Paths) -> bool:
    return new.count > old.count or not {*new.listed} <= {*old.listed}


def _first(paths: Paths) -> str:
    return ", ".join(paths.listed[:2]) + (", …" if paths.count > 2 else "")


def _tell_of_stashes(state: State, path: str, old: Details, new: Details, at: float) -> State:
    """One subject for both, as a pop makes the news of where the work went untrue."""
    where, subject = state.workspaces[path].where, f"stash {path}"
    known = {stash.sha for stash in old.stashes}
    made = next((n for n, stash in enumerate(new.stashes) if stash.sha in known), len(new.stashes))
    made = max(made, new.stash_count - old.stash_count)
    gone = old.stash_count + made - new.stash_count
    kept = {stash.sha for stash in new.stashes}
    went = [stash for stash in old.stashes if stash.sha not in kept][: max(gone, 0)]
    # What other worktrees made is no news of this one.
    made -= sum(bool(stash.worktree) for stash in new.stashes[:made])
    gone -= sum(bool(stash.worktree) for stash in went)
    latest = next((n for n, stash in enumerate(new.stashes) if not stash.worktree), None)
    if made and latest is not None:
        text = f"uncommitted work{where} moved to stash@{{{latest}}}"
        text += about_stash(new.stashes[latest]) + (f" and {made - 1} more" if made > 1 else "")
    elif gone:
        which = next((about_stash(each) for each in went if not each.worktree), "")
        text = f"stash{which}" if gone == 1 else f"{gone} stashes"
        text += (
            f"{where} popped into {'a' if new.worktree_count else 'the'} working tree or dropped"
        )
    else:
        return state
    return tell(state, "git", text, at, subject=subject)


def about_stash(stash: Stash) -> str:
    """Words to follow the word "stash"."""
    about = ": ".join(filter(None, (stash.branch and f"on {stash.branch}", stash.message)))
    return f" ({abridged(about, 70)})" if about else ""


def _tell_of_head(
    state: State,
    path: str,
    old: Checkout,
    new: Checkout,
    count: int | None,
    since: float,
    at: float,
) -> State:
    where, subject = state.workspaces[path].where, head_subject(path)
    # A rebase or a bisect moves a detached head at every step.
    if new.operation and not new.branch:
        return state
    shas = {commit.sha for commit in new.commits}
    known = {old.head, *(commit.sha for commit in old.commits)}
    builds_on = old.head is None or old.head in shas  # A reset or an amend adds no commit.
    added = [commit for commit in new.commits if commit.sha not in known] if builds_on else []
    if count is None and old.commits and old.commits[-1].sha in shas:
        # What follows the oldest that was known is history that a shallow clone has gained.
        last = [commit.sha for commit in new.commits].index(old.commits[-1].sha)
        added = [commit for commit in added if commit in new.commits[:last]]
    past = state.past_commits.get(path, ())
    back = [commit for commit in added if _on_branch(new, commit.sha) in past]
    added = [commit for commit in added if commit not in back]
    if new.branch != old.branch:
        text = f"switched to branch {new.branch}"
        if new.branch is None:
            text = f"HEAD detached at {(new.head or '')[:7]}"
        elif old.branch and new.details and new.details.renamed_from == old.branch:
            text = f"branch {old.branch} renamed to {new.branch}"
        elif old.operation and old.branch is None:
            text = f"back on branch {new.branch}"
        # Only what was made since the last report is sure to be new, and not just new to us.
        further, added = added, [commit for commit in added if commit.time > since]
        if further and not added:
            where += f" (at: {head(further[0].subject, 60)})"
        state = tell(state, "git", text + where, at, subject=subject)
    elif new.head != old.head and new.commits and not added:
        latest = new.commits[0]
        text = f"{new.branch or 'HEAD'}{where} moved to {latest.sha[:7]}: {latest.subject}"
        return tell(state, "git", text, at, subject=f"moved {path}")
    if not added:
        return state
    on = f"{where} on {new.branch}" if new.branch else where
    return tell(
        state,
        "git",
        f"new commit{on}: {added[0].subject}",
        at,
        subject=f"commits {path} {new.branch}",
        plural=f"new commits{on}, the latest: {head(added[0].subject, 200)}",
        times=max((count or 0) - len(back), 0) or len(added),
    )


def _note_beyond_the_listing(
    state: State, path: str, old: Checkout, new: Checkout, at: float
) -> State:
    """Git sees the whole tree, so it can tell of files that a truncated listing lacks."""
    files = state.workspaces[path].files
    if not (files and files.truncated) or new.head != old.head:
        return state
    was_dirty = {each for name in PATH_LISTS for each in getattr(old, name).listed}
    changed = [
        each.removeprefix(new.prefix)
        for paths in (new.modified, new.untracked)
        if _is_complete(paths)
        for each in paths.listed
        if each not in was_dirty and each.startswith(new.prefix)
    ]
    listed = {*files.entries, *files.folders}
    return note_changes(state, path, [each for each in changed if each not in listed], at)


def _is_complete(paths: Paths) -> bool:
    return len(paths.listed) == paths.count
