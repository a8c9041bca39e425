"""Reading a repository in this process, from dulwich's low-level parts. It needs no git."""

from functools import partial
from os.path import exists, isfile, join, lexists

from ambient_awareness.actors.sources.git.content import Comparison, Verdicts
from ambient_awareness.actors.sources.git.history import (
    Drift,
    Log,
    ahead_behind,
    latest_commits,
    with_paths,
)
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.git.refs import SHA, upstream_of
from ambient_awareness.actors.sources.git.sparse import all_absent, expand, percent_present
from ambient_awareness.actors.sources.git.status import StagedIds, Status
from ambient_awareness.actors.sources.git.worktree_pass import WorktreePass
from ambient_awareness.actors.sources.worktree.cache import LastValueCache
from ambient_awareness.actors.sources.worktree.config import GitConfig, is_trusted
from ambient_awareness.actors.sources.worktree.errors import NeedsGit, Unreadable
from ambient_awareness.actors.sources.worktree.index import (
    INTENT_TO_ADD,
    SKIP_WORKTREE,
    Index,
    read_index,
)
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.paths import readable

_UNDERSTOOD = {
    b"compatobjectformat",
    b"noop",
    b"objectformat",
    b"partialclone",
    b"preciousobjects",
    b"refstorage",
    b"relativeworktrees",
    b"worktreeconfig",
}


class DirectReader:
    """Keeps what it parsed until the files behind it change. No file stays open between reads."""

    def __init__(self, layout: Layout, *, has_log: bool) -> None:
        from dulwich.refs import DiskRefsContainer

        self._layout = layout
        self._log = Log(layout) if has_log else None
        self._refs = DiskRefsContainer(layout.common_dir, layout.git_dir)
        self._index: LastValueCache[tuple[Index, StagedIds]] = LastValueCache()
        self._drift: LastValueCache[Drift | None] = LastValueCache()
        self._verdicts: Verdicts = {}

    def read(self, config: GitConfig, *, walk_limit: int | None = None) -> Status:
        """Raises `NeedsGit` rather than guess, or walk over more than `walk_limit` commits."""
        self._check_readable(config)
        with Objects(self._layout, config) as objects:
            status = self._read_history(config, objects, walk_limit)
            self._read_changes(config, objects, status)
        return status

    def _check_readable(self, config: GitConfig) -> None:
        from dulwich.refs import Ref

        layout = self._layout
        if not is_trusted(layout):
            raise NeedsGit("the repository is another user's and is not in safe.directory")
        if config.has_reftable:
            raise NeedsGit("the refs are in a reftable")
        if config.get(b"core.repositoryformatversion", b"0") not in (b"0", b"1"):
            raise NeedsGit("the repository's format is too new")
        for key, _ in config.settings:
            section, _, name = key.partition(b".")
            if section == b"extensions" and name not in _UNDERSTOOD:
                raise NeedsGit(f"the repository uses {readable(key)}")
        if layout.git_dir == layout.common_dir:
            if config.flag(b"core.bare"):
                raise Unreadable("a bare repository has no working tree")
            if config.names_other_worktree(layout):
                raise NeedsGit("core.worktree names another folder")
        grafts = join(layout.common_dir, b"info/grafts")
        if exists(grafts) or self._refs.subkeys(Ref(b"refs/replace/")):
            raise NeedsGit("the history has replaced commits")

    def _read_history(self, config: GitConfig, objects: Objects, limit: int | None) -> Status:
        name, head = self._resolve(b"HEAD")
        branch = None if name == b"HEAD" else name.removeprefix(b"refs/heads/")
        status = Status(branch=readable(branch) if branch else None)
        status.upstream = upstream_of(config, branch) if branch else None
        if head is None:
            if branch is None:
                raise Unreadable("HEAD is corrupt")
            return status
        status.head = head.decode()
        shallow = self._layout.shallow()
        if self._log:
            walk = partial(latest_commits, objects, shallow=shallow)
            status.commits = self._log.read(head, walk, partial(with_paths, objects))
        # `details.py` counts in a shallow clone, for both readers.
        if status.upstream and (theirs := self._resolve(status.upstream)[1]) and not shallow:
            drift = self._drift.get(
                (head, theirs, limit),
                lambda: ahead_behind(objects, head, theirs, shallow, limit),
            )
            if drift is None:
                raise NeedsGit("the branch is far from its upstream")
            status.ahead, status.behind = len(drift.ours), drift.behind
        return status

    def _resolve(self, ref: bytes) -> tuple[bytes, bytes | None]:
        """The name that `ref` leads to, and the commit there if it has one."""
        from dulwich.refs import Ref

        names, sha = self._refs.follow(Ref(ref))
        # A crash can leave a ref's file empty, which must not pass for a branch with no commits.
        if not SHA.fullmatch(sha) if sha else isfile(self._refs.refpath(names[-1])):
            raise Unreadable(f"{readable(names[-1])} is corrupt")
        return names[-1], sha

    def _read_changes(self, config: GitConfig, objects: Objects, status: Status) -> None:
        layout = self._layout
        index, staged = self._index.get(
            (layout.index_version(), status.head),
            lambda: self._read_index(objects, status.head),
            valid=lambda last: all_absent(layout.root, last[0].collapsed),
        )
        comparison = Comparison(layout, config, index, objects, self._verdicts)
        status.staged_ids, status.staged = staged, set(staged)
        status.conflicted, status.submodules = set(index.conflicted), dict(index.submodules)
        WorktreePass(layout, config, index, comparison, status).scan()
        self._verdicts = comparison.verdicts
        if config.flag(b"core.sparsecheckout") and not index.collapsed:
            status.present = _present(index, layout.root)

    def _read_index(self, objects: Objects, head: str | None) -> tuple[Index, StagedIds]:
        root, tree = self._layout.root, objects.tree_of(head.encode()) if head else None
        index = read_index(
            self._layout.git_dir, objects.oid_size, lambda found: expand(found, root, objects, tree)
        )
        return index, _staged(index, objects, tree)


def _staged(index: Index, objects: Objects, tree: bytes | None) -> StagedIds:
    if index.tree and index.tree.hex().encode() == tree:
        return {}
    committed = objects.files(tree, index.collapsed) if tree else {}
    changed: StagedIds = {}
    for path, entry in index.under():
        if not entry.flags & INTENT_TO_ADD:
            old, new = committed.pop(path, None), (entry.mode, entry.oid.hex().encode())
            if old != new:
                changed[path] = old[1] if old else None, new[1]
    changed.update((path, (old[1], None)) for path, old in committed.items())
    return {path: ids for path, ids in changed.items() if path not in index.conflicted}


def _present(index: Index, root: bytes) -> int | None:
    left_out = [
        bool(entry.flags & SKIP_WORKTREE) and not lexists(join(root, path))
        for path, entry in index.under()
    ]
    return percent_present(sum(left_out), len(left_out))
