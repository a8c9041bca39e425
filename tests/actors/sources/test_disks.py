import errno
import math
import os
import subprocess
import sys
import threading

import pytest

from ambient_awareness.actors.sources.disks import Disks, Space, measure_space, read_disks
from ambient_awareness.actors.sources.mounts import Mount, read_mounts
from tests.actors.sources.fake_proc import mount_line, write_proc

HALF = Space(total=1000_000, used=500_000, free=500_000)
ROOT = Mount("/", "ext4", "8:1")
SHARE = Mount("/share", "nfs4", "0:77")


@pytest.fixture
def shown(tmp_path):
    def read(*lines, measure=lambda point: HALF):
        disks = read_disks(read_mounts(write_proc(tmp_path, *lines)), measure)
        assert disks.unread == ()
        return list(disks.percents)

    return read


class DeadShare:
    """Hangs on /share until it is revived."""

    def __init__(self):
        self.stuck = []
        self._alive = threading.Event()

    def __call__(self, point):
        if point == SHARE.point and not self._alive.is_set():
            self.stuck.append(threading.current_thread())
            self._alive.wait()
        return HALF

    def revive(self):
        self._alive.set()
        for thread in self.stuck:
            thread.join()


@pytest.fixture
def dead_share():
    share = DeadShare()
    yield share
    share.revive()


@pytest.mark.parametrize(("used", "percent", "df"), [(21000, 21.0, 21), (21001, 21.1, 22)])
def test_use_leaves_out_roots_reserve_and_rounds_up_like_df(used, percent, df):
    space = Space(total=105_000, used=used, free=100_000 - used)
    assert (space.percent, math.ceil(space.percent)) == (percent, df)


def test_images_and_pseudo_file_systems_are_not_even_asked(shown):
    asked = []
    shown(
        mount_line("/"),
        mount_line("/snap/core/1", "squashfs", "7:0", options="ro"),
        mount_line("/opt/image", "ext4", "7:1", view="ro", options="ro"),
        mount_line("/run", "tmpfs", "0:20"),
        mount_line("/net", "autofs", "0:21"),
        mount_line("/sys/firmware/efi/efivars", "efivarfs", "0:22"),
        mount_line("/var/lib/docker/overlay2/abc/merged", "overlay", "0:23"),
        measure=asked.append,
    )
    assert asked == ["/"]


def test_a_read_only_view_of_a_writable_disk_counts(shown):
    assert shown(mount_line("/", view="ro"), mount_line("/tank", "zfs", "0:40")) == ["/", "/tank"]


def test_bind_mounts_count_once_under_the_shortest_name(shown):
    lines = mount_line("/srv/www/data", root="/www"), mount_line("/data")
    assert shown(*lines) == ["/data"]


def test_a_mount_that_another_covers_is_left_out(shown):
    assert shown(mount_line("/data"), mount_line("/data", "tmpfs", "0:30")) == []


def test_a_containers_root_counts_and_a_volume_on_the_same_disk_does_not_repeat_it(shown):
    spaces = {"/": HALF, "/app": Space(1000_000, 500_004, 499_996), "/db": Space(1000_000, 9, 9)}
    lines = mount_line("/", "overlay", "0:50"), mount_line("/app"), mount_line("/db", device="8:2")
    assert shown(*lines, measure=spaces.get) == ["/", "/db"]


def test_a_bound_file_or_a_vanished_folder_gives_way_to_another_view(shown, tmp_path):
    (tmp_path / "hosts").touch()
    (tmp_path / "the volume").mkdir()
    lines = [mount_line(tmp_path / name) for name in ("hosts", "gone", "the volume")]
    assert shown(*lines, measure=measure_space) == [str(tmp_path / "the volume")]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_an_unlisted_type_with_no_size_is_left_out(shown):
    assert shown(mount_line("/proc", "newfs"), measure=measure_space) == []


@pytest.mark.skipif(sys.platform == "win32", reason="names are bytes only on POSIX")
def test_odd_names_survive_the_mount_table(shown):
    name = os.fsdecode(b"/media/a - b\\040\x0c\xff")
    assert shown(mount_line(name)) == [name]


def test_a_mount_that_fails_is_named_as_unread():
    def measure(point):
        if point == SHARE.point:
            raise OSError(errno.ESTALE, "Stale file handle")
        return HALF

    assert read_disks([SHARE, ROOT], measure) == Disks({"/": 50}, ("/share",))


def test_a_dead_mount_is_unread_and_costs_one_wait_and_one_thread(dead_share):
    assert read_disks([SHARE], dead_share, patience_s=0.05) == Disks({}, ("/share",))
    for _ in range(20):
        assert read_disks([SHARE, ROOT], dead_share, 3600) == Disks({"/": 50}, ("/share",))
    assert len(dead_share.stuck) == 1


def test_a_mount_that_comes_back_is_read_again(dead_share):
    assert read_disks([SHARE], dead_share, patience_s=0.05).unread == ("/share",)
    dead_share.revive()
    assert read_disks([SHARE], dead_share) == Disks({"/share": 50}, ())


def test_a_dead_mount_does_not_block_exit():
    program = """
import threading
from ambient_awareness.actors.sources.disks import read_disks
from ambient_awareness.actors.sources.mounts import Mount
assert read_disks([Mount("/share", "nfs", "0:1")], lambda _: threading.Event().wait(), 0).unread
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
