"""The system source on a mount table that the test writes, through to the briefing."""

import os
import sys

import pytest

from ambient_awareness.actors.sources.system import SystemSource
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.alerts.rules import named_mounts
from ambient_awareness.testing import Simulation
from tests.actors.sources.fake_proc import mount_line, write_files, write_proc
from tests.actors.sources.polling import poll

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


class Machine:
    def __init__(self, folder):
        self.folder, self.data, self.free_inodes, self.error = folder, folder / "data", 500, None
        self.data.mkdir()
        self.configure()

    def configure(self, **rules):
        self.sim = Simulation({"rules": rules})
        self.restart()

    def restart(self):
        named = named_mounts(self.sim.state.settings.rules)
        self.source = SystemSource("system", 30, proc=self.folder / "proc", named=named)
        self.is_first = True

    def statvfs(self, path):
        if self.error and path != "/":
            raise self.error
        free = 500 if path == "/" else self.free_inodes
        return os.statvfs_result((4096, 4096, 1000, 400, 400, 1000, free, free, 0, 255))

    def mount(self, fstype="ext4", **options):
        return mount_line(self.data, fstype, "8:2", **options)

    def problems(self, *mounts, polls=2):
        write_proc(self.folder, mount_line("/"), *mounts)
        for _ in range(polls):
            (load,) = poll(self.source, is_first=self.is_first, state=lambda: self.sim.state)
            self.is_first = False
            self.sim.emit(evolve(load, cpu=1, ram=1, source="system"))
            self.sim.advance(30)
        alerts = self.sim.state.alerts.values()
        return [each.text.replace(str(self.data), "DATA") for each in alerts if each.standing]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setattr(os, "statvfs", machine.statvfs)
    return machine


def test_a_disk_that_turns_read_only_is_a_problem_and_stays_listed(machine):
    assert machine.problems(machine.mount()) == []
    read_only = machine.mount(view="ro", options="ro")
    assert machine.problems(read_only, polls=1) == ["disk DATA has turned read-only"]
    assert str(machine.data) in machine.sim.state.load.disks
    machine.restart()
    assert machine.problems(read_only) == ["disk DATA has turned read-only"]
    assert machine.problems(machine.mount(), polls=1) == []


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ("ro,errors=remount-ro", "has turned read-only"),
        ("rw,emergency_ro", "has turned read-only"),
        ("rw,shutdown", "has been shut down by the kernel"),
    ],
)
def test_what_the_kernel_did_before_the_first_poll_is_seen(machine, options, problem):
    assert machine.problems(machine.mount(options=options), polls=1) == [f"disk DATA {problem}"]


def test_a_disk_that_is_meant_to_be_read_only_is_no_problem_even_after_an_update(machine):
    read_only = machine.mount(view="ro", options="ro")
    for mount in (read_only, machine.mount(), read_only):
        assert machine.problems(mount) == []


def test_a_disk_with_no_free_inodes(machine):
    machine.free_inodes = 0
    assert machine.problems(machine.mount()) == ["inode use of disk DATA is high (passed 98%)"]
    machine.free_inodes = 500
    assert machine.problems(machine.mount()) == []


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_disk_that_vanishes_is_a_problem_for_an_hour_or_while_fstab_lists_it(machine, is_listed):
    row = f"/dev/sdb1 {machine.data}/ ext4 {'defaults' if is_listed else 'noauto'} 0 2"
    write_files(machine.folder, {"etc/fstab": f"# {machine.data} a b\n\n{row}"})
    machine.problems(machine.mount())
    assert machine.problems(polls=1) == []
    assert machine.problems(polls=1) == ["disk DATA is no longer mounted"]
    assert bool(machine.problems(polls=120)) == is_listed
    assert ("no longer checked: disk" in machine.sim.briefing().text) != is_listed


def test_an_idle_automount_and_a_users_own_mount_may_go(machine):
    automount = mount_line(machine.folder, "autofs", "0:9")
    machine.problems(automount, machine.mount("nfs4"))
    assert machine.problems(automount) == []
    machine.problems(machine.mount("fuse.sshfs"))
    assert machine.problems() == []


def test_a_disk_that_keeps_failing_to_answer_is_a_problem_and_one_miss_is_not(machine):
    machine.error = OSError(5, "Input/output error")
    assert machine.problems(machine.mount(), polls=1) == []
    assert machine.problems(machine.mount(), polls=1) == ["disk DATA does not answer"]


@pytest.mark.parametrize("form", [("tmpfs", "0:30"), ("ext4", "8:1")], ids=["tmpfs", "bound"])
def test_a_mount_that_a_rule_names_is_read_whatever_it_is(machine, form):
    machine.configure(**{f"disk:{machine.data}": {"above": 50}})
    assert machine.problems(mount_line(machine.data, *form)) == ["disk DATA is high (passed 50%)"]


def test_a_rule_for_a_folder_that_is_no_mount_is_reported(machine):
    machine.configure(**{f"disk:{machine.data}": {"above": 70}})
    assert machine.problems() == ["rule disk:DATA matches nothing: no disk reading for DATA"]
    assert machine.problems(machine.mount()) == []


@pytest.mark.parametrize("kind", ["ext4", "tmpfs", "overlay"])
@pytest.mark.parametrize("was_writable", [True, False])
def test_a_read_only_mount_that_a_rule_names_is_failing_only_if_it_turned(
    machine, was_writable, kind
):
    machine.configure(**{f"disk:{machine.data}": {"above": 70}})
    read_only = machine.mount(kind, view="ro", options="ro")
    machine.problems(machine.mount(kind) if was_writable else read_only)
    assert bool(machine.problems(read_only)) == was_writable
    machine.restart()
    assert bool(machine.problems(read_only)) == was_writable


def test_a_real_tmpfs_is_read_once_the_config_has_a_rule_for_it(make):
    if not os.path.ismount("/dev/shm"):
        pytest.skip("needs /dev/shm")
    config = {"sources": ["system"], "rules": {"disk:/dev/shm": {"above": 50}}}
    assert "/dev/shm" in make(config=config).start(20).state.load.disks
