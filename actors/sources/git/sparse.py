"""A sparse index holds one entry for a whole folder. This lists what is inside, where needed."""

import stat
from collections.abc import Iterable
from os.path import join, lexists

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.git.objects import Objects
from ambient_awareness.actors.sources.worktree.index import SKIP_WORKTREE, Entries, Entry


def expand(entries: Entries, root: bytes, objects: Objects, head_tree: bytes | None) -> Entries:
    """The entries in the same order, with only those folders left collapsed that hold no change.

    Such a folder is as `head_tree` has it, and is not on disk. Its trees are never read: they
    may hold millions of files, and a partial clone may lack them.
    """
    found, pending = [], entries[::-1]

    def drained() -> Iterable[tuple[bytes, Entry]]:
        while pending:
            yield pending.pop()

    for item in yielding_gil(drained()):
        path, entry = item
        tree = entry.oid.hex().encode() if stat.S_ISDIR(entry.mode) else None
        if tree is None or (tree == objects.find(head_tree, path) and all_absent(root, [path])):
            found.append(item)
        else:
            for name, (mode, sha) in sorted(objects.children(tree).items(), reverse=True):
                oid = bytes.fromhex(sha.decode())
                pending.append((path + name, Entry(0, 0, 0, mode, 0, 0, oid, SKIP_WORKTREE)))
    return found


def all_absent(root: bytes, folders: Iterable[bytes]) -> bool:
    """Whether nothing is on disk under any of these names, not even a file or a link."""
    return not any(lexists(join(root, folder[:-1])) for folder in folders)


def percent_present(left_out: int, tracked: int) -> int | None:
    """Rounded as `git status` does."""
    return 100 - 100 * left_out // tracked if tracked else None
