"""Reading a repository through git itself, with all that could write or run a program off."""

import os
import shutil
import subprocess
from os.path import join

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.git.cache import LastValueCache
from ambient_awareness.actors.sources.git.children import Children
from ambient_awareness.actors.sources.git.history import Drift
from ambient_awareness.actors.sources.git.output import pieces
from ambient_awareness.actors.sources.git.refs import upstream_of
from ambient_awareness.actors.sources.git.safe_index import SafeIndex, SafeIndexes, no_index
from ambient_awareness.actors.sources.git.sparse import percent_present
from ambient_awareness.actors.sources.git.status import COMMITS_KEPT, LogEntry, Status
from ambient_awareness.actors.sources.git.touched import (
    END_OF_COMMIT,
    Touched,
    Touches,
    parse_diff_tree,
)
from ambient_awareness.actors.sources.worktree.config import GitConfig, usual_files
from ambient_awareness.actors.sources.worktree.errors import Unreadable
from ambient_awareness.actors.sources.worktree.index import index_bytes
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.paths import readable
from ambient_awareness.actors.sources.worktree.safe_open import read_optional

_TIMEOUT_S = 120
_WALK_TIMEOUT_S = 2
# Any other GIT_ variable, such as the GIT_DIR that a hook inherits, could redirect git.
# Our own `-c` options win over the settings that these give.
_INHERITED = ("GIT_CONFIG_", "GIT_ATTR_NOSYSTEM")
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # stops a partial clone's fetch where git is too old for that
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_TRACE2": "0",  # The user's config may name a trace file, even inside the workspace.
    "GIT_TRACE2_EVENT": "0",
    "GIT_TRACE2_PERF": "0",
    "LC_ALL": "C",
}
_SETTINGS = (
    *("core.fsmonitor=", f"core.hooksPath={os.devnull}", "index.threads=1"),
    "index.sparse=false",  # Git would collapse a full index as it reads it, and store its trees.
)
# Past this, git's `lstat` threads fill every core for long enough to make the host's timers late.
_ONE_THREAD_INDEX_BYTES = 3_000_000  # about 30,000 files
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--ahead-behind", "--no-renames"),
    "--untracked-files=normal",
    # Git would enter each submodule under that one's config, with that one's filters.
    "--ignore-submodules=dirty",
)
_DIFF_TREE = (
    *("diff-tree", "--stdin", "-r", "-z", "--root", "--name-only", "--no-commit-id"),
    *("--no-renames", "--no-ext-diff", "--ignore-submodules=none"),
)


def find_git(root: bytes) -> str | None:
    """Git's path. A folder on PATH that is relative or in the repository could hold anything."""
    inside = os.path.join(os.fsdecode(root), "")
    for folder in filter(os.path.isabs, os.get_exec_path()):
        found = shutil.which("git", path=folder)
        places = (os.path.realpath(folder) + os.sep, os.path.realpath(found)) if found else ()
        if found and os.path.isabs(found) and not any(each.startswith(inside) for each in places):
            return found
    return None


class CommandReader:
    def __init__(
        self, layout: Layout, git: str, children: Children, touches: Touches | None
    ) -> None:
        self._layout = layout
        self._git = git
        self._children = children
        self._touches = touches
        self._indexes = SafeIndexes(layout)
        self._config: tuple[dict[bytes, bytes], GitConfig] | None = None
        self._commits: LastValueCache[tuple[LogEntry, ...]] = LastValueCache()
        self._listing: LastValueCache[tuple[dict[bytes, str], int | None]] = LastValueCache()

    def config(self) -> GitConfig:
        """The configuration as git reads it, which alone can say what filters it would run."""
        texts = {file: read_optional(file) for file in usual_files(self._layout)}
        if self._config and self._config[0] == texts:
            return self._config[1]
        records = self._run("config", "-z", "--list", "--show-origin").split(b"\0")[:-1]
        parts = (record.partition(b"\n") for record in records[1::2])
        config = GitConfig([(key, value if valued else b"true") for key, valued, value in parts])
        origins = {join(self._layout.root, each.removeprefix(b"file:")) for each in records[::2]}
        # Kept only when those files are all that it could come from, and held still meanwhile.
        settled = (
            origins <= texts.keys()
            and not any(key.startswith(b"include") for key, _ in config.settings)
            and all(read_optional(file) == text for file, text in texts.items())
        )
        self._config = (texts, config) if settled else None
        return config

    def read(self, config: GitConfig) -> Status:
        """`config` must come from `self.config()`."""
        settings = _filters_off(config)
        if index_bytes(self._layout.git_dir) > _ONE_THREAD_INDEX_BYTES:
            settings += ("core.preloadIndex=false",)
        with self._indexes.open(config.algorithm, self._head_tree) as index:
            status = self._status(index, settings, config)
        if not index.placeholders.isdisjoint(status.staged):
            # Git did not skip a collapsed folder, as when HEAD has just moved. List every file.
            with self._indexes.open(config.algorithm, lambda: None) as index:
                status = self._status(index, settings, config)
        if head := status.head:
            shallow = self._layout.shallow()
            status.commits = self._commits.get((head, shallow), lambda: self._log(head, shallow))
        return status

    def ask(self, *words: str) -> bytes:
        """The output of a command that only reads refs, or nothing if it fails."""
        return self._run(*words, may_fail=True)

    def drift(self, ours: bytes, theirs: bytes) -> Drift | None:
        """`None` when git cannot count it soon."""
        span = (ours + b"..." + theirs).decode()
        try:
            listed = self._run("rev-list", "--left-right", span, "--", timeout=_WALK_TIMEOUT_S)
        except Unreadable:
            return None
        own = frozenset(line[1:] for line in yielding_gil(listed.split()) if line[:1] == b"<")
        return Drift(own, listed.count(b">"))

    def _head_tree(self) -> bytes | None:
        return self._run("rev-parse", "--revs-only", "HEAD^{tree}").strip() or None

    def _status(self, index: SafeIndex, settings: tuple[str, ...], config: GitConfig) -> Status:
        status = _parse_status(self._run(*_STATUS, settings=settings, index=index), config)
        status.submodules, present = self._listing.get(index.version, lambda: self._list(index))
        if config.flag(b"core.sparsecheckout") and not index.placeholders:
            status.present = present
        return status

    def _log(self, head: str, shallow: frozenset[bytes]) -> tuple[LogEntry, ...]:
        # Unlike `log`, `rev-list` heeds no setting that starts gpg.
        options = (f"-{COMMITS_KEPT}", "--encoding=UTF-8", "--format=%H %P%x00%ct%x00%an%x00%s")
        lines = readable(self._run("rev-list", *options, head, "--")).split("\n")
        rows = [line.split("\0", 3) for line in lines if "\0" in line]
        log = tuple(
            LogEntry(ids.split()[0], int(at or 0), who, what) for ids, at, who, what in rows
        )
        if self._touches is None:
            return log
        pairs = {entry.sha: row[0].split()[:2] for entry, row in zip(log, rows, strict=True)}

        def compare(shas: list[str]) -> dict[str, Touched]:
            asked = b"".join(" ".join(pairs[sha]).encode() + b"\n" + END_OF_COMMIT for sha in shas)
            return parse_diff_tree(self._run(*_DIFF_TREE, given=asked, may_fail=True), shas)

        return self._touches.added_to(log, shallow, compare)

    def _list(self, index: SafeIndex) -> tuple[dict[bytes, str], int | None]:
        """The submodules, and the percentage of files that are checked out."""
        found, left_out, tracked = {}, 0, 0
        for piece in yielding_gil(pieces(self._run("ls-files", "-zvs", index=index), 65_536)):
            left_out += (b"\0" + piece).count(b"\0S ")
            tracked += piece.count(0)
            # The tag H marks an entry that is merged, checked out and not assumed unchanged.
            for record in (b"\0" + piece).split(b"\0H 160000 ")[1:]:
                fields, _, path = record.partition(b"\0")[0].partition(b"\t")
                found[path] = fields.split()[0].decode()
        return found, percent_present(left_out, tracked)

    def _run(
        self,
        *words: str,
        settings: tuple[str, ...] = (),
        given: bytes = b"",
        may_fail: bool = False,
        index: SafeIndex | None = None,
        timeout: float | None = None,
    ) -> bytes:
        # Even commands that need no index, such as `diff-tree`, read the one that they find.
        index = index or no_index(self._layout)
        timeout = timeout or _TIMEOUT_S
        options = [word for setting in (*_SETTINGS, *settings) for word in ("-c", setting)]
        kept = {
            k: v
            for k, v in os.environ.items()
            if not k.startswith("GIT_") or k.startswith(_INHERITED)
        }
        try:
            done = self._children.run(
                [self._git, "--no-pager", *options, *words],
                cwd=os.fsdecode(self._layout.root),
                env=kept | _ENVIRONMENT | {"GIT_INDEX_FILE": index.path},
                given=given,
                timeout=timeout,
                pass_fds=index.descriptors,
            )
        except subprocess.TimeoutExpired:
            raise Unreadable(f"git {words[0]} took more than {timeout} s") from None
        if done.returncode and not may_fail:
            lines = readable(done.stderr).splitlines() or [f"exit status {done.returncode}"]
            reason = next((line for line in lines if line.startswith("fatal: ")), lines[0])
            raise Unreadable(f"git {words[0]}: {reason.removeprefix('fatal: ')}")
        return done.stdout


def _filters_off(config: GitConfig) -> tuple[str, ...]:
    drivers = {key.rpartition(b".")[0] for key, _ in config.settings if key.startswith(b"filter.")}
    if any(b"=" in driver for driver in drivers):
        raise Unreadable("a filter with = in its name cannot be turned off")
    return tuple(
        f"{os.fsdecode(driver)}.{setting}"
        for driver in sorted(drivers)
        for setting in ("clean=", "smudge=", "process=", "required=false")
    )


def _parse_status(output: bytes, config: GitConfig) -> Status:
    status = Status()
    for record in yielding_gil(r for piece in pieces(output, 16_384) for r in piece.split(b"\0")):
        match record.split(b" ", 8):
            case [b"#", b"branch.oid", sha] if sha != b"(initial)":
                status.head = sha.decode()
            case [b"#", b"branch.head", name] if name != b"(detached)":
                if name == b"(unknown)":
                    raise Unreadable("HEAD is corrupt")
                status.branch, status.upstream = readable(name), upstream_of(config, name)
            case [b"#", b"branch.ab", ahead, behind]:
                status.ahead, status.behind = int(ahead), -int(behind)
            case [b"1", letters, *_, old, new, path]:
                if not letters.startswith(b"."):
                    status.staged.add(path)
                    status.staged_ids[path] = (
                        None if letters.startswith(b"A") else old,
                        None if letters.startswith(b"D") else new,
                    )
                if not letters.endswith(b"."):
                    status.modified.add(path)
                if letters.endswith(b"D"):
                    status.deleted.add(path)
                elif letters.endswith(b"A"):
                    status.added.add(path)
            case [b"u", *_]:
                status.conflicted.add(record.split(b" ", 10)[10])
            case [b"?", *_]:
                status.untracked.add(record[2:])
    return status
