"""Git's configuration: system, global, repository and worktree, with their includes."""

import os
import re
from collections.abc import Callable, Iterator
from os.path import expanduser, join
from typing import BinaryIO

from ambient_awareness.actors.sources.worktree.errors import NeedsGit
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.paths import readable
from ambient_awareness.actors.sources.worktree.safe_open import open_regular, read_optional

Setting = tuple[bytes, bytes]


class GitConfig:
    """Settings by dotted key. All but the middle part of a key is in lower case."""

    def __init__(self, settings: list[Setting]) -> None:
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
        return value.lower() not in (b"false", b"no", b"off", b"0", b"")

    @property
    def algorithm(self) -> str:
        """The hash that names objects."""
        return readable(self.get(b"extensions.objectformat", b"sha1"))

    def user_file(self, key: bytes, name: bytes, root: bytes) -> bytes:
        """The file that `key` names, or else the one called `name` in the user's git folder."""
        return join(root, expanduser(self.get(key, join(_user_folder(), name))))


def load_config(layout: Layout | None) -> GitConfig:
    """What applies in a repository; with `None`, only what the user and the system have set."""
    settings = [setting for path in _user_files() for setting in read_settings(path, layout)]
    if layout:
        own = list(read_settings(join(layout.common_dir, b"config"), layout))
        if GitConfig(own).flag(b"extensions.worktreeconfig"):
            own += read_settings(join(layout.git_dir, b"config.worktree"), layout)
        settings += own
    return GitConfig(settings)


def usual_files(layout: Layout) -> list[bytes]:
    """Where a repository's settings may be, includes apart."""
    own = join(layout.common_dir, b"config"), join(layout.git_dir, b"config.worktree")
    return [*_user_files(), *own]


def read_settings(
    path: bytes, layout: Layout | None = None, *, includes: bool = True
) -> Iterator[Setting]:
    from dulwich.config import ConfigFile

    try:
        parsed = ConfigFile.from_path(
            os.fsdecode(path),
            file_opener=_open,
            condition_matchers=_conditions(path, layout) if layout else None,
            expand_includes=includes,
        )
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return
    except (OSError, ValueError):
        # The parser's message quotes the line, which may hold a credential.
        if path != os.fsencode(os.devnull):
            raise NeedsGit(f"{readable(path)} cannot be parsed") from None
        return
    for section in parsed.sections():
        for name, value in parsed.items(section):
            yield b".".join((section[0].lower(), *section[1:], name.lower())), value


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
        path = expanduser(value)
        below = path.endswith(b"/*") and layout.root.startswith(path[:-1])
        trusted = bool(value) and (trusted or below or path in (b"*", layout.root))
    return trusted


def _open(path: str | os.PathLike[str]) -> BinaryIO:
    return open_regular(os.fsencode(path))


def _user_folder() -> bytes:
    return os.fsencode(join(os.environ.get("XDG_CONFIG_HOME") or expanduser("~/.config"), "git"))


def _user_files() -> Iterator[bytes]:
    if os.environ.get("GIT_CONFIG_NOSYSTEM", "").lower() in ("", "0", "false", "no", "off"):
        yield os.fsencode(os.environ.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"))
    if "GIT_CONFIG_GLOBAL" in os.environ:
        yield os.fsencode(os.environ["GIT_CONFIG_GLOBAL"])
    else:
        yield join(_user_folder(), b"config")
        yield expanduser(b"~/.gitconfig")


def _conditions(path: bytes, layout: Layout) -> dict[str, Callable[[str], bool]]:
    """The tests behind `[includeIf "..."]` in the file at `path`."""

    def matches(pattern: bytes, value: bytes, flags: int = 0) -> bool:
        from dulwich.wildmatch import translate

        glob = pattern + b"**" if pattern.endswith(b"/") else pattern
        return re.fullmatch(translate(glob), value, flags) is not None

    def in_folder(condition: str, flags: int = 0) -> bool:
        pattern = expanduser(os.fsencode(condition))
        if pattern.startswith(b"./"):
            pattern = join(os.path.dirname(path), pattern[2:])
        pattern = pattern[1:] if pattern.startswith(b"/") else b"**/" + pattern
        return matches(pattern, layout.git_dir.lstrip(b"/"), flags)

    def on_branch(condition: str) -> bool:
        head = read_optional(join(layout.git_dir, b"HEAD")).strip()
        branch = head.removeprefix(b"ref: refs/heads/")
        return branch != head and matches(os.fsencode(condition), branch)

    return {
        "gitdir:": in_folder,
        "gitdir/i:": lambda condition: in_folder(condition, re.IGNORECASE),
        "onbranch:": on_branch,
    }
