"""One repository's status, from whichever reader suits it, with its submodules folded in."""

from os.path import islink, join, realpath

from ambient_awareness.actors.sources.git.children import Children
from ambient_awareness.actors.sources.git.command import CommandReader, find_git
from ambient_awareness.actors.sources.git.details import DetailReader
from ambient_awareness.actors.sources.git.direct import DirectReader
from ambient_awareness.actors.sources.git.filters import Filtered
from ambient_awareness.actors.sources.git.history import LONG_WALK
from ambient_awareness.actors.sources.git.recheck import NeedsFullPass, Recheck, worktree_paths
from ambient_awareness.actors.sources.git.status import Status
from ambient_awareness.actors.sources.worktree.cache import LastValueCache
from ambient_awareness.actors.sources.worktree.config import GitConfig, load_config, read_settings
from ambient_awareness.actors.sources.worktree.errors import NeedsGit, Unreadable
from ambient_awareness.actors.sources.worktree.index import index_bytes
from ambient_awareness.actors.sources.worktree.layout import Layout, layout_at
from ambient_awareness.actors.sources.worktree.lookup import IndexLookup, index_lookup
from ambient_awareness.actors.sources.worktree.paths import Signature, readable

# Past this, git is faster, and its work does not compete with the host for the GIL.
LARGE_INDEX_BYTES = 100_000  # about 1,000 files


class Repository:
    """A status that it has returned is never changed afterwards."""

    def __init__(self, layout: Layout, children: Children, *, nested: bool = False) -> None:
        self.layout = layout
        self._children, self._nested = children, nested
        self._details = None if nested else DetailReader(layout)
        self._direct = DirectReader(layout, has_log=not nested)
        self._filtered = Filtered(layout)
        self._command: CommandReader | None = None
        self._submodules: dict[Layout, Repository] = {}
        self._known: tuple[Status, GitConfig] | None = None
        self._index_version: Signature | None = None  # as it was before the last full pass
        self._lookup: LastValueCache[IndexLookup | None] = LastValueCache()

    def status(self) -> Status:
        """A full pass. Raises `Unreadable`, with the reason, when neither reader can answer."""
        self._known, self._index_version = None, self.layout.index_version()
        status, config = self._read()
        paths = status.modified - status.unsure
        self._known = self._filtered.corrected(status, config, paths, self.index), config
        return self._known[0]

    def update(self, hints: set[bytes]) -> Status:
        """The status, if only these absolute paths changed. May raise `NeedsFullPass`."""
        known, self._known = self._known, None
        if known is None or self._index_version != self.layout.index_version():
            raise NeedsFullPass("the index changed")
        status, config = known
        if paths := worktree_paths(self.layout, hints):
            if (index := self.index()) is None:
                raise NeedsFullPass("the index does not list every path")
            try:
                status = Recheck(self.layout, config, index).apply(status, paths)
            except Exception as error:  # the full pass knows what to do about each
                raise NeedsFullPass(str(error)) from error
            status = self._filtered.corrected(status, config, paths, self.index)
        self._known = status, config
        return status

    def index(self) -> IndexLookup | None:
        return self._lookup.get(self._index_version, lambda: index_lookup(self.layout))

    def _read(self) -> tuple[Status, GitConfig]:
        if self._command is None and (git := find_git(self.layout.root)):
            self._command = CommandReader(
                self.layout, git, self._children, has_log=not self._nested
            )
        walk_limit = LONG_WALK  # how far to walk in this process
        try:
            status, config = self._read_directly()
        except Unreadable:
            raise
        except Exception as error:  # dulwich raises all sorts for what it does not understand
            if self._command is None:
                reason = str(error) or type(error).__name__
                raise Unreadable(f"{reason}, and git is not installed") from error
            config = self._command.config()
            status = self._command.read(config)
            walk_limit = 0
        if self._details:
            self._details.add_to(status, config, self._command, walk_limit)
        if status.submodules or self._submodules:
            self._look_into_submodules(status, config)
        return status, config

    def _read_directly(self) -> tuple[Status, GitConfig]:
        if self._command and index_bytes(self.layout.git_dir) > LARGE_INDEX_BYTES:
            raise NeedsGit("the tree is large")
        config = load_config(self.layout)
        status = self._direct.read(config, walk_limit=LONG_WALK if self._command else None)
        return status, config

    def _look_into_submodules(self, status: Status, config: GitConfig) -> None:
        known, self._submodules = self._submodules, {}
        levels = self._ignore_levels(config)
        for path, recorded in status.submodules.items():
            level = levels.get(path) or config.get(b"diff.ignoresubmodules")
            folder = join(self.layout.root, path)
            if level == b"all":
                status.modified.discard(path)
                status.deleted.discard(path)
            # A folder reached through a symlink, or through `..`, is not in this working tree.
            if level == b"all" or path in status.modified or realpath(folder) != folder:
                continue
            try:
                if (layout := layout_at(folder)) is None:
                    continue
                self._submodules[layout] = known.get(layout) or Repository(
                    layout, self._children, nested=True
                )
                inner = self._submodules[layout].status()
            except Unreadable as error:
                raise Unreadable(f"submodule {readable(path)}: {error}") from error
            edited = inner.staged or inner.modified - inner.unsure or inner.conflicted
            dirty = edited or (inner.untracked and level != b"untracked")
            if inner.head not in (None, recorded) or (dirty and level != b"dirty"):
                status.modified.add(path)
            elif inner.unsure and level != b"dirty":
                status.modified.add(path)
                status.unsure.add(path)

    def _ignore_levels(self, config: GitConfig) -> dict[bytes, bytes]:
        """Each submodule's `ignore` setting, by path."""
        file = join(self.layout.root, b".gitmodules")
        try:
            declared = GitConfig([] if islink(file) else read_settings(file))
        except NeedsGit:  # as it is while it holds conflict markers
            return {}
        return {
            path: config.get(name + b".ignore") or declared.get(name + b".ignore")
            for key, path in declared.settings
            if (name := key.removesuffix(b".path")) != key
        }
