"""Absolute paths, as a tool's input names them and as the listing has them."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from glob import iglob


def resolved(folder: str, path: str) -> str:
    """A link at its end is not followed."""
    path = os.path.expanduser(path.replace("\0", ""))
    above, name = os.path.split(os.path.normpath(os.path.join(folder, path)))
    return os.path.join(os.path.realpath(above), name)


def with_targets(folder: str, paths: Iterable[str]) -> list[str]:
    """A tool that is given a link reads or writes what it points to."""
    found = [resolved(folder, each) for each in paths]
    return found + [os.path.realpath(each) for each in found if os.path.islink(each)]


def is_under(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def is_named(path: str, paths: Iterable[str]) -> bool:
    """Whether it is one of these, or under one. They may be a shell's patterns."""
    return any(is_under(path, each) or ("*" in each and _matches(path, each)) for each in paths)


def is_file(path: str) -> bool:
    """Or a pattern that names one."""
    return os.path.isfile(path) or ("*" in path and any(map(os.path.isfile, iglob(path))))


def _matches(path: str, pattern: str) -> bool:
    names, parts = path.split("/"), pattern.split("/")
    return len(names) >= len(parts) and all(
        name == part or ("*" in part and name[:1] != "." and fnmatchcase(name, part))
        for name, part in zip(names, parts, strict=False)
    )
