"""One repository's status, from whichever reader suits it, with its submodules folded in."""

from collections.abc import Callable
from os.path import islink, join, realpath

from ambient_awareness.actors.sources.git.command import CommandReader, find_git
from ambient_awareness.actors.sources.git.config import GitConfig, load_config, read_settings
from ambient_awareness.actors.sources.git.direct import DirectReader
from ambient_awareness.actors.sources.git.index import index_bytes
from ambient_awareness.actors.sources.git.layout import Layout, layout_at
from ambient_awareness.actors.sources.git.status import (
    NeedsGit,
    Operation,
    Status,
    Unreadable,
    readable,
)

# Past these, git is faster, and its work does not compete with the host for the GIL.
LARGE_INDEX_BYTES = 300_000  # about 3,000 files
LONG_WALK = 2_000


class Repository:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._direct = DirectReader(layout)
        self._command: CommandReader | None = None
        self._submodules: dict[Layout, Repository] = {}

    def status(self) -> Status:
        """Raises `Unreadable`, with the reason, when neither reader can answer."""
        if self._command is None and (git := find_git()):
            self._command = CommandReader(self.layout, git)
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
            in_reftable = config.get(b"extensions.refstorage", b"files") != b"files"
            status.operation = self._operation(self._command.has_ref if in_reftable else None)
        if status.submodules or self._submodules:
            self._look_into_submodules(status, config)
        return status

    def _read_directly(self) -> tuple[Status, GitConfig]:
        if self._command and index_bytes(self.layout.git_dir) > LARGE_INDEX_BYTES:
            raise NeedsGit("the tree is large")
        config = load_config(self.layout)
        status = self._direct.read(config, walk_limit=LONG_WALK if self._command else None)
        status.operation = self._operation(None)
        return status, config

    def _operation(self, has_ref: Callable[[str], bool] | None) -> Operation | None:
        has = self.layout.has
        if has(b"rebase-merge") or has(b"rebase-apply/rebasing"):
            return "rebase"
        if has(b"MERGE_HEAD"):  # a file even where the refs are in a reftable
            return "merge"
        if has_ref("CHERRY_PICK_HEAD") if has_ref else has(b"CHERRY_PICK_HEAD"):
            return "cherry-pick"
        if has_ref("REVERT_HEAD") if has_ref else has(b"REVERT_HEAD"):
            return "revert"
        return "bisect" if has(b"BISECT_LOG") else None

    def _look_into_submodules(self, status: Status, config: GitConfig) -> None:
        known, self._submodules = self._submodules, {}
        levels = self._ignore_levels(config)
        for path, recorded in status.submodules.items():
            level = levels.get(path) or config.get(b"diff.ignoresubmodules")
            folder = join(self.layout.root, path)
            if level == b"all":
                status.modified.discard(path)
            # A folder reached through a symlink, or through `..`, is not in this working tree.
            if level == b"all" or path in status.modified or realpath(folder) != folder:
                continue
            try:
                if (layout := layout_at(folder)) is None:
                    continue
                self._submodules[layout] = known.get(layout) or Repository(layout)
                inner = self._submodules[layout].status()
            except Unreadable as error:
                raise Unreadable(f"submodule {readable(path)}: {error}") from error
            edited = inner.staged or inner.modified or inner.conflicted
            dirty = edited or (inner.untracked and level != b"untracked")
            if inner.head not in (None, recorded) or (dirty and level != b"dirty"):
                status.modified.add(path)

    def _ignore_levels(self, config: GitConfig) -> dict[bytes, bytes]:
        """Each submodule's `ignore` setting, by path."""
        file = join(self.layout.root, b".gitmodules")
        try:
            declared = GitConfig([] if islink(file) else list(read_settings(file, includes=False)))
        except NeedsGit:  # as it is while it holds conflict markers
            return {}
        return {
            path: config.get(name + b".ignore") or declared.get(name + b".ignore")
            for key, path in declared.settings
            if (name := key.removesuffix(b".path")) != key
        }
