import math
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from ambient_awareness.actors.sources.base import Unavailable
from ambient_awareness.actors.sources.system import SystemSource
from tests.actors.sources.fake_proc import mount_line, write_files, write_proc
from tests.actors.sources.polling import poll
from tests.programs import installed

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


def read_load(**options):
    [load] = poll(SystemSource("system", 30, **options))
    return load


def rows(*command):
    if not installed(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split() for line in output.splitlines()]


@linux_only
def test_ram_agrees_with_free_where_there_is_no_limit(tmp_path):
    ram = read_load(proc=write_proc(tmp_path)).ram
    _, total, *_, available = rows("free", "-b")[1]
    assert ram == pytest.approx(100 - 100 * int(available) / int(total), abs=2)


@linux_only
def test_every_disk_agrees_with_df():
    def df(point):
        return int(rows("df", "-P", point)[1][4].rstrip("%"))

    before = {point: df(point) for point in read_load().disks}
    assert before
    for point, percent in read_load().disks.items():
        assert math.ceil(percent) in (before[point], df(point))


@linux_only
def test_uptime_agrees_with_the_kernel():
    uptime_s = float(Path("/proc/uptime").read_text().split()[0])
    assert read_load().uptime_s == pytest.approx(uptime_s, abs=10)


def test_a_containers_limits_are_used_and_followed_when_they_change(tmp_path):
    proc = write_proc(tmp_path, mount_line(tmp_path / "cg", "cgroup2"), cgroup="0::/")
    source = SystemSource("system", 30, proc=proc)
    write_files(tmp_path / "cg", {"memory.max": 3000, "memory.current": 1000})
    assert poll(source)[0].ram == 33.3
    write_files(tmp_path / "cg", {"memory.max": 900})
    assert poll(source)[0].ram == 100


def test_without_a_mount_table_psutil_lists_the_disks(tmp_path):
    points = {part.mountpoint for part in psutil.disk_partitions()}
    assert set(read_load(proc=tmp_path / "missing").disks) <= points


@linux_only
def test_with_no_proc_the_source_is_unavailable(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "PROCFS_PATH", str(tmp_path))
    with pytest.raises(Unavailable, match="meminfo"):
        read_load(proc=tmp_path)


@linux_only
def test_losing_proc_later_is_a_failure(tmp_path, monkeypatch):
    source = SystemSource("system", 30)
    poll(source)
    monkeypatch.setattr(psutil, "PROCFS_PATH", str(tmp_path))
    with pytest.raises(FileNotFoundError):
        poll(source)


@pytest.mark.slow
def test_making_the_sources_imports_no_pynvml():
    program = """
import sys
from ambient_awareness.actors.sources.gpu import GpuSource
from ambient_awareness.actors.sources.system import SystemSource
GpuSource("gpu", 30).close()
SystemSource("system", 30)
assert "pynvml" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
