"""Counts a workspace's files and notices which changed, leaving out what git would ignore."""

import heapq
import os
import time
from collections import deque
from dataclasses import dataclass, field
from itertools import islice
from os.path import join, lexists, realpath
from pathlib import Path
from typing import NamedTuple

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.git.config import GitConfig, load_config
from ambient_awareness.actors.sources.git.ignore import IgnoreRules
from ambient_awareness.actors.sources.git.layout import Layout, discover, require_folder
from ambient_awareness.actors.sources.git.status import NeedsGit, Unreadable, readable
from ambient_awareness.events.fields import LAST_TIME
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.workspace import FilesStatus, Paths, RecentFile

PATHS_KEPT = 20
BURST_NS = 600 * 10**9
# Ignored names do not count towards `max_entries`, but a pass must end among them too.
IGNORED_ALLOWANCE = 100_000


class Stamp(NamedTuple):
    mtime_ns: int
    size: int


@dataclass(slots=True)
class Listing:
    files: dict[bytes, Stamp] = field(default_factory=dict)
    dirs: int = 0
    truncated: bool = False
    started_ns: int = field(default_factory=time.time_ns, compare=False)


class FilesSource(Source):
    def __init__(self, name: str, every: float, path: Path, max_entries: int) -> None:
        super().__init__(name, every)
        self._path = path
        self._max_entries = max_entries
        self._last: Listing | None = None
        self._resend = False

    def poll(self) -> list[FilesStatus]:
        top = realpath(os.fsencode(self._path))
        require_folder(top)
        last, listing = self._last, list_files(top, self._max_entries)
        self._last = listing
        if listing == last and not self._resend:
            return []
        self._resend = False
        return [self._report(listing, _changes(top, last, listing) if last else [])]

    def forget(self) -> None:
        self._resend = True

    def _report(self, listing: Listing, changed: list[bytes]) -> FilesStatus:
        # A file dated in the future would otherwise stay the latest change for ever.
        horizon = min(time.time_ns() + BURST_NS, int(LAST_TIME) * 10**9)
        dated = [(-at, path) for path, (at, _) in listing.files.items() if 0 <= at < horizon]
        newest = heapq.nsmallest(min(PATHS_KEPT, self._max_entries), dated)
        return FilesStatus(
            workspace=safe_text(str(self._path)),
            files=len(listing.files),
            dirs=listing.dirs,
            truncated=listing.truncated,
            recent=tuple(RecentFile(path=readable(path), time=-at / 1e9) for at, path in newest),
            burst=sum(at - newest[0][0] <= BURST_NS for at, _ in dated),
            changed=Paths(listed=tuple(map(readable, changed[:PATHS_KEPT])), count=len(changed)),
        )


def list_files(top: bytes, max_entries: int) -> Listing:
    """Breadth first and by name, so a listing that is cut short is the same each time."""
    listing, allowance = Listing(), max_entries + IGNORED_ALLOWANCE
    # Each folder has two names: from the workspace, and from the root of its ignore rules.
    pending = deque([(b"", *_rules_at(top))])
    while pending:
        prefix, base, rules = pending.popleft()
        try:
            with os.scandir(join(top, prefix)) as found:
                children = {child.name: child for child in islice(found, allowance + 1)}
        except OSError as error:
            if not prefix:
                raise Unreadable(f"cannot list {readable(top)}: {error.strerror}") from error
            listing.truncated |= not isinstance(error, FileNotFoundError | NotADirectoryError)
            continue
        allowance -= len(children)
        if children.pop(b".git", None) and prefix:
            base, rules = _rules_at(join(top, prefix[:-1]))
        elif b".gitignore" in children and prefix:
            rules = rules.inside(base)
        for name, child in sorted(children.items()):
            is_folder = child.is_dir(follow_symlinks=False)
            if rules.ignores(base + name, is_folder):
                continue
            if len(listing.files) + listing.dirs >= max_entries:
                allowance = -1
                break
            if is_folder:
                listing.dirs += 1
                pending.append((prefix + name + b"/", base + name + b"/", rules))
                continue
            try:
                info = child.stat(follow_symlinks=False)
                listing.files[prefix + name] = Stamp(info.st_mtime_ns, info.st_size)
            except OSError as error:
                listing.truncated |= not isinstance(error, FileNotFoundError)
        if allowance < 0:
            listing.truncated = True
            break
    return listing


def _rules_at(folder: bytes) -> tuple[bytes, IgnoreRules]:
    """The rules for a folder's children, and the folder's path as those rules know it."""
    try:
        layout = discover(folder)
    except Unreadable:
        layout = None
    if layout:
        base = join(folder, b"")[len(join(layout.root, b"")) :].replace(os.sep.encode(), b"/")
        rules = IgnoreRules.outermost(layout.root, layout, _config(layout)).down_to(base)
        # Whoever names an ignored folder as the workspace wants to see into it.
        if not rules.everything:
            return base, rules
    return b"", IgnoreRules.outermost(folder, None, _config(None)).inside(b"")


def _config(layout: Layout | None) -> GitConfig:
    try:
        return load_config(layout)
    except NeedsGit:
        return _config(None) if layout else GitConfig([])


def _changes(top: bytes, last: Listing, now: Listing) -> list[bytes]:
    """Newest first, then the removed. To cross the cap, or to become ignored, is no change."""

    def is_new(path: bytes) -> bool:
        return not last.truncated or now.files[path].mtime_ns >= last.started_ns

    written = [
        path
        for path, stamp in now.files.items()
        if (stamp != last.files[path] if path in last.files else is_new(path))
    ]
    written.sort(key=lambda path: (-now.files[path].mtime_ns, path))
    removed = (path for path in last.files.keys() - now.files if not lexists(join(top, path)))
    return written + sorted(removed)
