"""File systems where inotify hears only of what this machine itself writes."""

import os
import sys
from pathlib import Path

MOUNTS = Path("/proc/self/mountinfo")
_SHARED = ("nfs", "cifs", "smb", "9p", "ceph", "lustre", "gpfs", "afs", "vboxsf", "fuse.sshfs")


def remote_kind(device: int) -> str | None:
    """The type of the file system on `device`, if others can write to it unheard."""
    if sys.platform != "linux":
        return None
    try:
        rows = MOUNTS.read_text(errors="replace").splitlines()
    except OSError:
        return None
    for row in rows:
        mount, _, details = row.partition(" - ")
        if mount.split()[2:3] == [f"{os.major(device)}:{os.minor(device)}"]:
            return details.split()[0] if details.startswith(_SHARED) else None
    return None
