"""Single refs and their logs: from their files, or from git where they are in a reftable.

One that cannot be read counts as absent, so that it costs only the fact that needs it.
"""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from os.path import basename, dirname, join, normpath
from typing import NamedTuple

from ambient_awareness.actors.sources.worktree.cache import LastValueCache
from ambient_awareness.actors.sources.worktree.config import GitConfig
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.paths import readable, signature
from ambient_awareness.actors.sources.worktree.safe_open import open_regular, read_optional

SHA = re.compile(rb"[0-9a-f]{64}|[0-9a-f]{40}")
_LOG_LINE = re.compile(
    rb"^[0-9a-f]+ ([0-9a-f]{40,64}) [^>\n]*> (\d{1,18})[^\t\n]*\t?(.*)", re.MULTILINE
)
_LISTED_MOVE = re.compile(rb"^([0-9a-f]+) \S*@\{(\d+)\} (.*)", re.MULTILINE)
_LOG_BYTES = 1 << 20  # the end of a log that is read
_MOST_LINKS = 5


class Move(NamedTuple):
    """An entry of a ref's log."""

    sha: bytes
    time: int
    message: bytes


class FileRefs:
    """dulwich would parse every packed ref to find one, and wait for ever on a pipe.

    `note` is given the path of each ref's own file, before that is read.
    """

    def __init__(self, layout: Layout, note: Callable[[bytes], None] = lambda _: None) -> None:
        self._layout, self._note = layout, note
        self._packed: LastValueCache[Callable[[bytes], bytes]] = LastValueCache()

    def sha(self, ref: bytes) -> bytes | None:
        for _ in range(_MOST_LINKS):
            text = self._loose(ref) or self._from_packed(ref)
            if not text.startswith(b"ref: "):
                return text if SHA.fullmatch(text) else None
            ref = text.removeprefix(b"ref: ")
        return None

    def link(self, ref: bytes) -> bytes | None:
        """The ref that a symbolic one names. It takes `main-worktree/` and `worktrees/NAME/`."""
        text = self._loose(ref)
        return text.removeprefix(b"ref: ") if text.startswith(b"ref: ") else None

    def log(self, ref: bytes) -> list[Move]:
        """Newest first. It takes another worktree's HEAD, as `link` does."""
        path = join(self._folder(ref), b"logs", ref.removeprefix(b"main-worktree/"))
        if ref.startswith(b"worktrees/"):
            path = join(self._folder(ref), os.path.dirname(ref), b"logs/HEAD")
        try:
            with open_regular(path) as file:
                file.seek(max(os.fstat(file.fileno()).st_size - _LOG_BYTES, 0))
                return _moves(_LOG_LINE.findall(file.read(_LOG_BYTES))[::-1])
        except OSError:
            return []

    def _folder(self, ref: bytes) -> bytes:
        return self._layout.common_dir if b"/" in ref else self._layout.git_dir

    def _loose(self, ref: bytes) -> bytes:
        if b".." in ref or b"\0" in ref or ref.startswith(b"/"):
            return b""
        self._note(path := join(self._folder(ref), ref.removeprefix(b"main-worktree/")))
        return read_optional(path).strip()

    def _from_packed(self, ref: bytes) -> bytes:
        path = join(self._layout.common_dir, b"packed-refs")
        try:
            version = signature(path)
            find = self._packed.get(version, lambda: cache(lambda name: _find_packed(path, name)))
            return find(ref) if version and ref.startswith(b"refs/") else b""
        except OSError:
            return b""


class TableRefs:
    """The same from git. Each answer is kept until a ref changes."""

    def __init__(self, layout: Layout, ask: Callable[..., bytes]) -> None:
        self._layout, self._ask = layout, ask
        self._answers: LastValueCache[Callable[..., bytes]] = LastValueCache()

    def sha(self, ref: bytes) -> bytes | None:
        # Unlike `rev-parse`, this takes only a ref's name, and no expression.
        command = (
            ("show-ref", "--verify", "--hash", "--") if b"/" in ref else ("rev-parse", "--verify")
        )
        found = self._answer(*command, os.fsdecode(ref)).strip()
        return found if SHA.fullmatch(found) else None

    def link(self, ref: bytes) -> bytes | None:
        return self._answer("symbolic-ref", "--quiet", os.fsdecode(ref)).strip() or None

    def log(self, ref: bytes) -> list[Move]:
        options = ("--walk-reflogs", "-5000", "--no-show-signature", "--date=unix")
        listed = self._answer("log", *options, "--format=%H %gd %gs", os.fsdecode(ref), "--")
        return _moves(_LISTED_MOVE.findall(listed))

    def _answer(self, *words: str) -> bytes:
        folders = self._layout.common_dir, *linked_git_dirs(self._layout)
        version = [signature(join(folder, b"reftable/tables.list")) for folder in folders]
        return self._answers.get(version, lambda: cache(self._ask))(*words)


Refs = FileRefs | TableRefs


def linked_git_dirs(layout: Layout) -> list[bytes]:
    """The git folder of each linked worktree."""
    folder = join(layout.common_dir, b"worktrees")
    try:
        return [join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def other_worktrees(layout: Layout, config: GitConfig) -> Iterator[tuple[bytes, bytes]]:
    """The path of each, and the name of its HEAD."""
    is_linked = layout.git_dir != layout.common_dir
    if is_linked and basename(layout.common_dir) == b".git" and not config.flag(b"core.bare"):
        yield dirname(layout.common_dir), b"main-worktree/HEAD"
    for folder in linked_git_dirs(layout):
        pointer = read_optional(join(folder, b"gitdir")).strip()
        if pointer and folder != layout.git_dir and b"\0" not in pointer:
            path = dirname(normpath(join(folder, pointer[:4096])))
            yield path, b"worktrees/%b/HEAD" % basename(folder)


def default_names(refs: Refs, config: GitConfig) -> list[bytes]:
    """What the default branch may be called, the likeliest first."""
    origin = b"refs/remotes/origin/"
    pointed = (refs.link(origin + b"HEAD") or b"").removeprefix(origin)
    names = pointed, config.get(b"init.defaultbranch"), b"main", b"master", b"trunk"
    return [name for name in names if name]


def short_name(ref: bytes) -> str:
    """What a person calls a ref, or a commit."""
    if SHA.fullmatch(ref):
        return ref[:7].decode()
    return readable(re.sub(rb"^refs/(heads|tags|remotes)/", b"", ref[:300]))


def upstream_of(config: GitConfig, branch: bytes) -> bytes | None:
    """The local ref that stands for the branch's upstream."""
    remote = config.get(b"branch.%b.remote" % branch)
    merges = config.every(b"branch.%b.merge" % branch)
    if not remote or not merges:
        return None
    merge = merges[0]
    if remote == b".":
        return merge if merge.startswith(b"refs/") else b"refs/heads/" + merge
    for refspec in config.every(b"remote.%b.fetch" % remote):
        source, _, target = refspec.removeprefix(b"+").partition(b":")
        before, star, after = source.partition(b"*")
        if target and source == merge:
            return target
        if target and star and merge.startswith(before) and merge.endswith(after):
            return target.replace(b"*", merge[len(before) : len(merge) - len(after)])
    return None


def _moves(rows: list[tuple[bytes, bytes, bytes]]) -> list[Move]:
    return [Move(sha, int(time), message) for sha, time, message in rows]


def _find_packed(path: bytes, ref: bytes) -> bytes:
    ending = b" " + ref + b"\n"
    with open_regular(path) as file:
        while lines := file.read(1 << 18) + file.readline(4096):
            if (end := lines.find(ending)) >= 0:
                return lines[lines.rfind(b"\n", 0, end) + 1 : end]
    return b""
