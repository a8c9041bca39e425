"""What the files source sees in a workspace.

A report is `whole` at first and after one was dropped. The others carry only what changed.
"""

from ambient_awareness.events.base import Internal, Ownable, Record, WorkspaceReport
from ambient_awareness.events.fields import Count, Timestamp
from ambient_awareness.events.frozen import EMPTY, FrozenDict


class RecentFile(Record):
    path: str
    time: Timestamp


# When a file's content last changed, its size, and its CRC-32 unless it was too large to read.
FileEntry = tuple[float, Count, Count | None]


class Outline(Record):
    """What is at the top, the most telling first, like `src/{a,b}.py`. `more` were left off."""

    parts: tuple[str, ...] = ()
    more: Count = 0


class FilesStatus(WorkspaceReport):
    """The files that git does not ignore. Paths start at the workspace.

    `recent` is newest first. `burst` counts the files written within ten minutes of the newest.
    `changed` is what was written, added or removed since the last report. `entries` and
    `folders` join the listing, `gone` leaves it, and `ignored` are those of `gone` that git has
    come to ignore. `changed_at` dates the changes that an entry's own time does not.
    `outline` is in a report when it has changed.
    """

    whole: bool = True
    files: Count = 0
    dirs: Count = 0
    truncated: bool = False
    recent: tuple[RecentFile, ...] = ()
    burst: Count = 0
    changed: tuple[str, ...] = ()
    entries: FrozenDict[str, FileEntry] = EMPTY
    folders: tuple[str, ...] = ()
    gone: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    changed_at: FrozenDict[str, float] = EMPTY
    outline: Outline | None = None
    reshaped_at: float | None = None  # In a whole one: when a name last came or went in a folder.


class FilesTouched(Internal, Ownable):
    """The agent edits these files or folders itself, in a turn that began at news number `after`.

    It is sent again as `final` when the turn ends. Its `user` is the turn's.
    """

    paths: tuple[str, ...]
    after: Count = 0
    final: bool = False
