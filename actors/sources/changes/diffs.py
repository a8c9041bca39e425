"""The diff of a workspace's files, bounded and masked."""

import os
from collections.abc import Callable, Iterator, Sequence

from ambient_awareness.actors.sources.changes.named_files import LARGEST
from ambient_awareness.actors.sources.changes.values import differences, is_config
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.worktree.changed_lines import MOST_RANGES, difference
from ambient_awareness.actors.sources.worktree.errors import NeedsGit
from ambient_awareness.actors.sources.worktree.secret_files import holds_secrets, is_showable
from ambient_awareness.renderers.escaping import path_end

Version = Callable[[str], bytes]  # A file's content by its path; empty when there is no such file.

_MOST_DIFFED, _MOST_ROWS = 8, 80


def in_commit(objects: Objects, commit: bytes | None) -> Version:
    def content(path: str) -> bytes:
        blob = commit and objects.find(objects.tree_of(commit), path.encode())
        return objects.content(blob) if blob else b""

    return content


def listed(paths: Sequence[str], most: int = 3) -> str:
    names = ", ".join(path_end(each, 40) for each in paths[:most])
    return f"{names} and {len(paths) - most} more" if len(paths) > most else names


def diff(root: bytes, paths: Sequence[str], before: Version, after: Version) -> list[str]:
    rows = [row for path in paths[:_MOST_DIFFED] for row in _rows(root, path, before, after)]
    is_cut = len(rows) > _MOST_ROWS or len(paths) > _MOST_DIFFED
    return rows[:_MOST_ROWS] + [f"… in all: {listed(paths, 20)}"] * is_cut


def _rows(root: bytes, path: str, before: Version, after: Version) -> Iterator[str]:
    yield f"--- {path}"
    try:
        # A blob tells its size only once it is in memory, so the file has to tell.
        if os.lstat(os.path.join(root, os.fsencode(path))).st_size > LARGEST or holds_secrets(path):
            return
        old, new = before(path), after(path)
    except FileNotFoundError:
        yield "  no longer there"
        return
    except (NeedsGit, OSError):  # As for a submodule, or in a partial clone.
        return
    if max(len(old), len(new)) > LARGEST or not is_showable(old + new):
        return
    if is_config(path):  # Only its keys tell which lines are under a secret's name.
        texts = [each.decode("utf-8-sig", "backslashreplace") for each in (old, new)]
        empty = "{}" * path.endswith(".json")
        for each in differences(path, texts[0] or empty, texts[1] or empty):
            yield from (each.evidence or each.what).split("\n")
    elif (found := difference(old, new)).rows is None:
        yield f"  lines {', '.join(found.ranges[:MOST_RANGES])}"
    else:
        yield from found.rows or ["  no line differs"]
