"""The real pynvml binding, against a driver library built from `fake_nvml.c`."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pynvml
import pytest

from ambient_awareness.actors.sources.base import Unavailable
from ambient_awareness.actors.sources.gpu import GpuSource

LIBRARY = "libnvidia-ml.so.1"
FIRST, SECOND = (0, 67, 14.25, 24), (1, 0, 0, 80)
NOT_SUPPORTED, LOST = pynvml.NVML_ERROR_NOT_SUPPORTED, pynvml.NVML_ERROR_GPU_IS_LOST


class Card(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("handle_error", "util_error", "v1_error", "v2_error")),
        ("util", ctypes.c_uint),
        *((name, ctypes.c_ulonglong) for name in ("total", "reserved", "used")),
    )


class Driver:
    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))
        self.cards = (Card * 2).in_dll(self.library, "cards")
        self.count = ctypes.c_int.in_dll(self.library, "count")
        self.sessions = ctypes.c_int.in_dll(self.library, "sessions")
        self.init_error = ctypes.c_int.in_dll(self.library, "init_error")


def build(folder, *flags):
    compiler = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")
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
    return [(e.index, e.util, e.vram_used_gb, e.vram_total_gb) for e in source.poll()]


def poll_in_a_new_process(library_folder):
    program = """
from ambient_awareness.actors.sources.base import Unavailable
from ambient_awareness.actors.sources.gpu import GpuSource
try:
    print([load.vram_used_gb for load in GpuSource("gpu", 30).poll()])
except Unavailable as reason:
    print(reason)
"""
    environment = {**os.environ, "LD_LIBRARY_PATH": str(library_folder)}
    return subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)


def test_every_card_is_reported_in_gib_without_the_drivers_reserve(source):
    assert figures(source) == [FIRST, SECOND]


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
    source.poll()
    for field, value in faults.items():
        setattr(driver.cards[0], field, value)
    assert figures(source) == [expected, SECOND]


def test_a_card_that_leaves_the_count_is_blanked(source, driver):
    source.poll()
    driver.count.value = 1
    assert figures(source) == [FIRST, (1, None, None, None)]


def test_no_library_is_unavailable(tmp_path):
    if (
        sys.platform != "linux"
        or Path("/proc/driver/nvidia").exists()
        or shutil.which("nvidia-smi")
    ):
        pytest.skip("needs Linux with no NVIDIA driver")
    assert poll_in_a_new_process(tmp_path) == "no NVIDIA driver\n"


def test_a_driver_that_is_not_loaded_is_unavailable_until_it_is(source, driver):
    driver.init_error.value = pynvml.NVML_ERROR_DRIVER_NOT_LOADED
    with pytest.raises(Unavailable, match="driver"):
        source.poll()
    driver.init_error.value = 0
    assert figures(source) == [FIRST, SECOND]


def test_no_card_is_unavailable_and_holds_no_session(source, driver):
    driver.count.value = 0
    with pytest.raises(Unavailable, match="card"):
        source.poll()
    assert driver.sessions.value == 0


def test_a_broken_driver_is_a_failure(source, driver):
    driver.init_error.value = pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH
    with pytest.raises(pynvml.NVMLError, match="mismatch"):
        source.poll()


def test_a_driver_that_goes_away_is_a_failure(source, driver):
    source.poll()
    driver.sessions.value = 0
    driver.init_error.value = pynvml.NVML_ERROR_DRIVER_NOT_LOADED
    with pytest.raises(pynvml.NVMLError, match="Not Loaded"):
        source.poll()


def test_the_hosts_session_outlives_ours(source, driver):
    pynvml.nvmlInit()
    source.poll()
    source.poll()
    source.close()
    source.close()
    assert driver.sessions.value == 1
    pynvml.nvmlShutdown()


def test_polling_goes_on_after_the_host_shuts_down_once_too_often(source, driver):
    source.poll()
    pynvml.nvmlShutdown()
    assert figures(source) == [FIRST, SECOND]
    assert driver.sessions.value == 1


def test_the_processes_that_hold_a_cards_memory_are_named(driver, make, line):
    holders = (pynvml.c_nvmlProcessInfo_v3_t * 4).in_dll(driver.library, "holders")
    holders[0].pid, holders[0].usedGpuMemory = os.getpid(), 12 * 2**30
    holders[1].pid, holders[1].usedGpuMemory = 2**30, 2**64 - 1
    ctypes.c_uint.in_dll(driver.library, "holder_count").value = 2
    name = Path("/proc/self/comm").read_text().strip()
    aware = make(config={"sources": ["gpu", "processes"]}).start(20)
    assert line(aware.briefing().text, "Processes").endswith(f"VRAM#0: {name} 12.0GB, unknown")
    assert line(make(config={"sources": ["gpu"]}).start(20).briefing().text, "Processes") is None
