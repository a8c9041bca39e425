"""Git's configuration: system, global, repository and worktree, with their includes."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from os.path import expanduser, join, realpath

from ambient_awareness.actors.sources.worktree.config_syntax import (
    MOST_BYTES,
    Setting,
    parse_config,
    settings_in_environment,
)
from ambient_awareness.actors.sources.worktree.errors import NeedsGit
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.paths import readable
from ambient_awareness.actors.sources.worktree.safe_open import open_regular, read_optional
from ambient_awareness.actors.sources.worktree.wildcards import wildcard_matches

_DEEPEST_INCLUDE, _MOST_FILES = 10, 1000
_INCLUDE = re.compile(rb"include(?:if\.(.*))?\.path")
_FALSE = re.compile(rb"false|no|off|[-+]?(0x)?0+[kmg]?|", re.IGNORECASE)


class GitConfig:
    """Settings by dotted key. All but the middle part of a key is in lower case."""

    def __init__(self, settings: list[Setting], files: Sequence[bytes] = ()) -> None:
        self.files = files  # Those that were looked for, there or not.
        self.settings = settings
        self._last = dict(settings)

    def get(self, key: bytes, default: bytes = b"") -> bytes:
        return self._last.get(key, default)

    def every(self, key: bytes) -> list[bytes]:
        return [value for name, value in self.settings if name == key]

    def flag(self, key: bytes, default: bool = False) -> bool:
        value = self._last.get(key)
        if value is None:
            return default
        return not _FALSE.fullmatch(value)

    @property
    def algorithm(self) -> str:
        """The hash that names objects."""
        return readable(self.get(b"extensions.objectformat", b"sha1"))

    @property
    def has_reftable(self) -> bool:
        return self.get(b"extensions.refstorage", b"files") != b"files"

    @property
    def has_loose_names(self) -> bool:
        """Whether the file system takes several spellings of a name for one."""
        return self.flag(b"core.ignorecase") or self.flag(b"core.precomposeunicode")

    @property
    def mode_bits(self) -> int:
        """Those of a file's mode that git compares."""
        return 0o170100 if self.flag(b"core.filemode", True) else 0o170000

    def names_other_worktree(self, layout: Layout) -> bool:
        worktree = self.get(b"core.worktree")
        return bool(worktree) and realpath(join(layout.git_dir, worktree)) != layout.root

    def user_file(self, key: bytes, name: bytes, root: bytes) -> bytes:
        """The file that `key` names, or else the one called `name` in the user's git folder."""
        return join(root, _at_home(self.get(key, join(_user_folder(), name))))


def load_config(layout: Layout | None) -> GitConfig:
    """What applies in a repository; with `None`, only what the user and the system have set."""

    @cache
    def urls() -> list[bytes]:
        """`hasconfig:` asks about the remotes of every file, even those that are read later."""
        settings = _load(layout, list).settings
        return [url for key, url in settings if re.fullmatch(rb"remote\..+\.url", key)]

    return _load(layout, urls)


def config_or_fallback(layout: Layout | None) -> GitConfig:
    """For those who cannot ask git: where it cannot be read, the user's alone, or else none."""
    try:
        return load_config(layout)
    except NeedsGit:
        return config_or_fallback(None) if layout else GitConfig([])


def _load(layout: Layout | None, urls: Callable[[], list[bytes]]) -> GitConfig:
    files: list[bytes] = []

    def read(path: bytes, depth: int = 0) -> list[Setting]:
        if depth > _DEEPEST_INCLUDE or len(files) > _MOST_FILES:
            raise NeedsGit(f"{readable(path)} is reached through too many includes")
        files.append(path)
        return list(expanded(read_settings(path), path, depth))

    def expanded(settings: list[Setting], path: bytes, depth: int) -> Iterator[Setting]:
        for key, value in settings:
            yield key, value
            found = _INCLUDE.fullmatch(key)
            if found and (found[1] is None or _holds(found[1], path, layout, urls)):
                yield from read(join(os.path.dirname(path), _at_home(value)), depth + 1)

    settings = [setting for path in _user_files() for setting in read(path)]
    if layout:
        own = read(join(layout.common_dir, b"config"))
        if GitConfig(own).flag(b"extensions.worktreeconfig"):
            own += read(join(layout.git_dir, b"config.worktree"))
        settings += own
    settings += expanded(settings_in_environment(), b"/", 0)
    return GitConfig(settings, files)


def system_file(name: str) -> bytes:
    """A git that is installed under a prefix, as by Homebrew or conda, has its own `etc`."""
    return _system_file(name, os.environ.get("PATH", os.defpath))


@lru_cache(maxsize=8)
def _system_file(name: str, search_path: str) -> bytes:
    folders = filter(os.path.isabs, search_path.split(os.pathsep))
    git = shutil.which("git", path=os.pathsep.join(folders)) or "/usr/bin/git"
    prefix = os.path.dirname(os.path.dirname(git))
    beside = join(prefix.removesuffix("\\mingw64"), "etc", name)  # Git Bash runs the one in there.
    return os.fsencode(beside if os.path.exists(beside) else join("/etc", name))


def is_set(variable: str) -> bool:
    return not _FALSE.fullmatch(os.fsencode(os.environ.get(variable, "")))


def usual_files(layout: Layout) -> list[bytes]:
    """Where a repository's settings may be, includes apart."""
    own = join(layout.common_dir, b"config"), join(layout.git_dir, b"config.worktree")
    return [*_user_files(), *own]


def read_settings(path: bytes) -> list[Setting]:
    """One file's, without what it includes."""
    try:
        with open_regular(path) as file:
            return list(
                parse_config(file.read(min(os.fstat(file.fileno()).st_size, MOST_BYTES + 1)))
            )
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
    except (OSError, ValueError):
        if path in (os.fsencode(os.devnull), b""):
            return []
        raise NeedsGit(f"{readable(path)} cannot be parsed") from None


def is_trusted(layout: Layout) -> bool:
    """Whether the repository is the user's own, or is listed in `safe.directory`."""
    if not hasattr(os, "geteuid"):
        return True
    users = {os.geteuid()}
    if users == {0} and os.environ.get("SUDO_UID", "").isdecimal():
        users.add(int(os.environ["SUDO_UID"]))
    if {os.stat(path).st_uid for path in (layout.root, layout.git_dir)} <= users:
        return True
    trusted = False
    for value in load_config(None).every(b"safe.directory"):
        path = _at_home(value)
        below = path.endswith(b"/*") and layout.root.startswith(join(realpath(path[:-1]), b""))
        is_named = os.path.isabs(path) and (below or realpath(path) == layout.root)
        trusted = bool(value) and (trusted or is_named or path == b"*")
    return trusted


def _at_home(path: bytes) -> bytes:
    """Given bytes, `expanduser` raises for a user's name that is not ASCII."""
    return path if b"\0" in path else os.fsencode(expanduser(os.fsdecode(path)))


def _user_folder() -> bytes:
    return os.fsencode(join(os.environ.get("XDG_CONFIG_HOME") or expanduser("~/.config"), "git"))


def _user_files() -> Iterator[bytes]:
    if not is_set("GIT_CONFIG_NOSYSTEM"):
        yield os.fsencode(os.environ.get("GIT_CONFIG_SYSTEM", system_file("gitconfig")))
    if "GIT_CONFIG_GLOBAL" in os.environ:
        yield os.fsencode(os.environ["GIT_CONFIG_GLOBAL"])
    else:
        yield join(_user_folder(), b"config")
        yield _at_home(b"~/.gitconfig")


def _holds(
    condition: bytes, path: bytes, layout: Layout | None, urls: Callable[[], list[bytes]]
) -> bool:
    """That of an `[includeIf "..."]` in the file at `path`."""
    kind, _, pattern = condition.partition(b":")
    if kind == b"hasconfig":
        key, _, pattern = pattern.partition(b":")
        return key == b"remote.*.url" and any(wildcard_matches(pattern, url) for url in urls())
    pattern += b"**" if pattern.endswith(b"/") else b""
    if layout and kind == b"onbranch":
        head = read_optional(join(layout.git_dir, b"HEAD")).strip()
        branch = head.removeprefix(b"ref: refs/heads/")
        return branch != head and wildcard_matches(pattern, branch)
    if not (layout and kind in (b"gitdir", b"gitdir/i")):
        return False
    if pattern.startswith(b"~/"):
        pattern = join(realpath(_at_home(b"~")), pattern[2:])
    elif pattern.startswith(b"./"):
        pattern = join(os.path.dirname(realpath(path)), pattern[2:])
    pattern = _at_home(pattern)
    pattern = pattern[1:] if pattern.startswith(b"/") else b"**/" + pattern
    return wildcard_matches(pattern, layout.git_dir.lstrip(b"/"), ignore_case=kind == b"gitdir/i")
