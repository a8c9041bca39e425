"""File systems that others can write to, where notifications and shared memory do not reach."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

MOUNTS = Path("/proc/self/mountinfo")
_SHARED = re.compile(
    r"""
    nfs\d* | cifs | smb\w* | afs | afpfs | coda | ncpfs | davfs | webdav         # a server's
    | ceph | lustre | gpfs | gfs2? | ocfs2 | glusterfs | beegfs | wekafs | panfs | pvfs2
    | 9p | virtiofs | vboxsf | vmhgfs | prl_fs | drvfs | fakeowner               # a VM's host's
    | fuse | fuse\.(?!fuse-overlayfs$).+ | macfuse | osxfuse | fusefs.*          # anybody's
    """,
    re.VERBOSE,
)


def shared_kind(path: str | bytes | os.PathLike[str]) -> str | None:
    """The type of the file system at `path`, such as "nfs4", if it is a network or shared one.

    A path that is not there yet counts as the nearest folder above it.
    """
    with suppress(OSError):
        real = Path(os.path.realpath(os.fsdecode(path)))
        there = next((each for each in (real, *real.parents) if each.exists()), real)
        kind = _kind_by_device(there) if sys.platform == "linux" else _kind_by_name(there)
        return kind if _SHARED.fullmatch(kind) else None
    return None


def _kind_by_device(path: Path) -> str:
    device = path.stat().st_dev
    for row in MOUNTS.read_text(errors="replace").splitlines():
        mount, _, details = row.partition(" - ")
        if mount.split()[2:3] == [f"{os.major(device)}:{os.minor(device)}"]:
            return details.partition(" ")[0]
    return ""


def _kind_by_name(path: Path) -> str:
    if path.drive:  # A mapped drive resolves to its share.
        return "smb" if path.drive.startswith("\\\\") else ""
    import psutil

    kinds = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
    return next((kinds[each] for each in (path, *path.parents) if each in kinds), "")
