"""Paths, as a tool's input names them and as the listing has them.

A `path` is absolute, and spelt as the system does. A `name` starts at a workspace, and has forward
slashes on every system, as in git.
"""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from glob import iglob

_GIT_BASH_DRIVE = re.compile(r"^/([a-zA-Z])(/|$)")
_PROGRAM_ENDING = re.compile(r"(?i)\.(exe|cmd|bat)$")


def joined(folder: str, word: str) -> str:
    """The path that a word of a tool's input stands for. The disk is not asked."""
    word = os.path.expanduser(word.replace("\0", ""))
    if os.name == "nt":
        word = _GIT_BASH_DRIVE.sub(r"\1:/", word)
        share = os.path.splitdrive(os.path.normcase(word))[0]
        if share.startswith("\\") and not os.path.normcase(folder).startswith(share):
            word = word.lstrip("\\/")  # Even a look at `//host/x`, as in a URL, logs in there.
    return os.path.join(folder, word)


def resolved(folder: str, word: str) -> str:
    """A link at its end is not followed. On Windows, it gets the case that it has on the disk."""
    above, name = os.path.split(os.path.normpath(joined(folder, word)))
    path = os.path.join(os.path.realpath(above), name)
    return os.path.realpath(path) if os.name == "nt" and not os.path.islink(path) else path


def with_slashes(text: str) -> str:
    return text.replace(os.sep, "/")


def name_in(top: str, path: str) -> str:
    """A path that lies elsewhere stays whole."""
    return with_slashes(path.removeprefix(os.path.join(top, "")))


def path_in(top: str, name: str) -> str:
    return os.path.join(top, name.replace("/", os.sep))


def program_name(word: str) -> str:
    return _PROGRAM_ENDING.sub("", os.path.basename(word))


def with_targets(folder: str, paths: Iterable[str]) -> list[str]:
    """A tool that is given a link reads or writes what it points to."""
    found = [resolved(folder, each) for each in paths]
    return found + [os.path.realpath(each) for each in found if os.path.islink(each)]


def is_under(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def is_named(path: str, paths: Iterable[str]) -> bool:
    """Whether it is one of these, or under one. They may be a shell's patterns."""
    return any(is_under(path, each) or ("*" in each and _matches(path, each)) for each in paths)


def is_file(path: str) -> bool:
    """Or a pattern that names one."""
    return os.path.isfile(path) or ("*" in path and any(map(os.path.isfile, iglob(path))))


def _matches(path: str, pattern: str) -> bool:
    names, parts = path.split(os.sep), pattern.split(os.sep)
    return len(names) >= len(parts) and all(
        name == part or ("*" in part and name[:1] != "." and fnmatchcase(name, part))
        for name, part in zip(names, parts, strict=False)
    )
