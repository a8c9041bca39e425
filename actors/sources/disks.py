"""How full each disk is, as `df` counts it, without being held up by a dead mount."""

import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import psutil

from ambient_awareness.actors.sources.mounts import Mount
from ambient_awareness.events.frozen import EMPTY, FrozenDict

PATIENCE_S = 1.0

# Always full, by construction.
_IMAGES = frozenset({"cd9660", "cramfs", "erofs", "iso9660", "romfs", "squashfs"})
# Types that report a size yet are no disk, or that must not be asked: asking `autofs` mounts it.
# One that is not listed is left out when it reports no size.
_PSEUDO = frozenset(
    {
        *("autofs", "binfmt_misc", "bpf", "cgroup", "cgroup2", "configfs", "debugfs", "devfs"),
        *("devpts", "devtmpfs", "efivarfs", "fusectl", "hugetlbfs", "mqueue", "nfsd", "nsfs"),
        *("proc", "pstore", "ramfs", "rootfs", "rpc_pipefs", "securityfs", "selinuxfs", "sysfs"),
        *("tmpfs", "tracefs", "fuse.gvfsd-fuse", "fuse.lxcfs", "fuse.portal"),
    }
)
# Views of another disk. A machine that runs containers has one for each.
_OVERLAYS = frozenset({"aufs", "fuse.fuse-overlayfs", "overlay"})


class Space(NamedTuple):
    total: int
    used: int
    free: int  # what an ordinary user may still write, so without root's reserve
    inodes: float | None = None  # percent in use, where the file system has a number of them

    @property
    def percent(self) -> float:
        """Rounded up as `df` does, so that the next whole number is exactly its Use%."""
        return -(-1000 * self.used // (self.used + self.free)) / 10


class Disks(NamedTuple):
    percents: dict[str, float]
    unread: tuple[str, ...]
    inodes: FrozenDict[str, float] = EMPTY


def measure_space(point: str) -> Space | None:
    """Return the space at a mount point, or None if it is no disk of ours. May hang or raise."""
    try:
        usage = psutil.disk_usage(point)
        is_folder = stat.S_ISDIR(os.stat(point).st_mode)
    except (PermissionError, FileNotFoundError):  # another user's, or hidden: `df` skips these too
        return None
    # A container has single files bound into it, such as /etc/hosts.
    if not is_folder or usage.used + usage.free <= 0:
        return None
    # On macOS, `used` leaves out the other volumes that fill the same disk.
    used = usage.total - usage.free if psutil.MACOS else usage.used
    return Space(usage.total, max(0, used), max(0, usage.free), _inode_percent(point))


def _inode_percent(point: str) -> float | None:
    if sys.platform == "win32":
        return None
    counts = os.statvfs(point)
    # btrfs and FAT report none, and some shares more free ones than there are.
    if not 0 <= counts.f_ffree <= counts.f_files > 0:
        return None
    return Space(counts.f_files, counts.f_files - counts.f_ffree, counts.f_ffree).percent


class _Probe(threading.Thread):
    """Asks one file system, on a daemon thread because the call may never return."""

    def __init__(
        self, mounts: list[Mount], measure: Callable[[str], Space | None], patience_s: float
    ) -> None:
        super().__init__(name="ambient-disk", daemon=True)
        self._mounts = mounts
        self._measure = measure
        self._deadline = time.monotonic() + patience_s
        self._answered = False
        self.mount = mounts[0]
        self.space: Space | None = None

    def run(self) -> None:
        for mount in self._mounts:
            self.mount = mount
            try:
                self.space = self._measure(mount.point)
            except OSError:
                return
            if self.space:
                break
        self._answered = True

    def answered(self) -> bool:
        """Wait until the deadline, which for a probe left from an earlier poll has passed."""
        self.join(max(0.0, self._deadline - time.monotonic()))
        return self._answered


# By device. A stuck thread outlives its source, so this is kept for the whole process:
# otherwise each restart would lose one more thread to the same mount.
_stuck: dict[str, _Probe] = {}


def read_disks(
    mounts: Iterable[Mount],
    measure: Callable[[str], Space | None] = measure_space,
    patience_s: float = PATIENCE_S,
    *,
    named: Collection[str] = (),
    failing: Collection[str] = (),
) -> Disks:
    """Ask every disk at once, and name those that fail or do not answer in time.

    Mounts that are `named` are read whatever they are, and `failing` ones though read-only.
    """
    for device, probe in _stuck.copy().items():
        if not probe.is_alive():
            _stuck.pop(device, None)

    probes = {}
    for device, views in _by_device(mounts, named, failing).items():
        if (earlier := _stuck.get(device)) is not None:
            probes[device] = earlier
        else:
            probes[device] = _Probe(views, measure, patience_s)
            probes[device].start()

    spaces, unread = {}, []
    for device, probe in probes.items():
        if not probe.answered():
            unread.append(probe.mount.point)
            _stuck[device] = probe
        elif probe.space:
            spaces[probe.mount] = probe.space
    wanted = {m: each for m, each in spaces.items() if m.point in named or m.point in failing}
    kept = _without_backing(spaces) | wanted
    by_point = sorted((mount.point, space) for mount, space in kept.items())
    return Disks(
        {point: space.percent for point, space in by_point},
        tuple(sorted(unread)),
        FrozenDict({point: each.inodes for point, each in by_point if each.inodes is not None}),
    )


def _by_device(
    mounts: Iterable[Mount], named: Collection[str], failing: Collection[str]
) -> dict[str, list[Mount]]:
    """Group the mounts of each disk, with the shortest, which names it, first."""
    devices: dict[str, list[Mount]] = {}
    for mount in sorted(mounts, key=lambda m: (len(m.point), m.point)):
        is_named = mount.point in named and mount.fstype != "autofs"
        if is_named and mount.device in devices:
            devices[f"{mount.device} {mount.point}"] = [mount]
        elif is_named or mount.point in failing or (is_disk(mount) and not is_read_only(mount)):
            devices.setdefault(mount.device, []).append(mount)
    return devices


def is_read_only(mount: Mount) -> bool:
    return bool(mount.options & {"ro", "readonly", "emergency_ro"})


def is_disk(mount: Mount) -> bool:
    # macOS hides its own volumes from the user with `dontbrowse`.
    if mount.fstype in _IMAGES or mount.options & {"cdrom", "dontbrowse"}:
        return False
    return mount.point == "/" or not (mount.fstype in _PSEUDO or mount.fstype in _OVERLAYS)


def _without_backing(spaces: dict[Mount, Space]) -> dict[Mount, Space]:
    """Drop the volumes that lie on the disk behind an overlay root.

    The overlay has a device number of its own, so only the figures give that disk away. They
    are read moments apart, hence the tolerance.
    """
    root = next(
        (
            space
            for mount, space in spaces.items()
            if mount.point == "/" and mount.fstype in _OVERLAYS
        ),
        None,
    )
    return {
        mount: space
        for mount, space in spaces.items()
        if root is None
        or mount.point == "/"
        or space.total != root.total
        or abs(space.used - root.used) > root.total / 1000
    }
