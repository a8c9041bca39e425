"""The real pynvml binding, against a driver library built from `fake_nvml.c`."""

import ctypes
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pynvml
import pytest

from ambient_awareness.actors.sources.base import Unavailable
from ambient_awareness.actors.sources.gpu import GpuSource, holders
from tests.actors.sources.polling import poll
from tests.programs import installed

LIBRARY = "libnvidia-ml.so.1"
FIRST, SECOND = (0, 67, 14.25, 24), (1, 0, 0, 80)
NOT_SUPPORTED, LOST = pynvml.NVML_ERROR_NOT_SUPPORTED, pynvml.NVML_ERROR_GPU_IS_LOST


class Card(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("handle_error", "util_error", "v1_error", "v2_error")),
        ("util", ctypes.c_uint),
        *((name, ctypes.c_ulonglong) for name in ("total", "reserved", "used")),
        *((name, ctypes.c_ulonglong) for name in ("reasons", "reasons_once", "ecc_errors")),
    )


class Driver:
    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))
        self.cards = (Card * 2).in_dll(self.library, "cards")
        self.count = ctypes.c_int.in_dll(self.library, "count")
        self.sessions = ctypes.c_int.in_dll(self.library, "sessions")
        self.init_error = ctypes.c_int.in_dll(self.library, "init_error")
        self.holders_error = ctypes.c_int.in_dll(self.library, "holders_error")

    def hold(self, *holders):
        """Each is a pid and its GiB."""
        array = (pynvml.c_nvmlProcessInfo_v3_t * 4).in_dll(self.library, "holders")
        for entry, (pid, size) in zip(array, holders, strict=False):
            entry.pid, entry.usedGpuMemory = pid, int(size * 2**30)
        ctypes.c_uint.in_dll(self.library, "holder_count").value = len(holders)

    def sample(self, until, busy):
        """The last 14 s, five samples to a second. `busy` gives the load at each second."""
        array = (pynvml.c_nvmlSample_t * 70).in_dll(self.library, "samples")
        for step, entry in enumerate(array, 5 * until - 69):
            entry.timeStamp, entry.sampleValue.uiVal = step * 200_000, busy(step / 5)
        ctypes.c_uint.in_dll(self.library, "sample_count").value = 70


def build(folder, *flags):
    compiler = installed("cc", "gcc", "clang")
    if sys.platform != "linux" or not compiler:
        pytest.skip("building the stand-in driver needs Linux and a C compiler")
    code = Path(__file__).with_name("fake_nvml.c")
    subprocess.run([compiler, "-shared", "-fPIC", *flags, "-o", folder / LIBRARY, code], check=True)
    return folder / LIBRARY


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("nvml"))


@pytest.fixture
def driver(built, tmp_path, monkeypatch):
    # A copy has globals of its own. It has no soname, so no other test finds it by name.
    driver = Driver(shutil.copy(built, tmp_path))
    monkeypatch.setattr(pynvml, "nvmlLib", driver.library)
    monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
    return driver


@pytest.fixture
def source(driver):
    source = GpuSource("gpu", 30)
    yield source
    source.close()


def figures(source):
    return [(e.index, e.util, e.vram_used_gb, e.vram_total_gb) for e in poll(source)]


def poll_in_a_new_process(library_folder):
    program = """
from ambient_awareness.actors.sources.base import Context, Unavailable
from ambient_awareness.actors.sources.gpu import GpuSource
try:
    print([load.vram_used_gb for load in GpuSource("gpu", 30).poll(Context())])
except Unavailable as reason:
    print(reason)
"""
    environment = {**os.environ, "LD_LIBRARY_PATH": str(library_folder)}
    return subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)


def test_every_card_is_reported_in_gib_without_the_drivers_reserve(source):
    assert figures(source) == [FIRST, SECOND]


@pytest.mark.slow
def test_an_old_driver_found_by_name_is_read_with_the_first_memory_call(tmp_path):
    build(tmp_path, "-DOLD_DRIVER")
    assert poll_in_a_new_process(tmp_path) == "[14.75, 1.0]\n"


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ({"util_error": NOT_SUPPORTED}, (0, None, 14.25, 24)),
        ({"util": 2**32 - 1}, (0, None, 14.25, 24)),
        ({"v2_error": NOT_SUPPORTED}, (0, 67, 14.75, 24)),
        ({"v1_error": NOT_SUPPORTED, "v2_error": NOT_SUPPORTED}, (0, 67, None, None)),
        ({"used": 2**64 - 1}, (0, 67, None, 24)),
        ({"total": 0}, (0, 67, None, None)),
        ({"handle_error": LOST}, (0, None, None, None)),
        ({"util_error": LOST, "v1_error": LOST, "v2_error": LOST}, (0, None, None, None)),
    ],
)
def test_what_a_card_stops_telling_is_blanked_and_the_rest_stays(source, driver, faults, expected):
    poll(source)
    for field, value in faults.items():
        setattr(driver.cards[0], field, value)
    assert figures(source) == [expected, SECOND]


def test_a_card_that_leaves_the_count_is_blanked(source, driver):
    poll(source)
    driver.count.value = 1
    assert figures(source) == [FIRST, (1, None, None, None)]


@pytest.mark.slow
def test_no_library_is_unavailable(tmp_path):
    if sys.platform != "linux" or Path("/proc/driver/nvidia").exists() or installed("nvidia-smi"):
        pytest.skip("needs Linux with no NVIDIA driver")
    assert poll_in_a_new_process(tmp_path) == "no NVIDIA driver\n"


def test_a_driver_that_is_not_loaded_is_unavailable_until_it_is(source, driver):
    driver.init_error.value = pynvml.NVML_ERROR_DRIVER_NOT_LOADED
    with pytest.raises(Unavailable, match="driver"):
        poll(source)
    driver.init_error.value = 0
    assert figures(source) == [FIRST, SECOND]


def test_no_card_is_unavailable_and_holds_no_session(source, driver):
    driver.count.value = 0
    with pytest.raises(Unavailable, match="card"):
        poll(source)
    assert driver.sessions.value == 0


def test_a_broken_driver_is_a_failure(source, driver):
    driver.init_error.value = pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH
    with pytest.raises(pynvml.NVMLError, match="mismatch"):
        poll(source)


def test_a_driver_that_goes_away_is_a_failure(source, driver):
    poll(source)
    driver.sessions.value = 0
    driver.init_error.value = pynvml.NVML_ERROR_DRIVER_NOT_LOADED
    with pytest.raises(pynvml.NVMLError, match="Not Loaded"):
        poll(source)


def test_the_hosts_session_outlives_ours(source, driver):
    pynvml.nvmlInit()
    poll(source)
    poll(source)
    source.close()
    source.close()
    assert driver.sessions.value == 1
    pynvml.nvmlShutdown()


def test_polling_goes_on_after_the_host_shuts_down_once_too_often(source, driver):
    poll(source)
    pynvml.nvmlShutdown()
    assert figures(source) == [FIRST, SECOND]
    assert driver.sessions.value == 1


def test_the_processes_that_hold_a_cards_memory_are_named(driver, make, line):
    array = (pynvml.c_nvmlProcessInfo_v3_t * 4).in_dll(driver.library, "holders")
    array[0].pid, array[0].usedGpuMemory = os.getpid(), 12 * 2**30
    array[1].pid, array[1].usedGpuMemory = 2**30, 2**64 - 1
    ctypes.c_uint.in_dll(driver.library, "holder_count").value = 2
    name = Path("/proc/self/comm").read_text().strip()
    aware = make(config={"sources": ["gpu", "processes"]}).start(20)
    assert line(aware.briefing().text, "Processes").endswith(f"VRAM#0: {name} 12.0GB, unknown")
    assert line(make(config={"sources": ["gpu"]}).start(20).briefing().text, "Processes") is None


@pytest.fixture
def watch(driver, make):
    return lambda **more: make(config={"sources": ["gpu", "processes"]}, **more).start(20)


@pytest.fixture
def job(driver, tmp_path):
    """A process called `train` that has loaded the driver's library."""
    (program := tmp_path / "train").symlink_to(shutil.which("sh"))
    environment = {"LD_PRELOAD": str(tmp_path / LIBRARY)}
    with subprocess.Popen(
        [program, "-c", "echo; read line"], stdin=-1, stdout=-1, env=environment
    ) as child:
        child.stdout.readline()
        yield child


def problems(aware, polls=1):
    for _ in range(polls):
        aware.tick()
    return [alert.text for alert in aware.state.alerts.values() if alert.standing]


def test_each_card_is_named(watch, line):
    assert line(watch().briefing().text, "GPU") == (
        "#0 67% util, 14.2/24GB VRAM (NVIDIA L4); #1 0% util, 0/80GB VRAM (NVIDIA H100)"
    )


def test_a_driver_without_the_newest_calls_gives_every_figure(tmp_path, monkeypatch):
    driver = Driver(build(tmp_path, "-DOLD_DRIVER"))
    monkeypatch.setattr(pynvml, "nvmlLib", driver.library)
    monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
    driver.hold((2**30, 12))
    driver.cards[0].reasons = pynvml.nvmlClocksEventReasonHwThermalSlowdown
    source = GpuSource("gpu", 30, holders=True)
    load = poll(source)[0]
    source.close()
    assert (load.util, load.holders, load.faults) == (67, {"unknown": 12}, ("thermal",))


def test_a_job_that_is_busy_half_of_the_time_reads_half(source, driver):
    driver.sample(1000, lambda second: 98 * (int(second) % 2))
    assert poll(source)[0].util == 49


def test_the_mean_covers_the_whole_interval_though_the_driver_keeps_less(
    source, driver, monkeypatch
):
    monkeypatch.setattr("ambient_awareness.actors.sources.gpu.source.COLLECT_EVERY", 0.01)
    woken = threading.Semaphore(0)

    def busy(second):
        return 90 * (1000 < second <= 1010)

    driver.sample(1000, busy)
    poll(source, wake=woken.release)
    for now in (1010, 1020):
        assert woken.acquire(timeout=20)
        driver.sample(now, busy)
        assert poll(source, "woken", wake=woken.release) == []
    driver.sample(1030, busy)
    assert poll(source)[0].util == 30


def fill(aware, driver, *percents):
    for percent in percents:
        driver.cards[1].used = int(percent * 0.8 * 2**30)
        aware.tick()
    return problems(aware, 0)


def test_a_server_that_takes_96_percent_and_keeps_it_level_is_no_problem(watch, driver):
    aware = watch()
    fill(aware, driver, 20, 60, 95.5, 96, *[96.2, 96.1] * 10)
    assert aware.state.alerts_raised == 0


@pytest.mark.parametrize("start", [85, 96])
def test_growth_toward_full_is_a_problem_until_it_stops(watch, driver, start):
    aware = watch()
    assert fill(aware, driver, *range(start, 100)) == ["VRAM of GPU 1 is high (passed 95%)"]
    assert fill(aware, driver, *[99] * 5) == []
    assert "VRAM of GPU 1 is still high, but has stopped growing" in aware.briefing().text


@pytest.mark.parametrize(
    ("field", "value", "problem"),
    [
        ("handle_error", LOST, "is lost"),
        ("handle_error", pynvml.NVML_ERROR_UNKNOWN, "is lost"),
        ("v1_error", LOST, "is lost"),
        ("reasons", pynvml.nvmlClocksEventReasonSwThermalSlowdown, "is slowed down by heat"),
        ("reasons", pynvml.nvmlClocksEventReasonHwThermalSlowdown, "is slowed down by heat"),
        (
            "reasons",
            pynvml.nvmlClocksEventReasonHwPowerBrakeSlowdown,
            "is slowed down by its power",
        ),
        ("ecc_errors", 2, "has uncorrected ECC"),
    ],
)
def test_a_fault_is_a_problem_while_it_lasts(watch, driver, field, value, problem):
    aware = watch()
    setattr(driver.cards[0], field, value)
    [text] = problems(aware)
    assert text.startswith(f"GPU 0 {problem}")
    setattr(driver.cards[0], field, 0)
    assert problems(aware, 2) == []


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("reasons", pynvml.nvmlClocksEventReasonGpuIdle),
        ("reasons", pynvml.nvmlClocksEventReasonSwPowerCap),
        ("reasons_once", pynvml.nvmlClocksEventReasonHwThermalSlowdown),
        ("handle_error", pynvml.NVML_ERROR_NO_PERMISSION),
    ],
)
def test_what_is_no_fault(source, driver, field, value):
    setattr(driver.cards[0], field, value)
    assert poll(source)[0].faults == ()


@pytest.mark.parametrize("profile", ["full", "coding", "ops"])
def test_a_job_that_dies_is_news(watch, driver, job, line, profile):
    driver.hold((job.pid, 20), (os.getpid(), 0.5))
    aware = watch()
    job.communicate()
    aware.tick()  # The driver lists it a little longer.
    driver.hold()
    aware.tick()
    news = line(aware.briefing(profile=profile).text, "Since last chat")
    assert news == "train, which held 20GB on GPU 0, ended (outcome unknown)"


def test_a_job_that_went_between_two_runs_is_news(watch, driver, job, tmp_path):
    driver.hold((job.pid, 20))
    watch(store=tmp_path / "store").stop()
    driver.hold()
    text = watch(store=tmp_path / "store").briefing().text
    assert "train no longer holds 20GB on GPU 0, and may have ended" in text


def test_a_list_that_cannot_be_read_is_not_the_end_of_a_job(watch, driver, job):
    driver.hold((job.pid, 20))
    aware = watch()
    driver.holders_error.value = pynvml.NVML_ERROR_UNKNOWN
    aware.tick()
    assert aware.state.news == ()


def test_in_a_container_a_process_that_only_has_the_holders_number_is_not_named(
    watch, driver, job, monkeypatch
):
    monkeypatch.setattr(holders, "_MACHINES_PIDS", "another")
    with subprocess.Popen(["sh", "-c", "echo; read line"], stdin=-1, stdout=-1) as bystander:
        bystander.stdout.readline()
        driver.hold((job.pid, 20), (bystander.pid, 2))
        assert watch().state.gpus["0"].holders == {"train": 20, "unknown": 2}


def test_a_slowdown_is_not_over_because_its_query_fails(source, driver, monkeypatch):
    def fail(card):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_UNKNOWN)

    driver.cards[0].reasons = pynvml.nvmlClocksEventReasonHwThermalSlowdown
    poll(source)
    for kind in ("Event", "Throttle"):
        monkeypatch.setattr(pynvml, f"nvmlDeviceGetCurrentClocks{kind}Reasons", fail)
    assert [poll(source)[0].faults for _ in range(3)] == [("thermal",)] * 3
