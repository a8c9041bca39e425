"""Reading a repository through git itself, with all that could write or run a program off."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.git.children import Children
from ambient_awareness.actors.sources.git.history import Drift, Log
from ambient_awareness.actors.sources.git.refs import upstream_of
from ambient_awareness.actors.sources.git.safe_index import SafeIndex, SafeIndexes, no_index
from ambient_awareness.actors.sources.git.sparse import percent_present
from ambient_awareness.actors.sources.git.status import COMMITS_KEPT, PATHS_KEPT, LogEntry, Status
from ambient_awareness.actors.sources.worktree.cache import LastValueCache
from ambient_awareness.actors.sources.worktree.config import GitConfig
from ambient_awareness.actors.sources.worktree.errors import Unreadable
from ambient_awareness.actors.sources.worktree.index import index_bytes
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.paths import readable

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
# `diff-tree --stdin` echoes a line that names no commit, and no path starts with a slash.
_END_OF_COMMIT = b"/\n"
_LISTED_PATHS = re.compile(rb"((?:[^/\0][^\0]*+\0)*+)" + _END_OF_COMMIT)
# In `ls-files`, the tag H marks an entry that is merged, checked out and not assumed unchanged.
_SUBMODULE = re.compile(rb"\0H 160000 (\w+) \d\t([^\0]+)")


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
    def __init__(self, layout: Layout, git: str, children: Children, *, has_log: bool) -> None:
        self._layout = layout
        self._git = git
        self._children = children
        self._log = Log(layout) if has_log else None
        self._indexes = SafeIndexes(layout)
        self._listing: LastValueCache[tuple[dict[bytes, str], int | None]] = LastValueCache()

    def config(self) -> GitConfig:
        """The configuration as git reads it, which alone can say what filters it would run."""
        parts = (
            record.partition(b"\n") for record in _records(self._run("config", "-z", "--list"))
        )
        return GitConfig([(key, value if valued else b"true") for key, valued, value in parts])

    def read(self, config: GitConfig) -> Status:
        """`config` must come from `self.config()`."""
        settings = _filters_off(config)
        if index_bytes(self._layout.git_dir) > _ONE_THREAD_INDEX_BYTES:
            settings += ("core.preloadIndex=false",)
        with self._indexes.open(config, self._head_tree) as index:
            status = self._status(index, settings, config)
        if not index.placeholders.isdisjoint(status.staged):
            # Git did not skip a collapsed folder, as when HEAD has just moved. List every file.
            with self._indexes.open(config, lambda: None) as index:
                status = self._status(index, settings, config)
        if self._log and status.head:
            status.commits = self._log.read(status.head.encode(), self._walk, self._with_paths)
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

    def _walk(self, head: bytes) -> list[LogEntry]:
        # Unlike `log`, `rev-list` heeds no setting that starts gpg.
        options = (f"-{COMMITS_KEPT}", "--encoding=UTF-8", "--format=%H%x00%P%x00%ct%x00%an%x00%s")
        lines = readable(self._run("rev-list", *options, head.decode(), "--")).split("\n")
        return [
            LogEntry(sha, tuple(parents.encode().split()), int(time or 0), author, subject)
            for sha, parents, time, author, subject in (
                line.split("\0", 4) for line in lines if "\0" in line
            )
        ]

    def _with_paths(self, commits: list[LogEntry]) -> Iterator[LogEntry]:
        """It stops early at a tree that a partial clone lacks."""
        pairs = (b" ".join((each.sha.encode(), *each.parents[:1])) for each in commits)
        asked = b"".join(pair + b"\n" + _END_OF_COMMIT for pair in pairs)
        output, at = self._run(*_DIFF_TREE, given=asked, may_fail=True), 0
        for commit in commits:
            if not (found := _LISTED_PATHS.match(output, at)):
                return
            at, first = found.end(), found[1].split(b"\0", PATHS_KEPT)[:-1]
            yield commit._replace(paths=tuple(map(readable, first)), touched=found[1].count(0))

    def _list(self, index: SafeIndex) -> tuple[dict[bytes, str], int | None]:
        """The submodules, and the percentage of files that are checked out."""
        listed = b"\0" + self._run("ls-files", "-zvs", index=index)
        submodules = {path: sha.decode() for sha, path in _SUBMODULE.findall(listed)}
        return submodules, percent_present(listed.count(b"\0S "), listed.count(0) - 1)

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


def _records(output: bytes) -> Iterator[bytes]:
    return (found[0] for found in yielding_gil(re.finditer(rb"[^\0]+", output)))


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
    for record in _records(output):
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
