import threading
import time
from contextlib import contextmanager
from pathlib import PurePosixPath

import psutil
import pytest

from ambient_awareness.actors.sources.cgroup import Cgroups, CpuLimit
from ambient_awareness.actors.sources.cpu import CpuMeter, CpuSample, busy_percent

POD, APP = PurePosixPath("/pod"), PurePosixPath("/pod/app")


def test_load_is_the_busy_share_of_the_time_between_samples():
    assert busy_percent(CpuSample(0, 900, 100, {}), CpuSample(10, 905, 115, {})) == 25


def test_counters_that_stand_still_are_not_an_idle_machine():
    assert busy_percent(CpuSample(0, 0, 0, {}), CpuSample(10, 0, 0, {})) is None


def test_the_fullest_limit_is_reported_instead_of_the_machine():
    before = CpuSample(0, 0, 0, {POD: CpuLimit(2, 100), APP: CpuLimit(0.5, 10)})
    after = CpuSample(10, 15, 625, {POD: CpuLimit(2, 115), APP: CpuLimit(0.5, 11)})
    assert busy_percent(before, after) == 75


def test_a_new_limit_counts_once_it_has_a_baseline():
    after = CpuSample(10, 5, 15, {POD: CpuLimit(1, 5000)})
    assert busy_percent(CpuSample(0, 0, 0, {}), after) == 25


class OneCore:
    """A limit of one core on this process alone, so that the machine's load does not matter."""

    def cpu_limits(self, machine_cores):
        return {APP: CpuLimit(1, time.process_time())}


@contextmanager
def busy_thread():
    done = threading.Event()

    def spin():
        while not done.is_set():
            pass

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_the_first_reading_sees_a_busy_host():
    with busy_thread():
        assert CpuMeter().read(OneCore()) > 5


@pytest.mark.skipif(not psutil.LINUX, reason="needs the CPU time of each thread")
def test_the_first_reading_leaves_out_threads_that_start_with_the_library():
    meter = CpuMeter()
    with busy_thread():
        assert meter.read(OneCore()) < 40


def test_a_reading_straight_after_another_repeats_it(tmp_path, monkeypatch):
    meter, cgroups = CpuMeter(), Cgroups(tmp_path, [])
    monkeypatch.setattr(time, "monotonic", lambda: 5.0)
    first = meter.read(cgroups)
    assert first is not None
    assert meter.read(cgroups) == first


def test_the_hosts_psutil_baseline_is_left_alone(tmp_path):
    psutil.cpu_percent()
    baselines = dict(psutil._last_cpu_times)
    CpuMeter().read(Cgroups(tmp_path, []))
    assert psutil._last_cpu_times == baselines
