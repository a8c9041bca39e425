"""Which disks are failing, from how each compares with what it was."""

from collections.abc import Collection, Sequence
from pathlib import Path

from ambient_awareness.actors.sources.disks import Disks, is_disk, is_read_only
from ambient_awareness.actors.sources.mounts import Mount, listed_mounts
from ambient_awareness.events import SystemLoad
from ambient_awareness.events.machine import DiskFault

POLLS_TO_CONFIRM = 2
GONE_LASTS_S = 3600  # For a disk that is not in fstab, which someone may have meant to unmount.

# The kernel makes these read-only after an error, and leaves their mounts marked as writable.
_SELF_PROTECTING = frozenset({"btrfs", "exfat", "ext2", "ext3", "ext4", "f2fs", "vfat", "xfs"})
# Where removable media and the volumes of containers come and go.
_PASSING = (
    *("/media/", "/run/", "/Volumes/", "/System/Volumes/", "/snap/", "/var/snap/"),
    *(f"/var/lib/{name}/" for name in ("containerd", "containers", "docker", "kubelet", "lxd")),
)


class DiskFaults:
    """Each poll calls `unwritable` before it reads the disks, and `update` after."""

    def __init__(self, every: float, fstab: Path, named: Collection[str]) -> None:
        self._every, self._fstab, self._named = every, fstab, named
        self._expected: dict[str, str | None] = {}  # Each lasting disk's device, by its point.
        self._meant_read_only: set[str] = set()
        self._polls_missed: dict[str, int] = {}

    def resume(self, load: SystemLoad) -> None:
        """Take up the disks of an earlier run. Only fstab says that one must still be there."""
        writable = [each for each in load.disks if each not in self._named]  # Those need not be.
        self._expected = dict.fromkeys((*writable, *load.disk_faults))
        self._polls_missed = dict.fromkeys(load.disk_faults, POLLS_TO_CONFIRM)

    def unwritable(self, mounts: Sequence[Mount]) -> dict[str, DiskFault]:
        """Each disk that should take writes and does not, under each of its paths."""
        found: dict[str, DiskFault] = {}
        for mount in (each for each in mounts if is_disk(each) or each.point in self._named):
            if "shutdown" in mount.options:
                found[mount.point] = "shut_down"
            elif is_read_only(mount) and self._should_be_writable(mount):
                found[mount.point] = "read_only"
            elif is_read_only(mount) and not mount.point.startswith(_PASSING):
                self._meant_read_only.add(mount.point)
        self._meant_read_only &= {mount.point for mount in mounts}
        return found

    def _should_be_writable(self, mount: Mount) -> bool:
        if mount.was_mounted_writable and mount.fstype in _SELF_PROTECTING:
            return True
        return mount.point in self._expected and mount.point not in self._meant_read_only

    def update(self, mounts: Sequence[Mount], disks: Disks) -> dict[str, DiskFault]:
        """Each disk that has been silent or missing for some polls."""
        by_point = {mount.point: mount for mount in mounts}
        automounts = tuple(f"{m.point}/" for m in mounts if m.fstype == "autofs")
        for point in disks.percents:
            mount = by_point[point]
            is_passing = point.startswith(_PASSING + automounts) or mount.fstype.startswith("fuse.")
            if is_passing or "removable" in mount.options:
                self._expected.pop(point, None)
            else:
                self._expected[point] = mount.device
        # A disk that is still mounted elsewhere has not gone, nor has an idle automount.
        devices = {mount.device for mount in mounts}
        absent = [point for point in self._expected if point not in by_point]
        listed = listed_mounts(self._fstab) if absent else set()
        for point in absent:
            device, missed = self._expected[point], self._polls_missed.get(point, 0)
            is_over = missed >= POLLS_TO_CONFIRM and missed * self._every >= GONE_LASTS_S
            if point not in listed and (device is None or device in devices or is_over):
                del self._expected[point]
        faults: dict[str, DiskFault] = dict.fromkeys(disks.unread, "not_answering")
        faults |= {point: "gone" for point in absent if point in self._expected}
        self._polls_missed = {point: self._polls_missed.get(point, 0) + 1 for point in faults}
        return {p: each for p, each in faults.items() if self._polls_missed[p] >= POLLS_TO_CONFIRM}
