"""The table of mounted file systems. Reading it touches none of them."""

import os
import re
from functools import lru_cache
from pathlib import Path

import psutil

from ambient_awareness.events.values import Value

_MACOS_DATA = "/System/Volumes/Data"


class Mount(Value):
    point: str
    fstype: str
    device: str  # the same for every mount of one file system
    options: frozenset[str] = frozenset()  # the file system's own, not those of this view of it
    root: str = "/"  # the folder of the file system that shows at `point`
    was_mounted_writable: bool = False  # this view of it, whatever became of the file system


def read_mounts(proc: Path) -> list[Mount]:
    """Return the mounts in sight: from `mountinfo` on Linux, and from psutil elsewhere."""
    try:
        # Only a newline ends an entry; `splitlines` would also split at characters in a name.
        lines = os.fsdecode((proc / "self/mountinfo").read_bytes()).split("\n")
    except OSError:
        mounts = _partitions()
    else:
        mounts = [_parse(line) for line in lines if " - " in line]
    # A later mount hides an earlier one at the same point.
    return list({mount.point: mount for mount in mounts}.values())


@lru_cache(maxsize=1024)
def _parse(line: str) -> Mount:
    view, _, file_system = line.partition(" - ")
    _id, _parent, device, root, point, flags, *_ = view.split(" ")
    fstype, *_, options = file_system.split(" ")
    own, is_writable = frozenset(options.split(",")), "rw" in flags.split(",")
    return Mount(_unescape(point), fstype, device, own, _unescape(root), is_writable)


def listed_mounts(fstab: Path) -> set[str]:
    """The points that the machine is set up to keep mounted."""
    try:
        rows = [os.fsdecode(line).split() for line in fstab.read_bytes().splitlines()]
    except OSError:
        return set()
    return {
        _unescape(row[1]).rstrip("/") or "/"
        for row in rows
        if len(row) > 2
        and not row[0].startswith("#")
        and "noauto" not in "".join(row[3:4]).split(",")
    }


def _unescape(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _partitions() -> list[Mount]:
    """Without network shares, as psutil would wait for a dead one while it lists them."""
    # Windows lists a drive with nothing in it, without a type.
    parts = [part for part in psutil.disk_partitions() if part.fstype]
    options = {part.mountpoint: frozenset(part.opts.split(",")) for part in parts}
    if _MACOS_DATA in options:  # `/` is sealed, and what is written under it goes there.
        options["/"] = options[_MACOS_DATA] - {"dontbrowse"}
    return [
        Mount(point, fstype, _disk_of(device, point, fstype), options[point])
        for device, point, fstype, *_ in parts
    ]


def _disk_of(device: str, point: str, fstype: str) -> str:
    if fstype == "apfs":  # The volumes of a container share its space.
        return re.sub(r"(s\d+)+$", "", device)
    # For a disk that is mounted in a folder, Windows gives the drive of that folder.
    return point if psutil.WINDOWS else device
