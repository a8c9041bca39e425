"""The members of a monorepo, as uv and Node's managers list them."""

import re
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from ambient_awareness.actors.sources.project.disk import Disk
from ambient_awareness.config.manifests import TooComplex

MAX_MEMBERS = 200  # Of those that are read.
_MAX_FOLDERS, _MAX_DEPTH = 2_000, 5
_MAX_GLOBS, _MAX_GLOB_LENGTH = 100, 200


def members_of(disk: Disk, root: Path, patterns: list[str], manifest: str) -> list[Path]:
    """The folders with a manifest that a monorepo's globs name. `!` starts an exclusion."""
    if (
        len(patterns) > _MAX_FOLDERS
        or sum(bool(re.search(r"[*?[!]", each)) for each in patterns) > _MAX_GLOBS
        or any(len(each) > _MAX_GLOB_LENGTH for each in patterns)
    ):
        raise TooComplex("the list of members is too long")
    found: dict[Path, None] = {}
    excluded = []
    for pattern in patterns:
        parts = [part for part in pattern.lstrip("!").split("/") if part not in ("", ".")]
        if pattern.startswith("!"):
            glob = "/".join(parts)
            excluded += [glob, glob.removesuffix("/**"), glob.removeprefix("**/")]
        elif ".." not in parts and parts.count("**") < 3:
            found |= dict.fromkeys(_matching(disk, root, parts))
    return [
        folder
        for folder in found
        if folder != root
        and not any(fnmatchcase(folder.relative_to(root).as_posix(), x) for x in excluded)
        and disk.has(folder, manifest)
    ]


def _matching(disk: Disk, root: Path, parts: list[str]) -> list[Path]:
    def inside(folders: list[Path]) -> list[Path]:
        every = (each for folder in folders for each in disk.folders(folder))
        plain = (each for each in every if each.name[0] != "." and each.name != "node_modules")
        return list(islice(plain, _MAX_FOLDERS))

    found = [root]
    for part in parts:
        if part == "**":
            level = found
            for _ in range(_MAX_DEPTH):
                level = inside(level)
                found = (found + level)[:_MAX_FOLDERS]
        elif re.search(r"[*?[]", part):
            found = [each for each in inside(found) if fnmatchcase(each.name, part)]
        else:
            found = [each / part for each in found if disk.has(each, part)]
    return found
