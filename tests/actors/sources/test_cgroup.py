import pytest

from ambient_awareness.actors.sources.cgroup import Cgroups, CpuLimit
from ambient_awareness.actors.sources.mounts import read_mounts
from tests.actors.sources.fake_proc import mount_line, write_files, write_proc

MACHINE_BYTES = 10_000
V1_UNLIMITED = 9223372036854771712


@pytest.fixture
def v2(tmp_path):
    def build(files, group="/"):
        write_files(tmp_path / "cg", files)
        proc = write_proc(tmp_path, mount_line(tmp_path / "cg", "cgroup2"), cgroup=f"0::{group}")
        return Cgroups(proc, read_mounts(proc))

    return build


@pytest.fixture
def v1(tmp_path):
    """A hybrid system: the controllers are on v1, beside a v2 hierarchy that has none."""

    def build(files, group="/docker/abc", root="/docker/abc"):
        write_files(tmp_path, files)
        names = ["memory", "cpu,cpuacct", "cpuset"]
        proc = write_proc(
            tmp_path,
            mount_line(tmp_path / "unified", "cgroup2"),
            *(mount_line(tmp_path / n, "cgroup", root=root, options=f"rw,{n}") for n in names),
            cgroup="".join(f"3:{name}:{group}\n" for name in names) + "0::/",
        )
        return Cgroups(proc, read_mounts(proc))

    return build


def test_v2_counts_shared_memory_but_not_page_cache(v2):
    stat = "anon 150\nfile 750\nshmem 100\nactive_file 250\ninactive_file 400\nslab_reclaimable 50"
    cgroups = v2({"memory.max": 1000, "memory.current": 950, "memory.stat": stat})
    assert cgroups.memory_percent(MACHINE_BYTES) == 25


def test_v1_leaves_out_the_page_cache_of_the_whole_subtree(v1):
    cgroups = v1(
        {
            "memory/memory.limit_in_bytes": 1000,
            "memory/memory.usage_in_bytes": 900,
            "memory/memory.stat": "active_file 1\ntotal_active_file 200\ntotal_inactive_file 300",
        }
    )
    assert cgroups.memory_percent(MACHINE_BYTES) == 40


@pytest.mark.parametrize("limit", ["max", MACHINE_BYTES, MACHINE_BYTES + 1, 0, "", "junk"])
def test_only_a_number_below_the_machines_memory_is_a_limit(v2, limit):
    assert v2({"memory.max": limit, "memory.current": 5}).memory_percent(MACHINE_BYTES) is None


@pytest.mark.parametrize(("own_limit", "percent"), [("max", 80), (500, 80), (125, 96)])
def test_the_fullest_of_nested_memory_limits_is_reported(v2, own_limit, percent):
    files = {
        "pod/memory.max": 1000,
        "pod/memory.current": 800,
        "pod/app/memory.max": own_limit,
        "pod/app/memory.current": 120,
    }
    assert v2(files, "/pod/app").memory_percent(MACHINE_BYTES) == percent


def test_v1_honours_a_limit_above_the_mounted_group(v1):
    cgroups = v1(
        {
            "memory/memory.limit_in_bytes": V1_UNLIMITED,
            "memory/memory.usage_in_bytes": 100,
            "memory/memory.stat": "hierarchical_memory_limit 400",
        }
    )
    assert cgroups.memory_percent(MACHINE_BYTES) == 25


def test_the_limits_of_a_group_that_we_are_not_in_are_ignored(v1, v2):
    files = {"memory/memory.limit_in_bytes": 1000, "memory/memory.usage_in_bytes": 900}
    assert v1(files, group="/elsewhere").memory_percent(MACHINE_BYTES) is None
    files = {"memory.max": 1000, "memory.current": 900}
    assert v2(files, "/../elsewhere").memory_percent(MACHINE_BYTES) is None


def test_no_proc_means_no_limits(tmp_path):
    cgroups = Cgroups(tmp_path / "missing", [])
    assert cgroups.memory_percent(MACHINE_BYTES) is None
    assert cgroups.cpu_limits(8) == {}


@pytest.mark.parametrize(
    ("quota", "cpus", "cores"),
    [
        ("150000 100000", "0-7", [1.5]),
        ("max 100000", "0-1,4", [3]),
        ("400000 100000", "5", [1]),
        ("max 100000", "0-7", []),
        ("800000 100000", "", []),
        ("1 0", "junk", []),
    ],
)
def test_v2_cores_are_the_lesser_of_quota_and_cpu_set(v2, quota, cpus, cores):
    cgroups = v2(
        {"cpu.max": quota, "cpuset.cpus.effective": cpus, "cpu.stat": "usage_usec 2500000"}
    )
    assert list(cgroups.cpu_limits(8).values()) == [CpuLimit(n, 2.5) for n in cores]


def test_a_v1_quota_is_paired_with_the_use_of_the_group_that_has_it(v1):
    files = {
        "cpu,cpuacct/pod/cpu.cfs_quota_us": 50_000,
        "cpu,cpuacct/pod/cpu.cfs_period_us": 100_000,
        "cpu,cpuacct/pod/cpuacct.usage": 9 * 10**9,
        "cpu,cpuacct/pod/app/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/pod/app/cpu.cfs_period_us": 100_000,
        "cpu,cpuacct/pod/app/cpuacct.usage": 10**9,
    }
    limits = v1(files, group="/pod/app", root="/").cpu_limits(8)
    assert list(limits.values()) == [CpuLimit(0.5, 9)]
