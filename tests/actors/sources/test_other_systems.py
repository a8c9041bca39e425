"""Disks, processes and files, from answers in the form that macOS and Windows give."""

import os
import time
from collections import namedtuple
from contextlib import nullcontext
from types import SimpleNamespace

import psutil
import pytest

from ambient_awareness.actors.sources.base import Unavailable
from ambient_awareness.actors.sources.disk_faults import DiskFaults
from ambient_awareness.actors.sources.disks import Space, measure_space, read_disks
from ambient_awareness.actors.sources.git.content import has_same_stat
from ambient_awareness.actors.sources.mounts import read_mounts
from ambient_awareness.actors.sources.process_table import all_processes
from ambient_awareness.actors.sources.processes import ProcessesSource
from ambient_awareness.actors.sources.worktree import paths
from ambient_awareness.config.tables import Watch
from ambient_awareness.state import State
from tests.actors.sources.polling import poll

Part = namedtuple("Part", "device mountpoint fstype opts")
HIDDEN = "rw,local,dovolfs,dontbrowse,journaled,multilabel"
MAC = [
    ("/dev/disk3s1s1", "/", "apfs", "ro,local,rootfs,dovolfs,journaled,multilabel"),
    ("/dev/disk3s6", "/System/Volumes/VM", "apfs", HIDDEN),
    ("/dev/disk1s2", "/System/Volumes/xarts", "apfs", HIDDEN),
    ("/dev/disk3s5", "/System/Volumes/Data", "apfs", HIDDEN),
    ("/dev/disk3s7", "/Volumes/Code", "apfs", "rw,local,dovolfs,journaled"),
    ("/dev/disk7s1", "/Library/Developer/CoreSimulator/Volumes/iOS", "apfs", "ro,dontbrowse"),
    ("/dev/disk8s1", "/Volumes/Installer", "hfs", "ro,nosuid,local"),
    ("/dev/disk31s1", "/Volumes/Backup", "apfs", "rw,nosuid,local"),
]
WINDOWS = [
    ("C:\\", "C:\\mounted\\", "NTFS", "rw"),
    ("C:\\", "C:\\", "NTFS", "rw,fixed"),
    ("D:\\", "D:\\", "", "cdrom"),
    ("E:\\", "E:\\", "UDF", "ro,readonly,cdrom"),
    ("F:\\", "F:\\", "", "removable"),
    ("G:\\", "G:\\", "exFAT", "rw,removable"),
]


@pytest.fixture
def system(monkeypatch):
    def system(name):
        for each in ("LINUX", "MACOS", "WINDOWS"):
            monkeypatch.setattr(psutil, each, each == name)

    return system


@pytest.fixture
def read(monkeypatch, tmp_path):
    def read(parts, **options):
        monkeypatch.setattr(psutil, "disk_partitions", lambda: [Part(*each) for each in parts])
        mounts = read_mounts(tmp_path)
        return mounts, read_disks(mounts, lambda point: Space(2, 1, 1), **options)

    return read


def test_a_mac_shows_each_disk_once_and_its_own_as_the_root(system, read):
    system("MACOS")
    assert list(read(MAC)[1].percents) == ["/", "/Volumes/Backup"]
    assert "/System/Volumes/Data" in read(MAC, named=["/System/Volumes/Data"])[1].percents


def test_a_macs_disk_is_as_full_as_all_its_volumes_make_it(system, monkeypatch, tmp_path):
    system("MACOS")
    usage = SimpleNamespace(total=500, used=10, free=25)
    monkeypatch.setattr(psutil, "disk_usage", lambda point: usage)
    assert measure_space(str(tmp_path)).percent == 95


def test_windows_shows_no_empty_drive_and_misses_no_card(system, read, tmp_path):
    system("WINDOWS")
    assert list(read(WINDOWS)[1].percents) == ["C:\\", "C:\\mounted\\", "G:\\"]
    faults = DiskFaults(1, tmp_path / "fstab", ())
    found = [faults.update(*read(parts)) for parts in (WINDOWS, WINDOWS[1:-1], WINDOWS[1:-1])]
    assert found[-1] == {"C:\\mounted\\": "gone"}


def test_on_windows_a_file_changes_when_it_is_written_or_copied_in(monkeypatch):
    monkeypatch.setattr(paths, "os", SimpleNamespace(name="nt"))
    assert paths.changed_ns(SimpleNamespace(st_ctime_ns=1, st_mtime_ns=5)) == 5
    assert paths.changed_ns(SimpleNamespace(st_ctime_ns=7, st_mtime_ns=5)) == 7


@pytest.mark.parametrize(("inode", "is_same"), [(0, True), (8, False)])
def test_an_index_with_no_inodes_still_spares_reading_each_file(inode, is_same):
    entry = SimpleNamespace(size=1, mtime_ns=2, ctime_ns=3, inode=inode)
    info = SimpleNamespace(st_mtime_ns=2, st_ctime_ns=3, st_ino=9)
    assert has_same_stat(entry, info, {}) == is_same


@pytest.fixture
def names(system, monkeypatch):
    """Windows's processes by pid. One with no name cannot be read."""
    names = {0: "System Idle Process", 8: None, 12: "Postgres.EXE", os.getpid(): "host.exe"}

    class Process(namedtuple("Process", "pid")):
        def name(self):
            if not names[self.pid]:
                raise OSError(22, "The parameter is incorrect")
            return names[self.pid]

        def oneshot(self):
            return nullcontext()

        def cpu_times(self):
            return 0, time.monotonic()

        def memory_info(self):
            return SimpleNamespace(rss=1)

        def create_time(self):
            return 0

    system("WINDOWS")
    monkeypatch.setattr(psutil, "pids", lambda: list(names))
    monkeypatch.setattr(psutil, "Process", Process)
    return names


def health(name):
    return poll(ProcessesSource("processes", 1, {"db": Watch(name=name)}), state=State)[0].status


def test_idle_time_is_no_process_and_one_that_cannot_be_read_costs_no_other(names):
    assert [each.name for each in all_processes()] == ["Postgres.EXE", "host.exe"]


def test_a_name_needs_neither_its_ending_nor_its_case(names):
    assert [health(e) for e in ("postgres", "postgres.exe", "post")] == ["running"] * 2 + ["gone"]


def test_where_none_can_be_read_none_is_said_to_be_gone(names):
    names |= dict.fromkeys(names)
    with pytest.raises(Unavailable, match="cannot read the processes"):
        health("postgres")
