"""An idle loop: the system source against Glances, and a workspace against polling it."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks import footprint
from benchmarks.measuring import Row, make_repository

_INTERVAL = 30
_WINDOW = 4 * _INTERVAL
_OURS = """
import threading
from ambient_awareness import Awareness
Awareness(config={"sources": ["system"]}).start()
threading.Event().wait()
"""
_GLANCES = [
    *("-m", "glances", "--quiet", "--time", str(_INTERVAL), "--disable-check-update"),
    *("--disable-plugin", "all", "--enable-plugin", "cpu,mem,fs,uptime", "--disable-process"),
]


def _cpu(process: psutil.Process) -> float:
    """From the scheduler, in seconds: the ticks that psutil reads are too coarse for this."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def run(scratch: Path) -> Iterator[Row]:
    if sys.platform != "linux":
        print("idle: skipped, as it reads /proc", file=sys.stderr)
        return
    untouched = make_repository(scratch / "idle", 2_000)
    with footprint.fresh_processes(2) as pool:  # These two take ten and a half minutes.
        ours = pool.submit(footprint.idle_cpu, untouched)
        theirs = pool.submit(footprint.polling_cpu, untouched)
        yield from _beside_glances(scratch)
        what = "idle CPU a minute, with child processes, 2,000 files"
        yield Row(what, ours.result(), "os.walk, git status, git log", theirs.result(), 1.33)


def _beside_glances(scratch: Path) -> Iterator[Row]:
    homeless = {"HOME": str(scratch)}
    both = [
        psutil.Popen(
            [sys.executable, *words], stdout=subprocess.DEVNULL, stdin=subprocess.PIPE, env=homeless
        )
        for words in (["-c", _OURS], _GLANCES)
    ]
    try:
        time.sleep(_INTERVAL + 10)
        before = [_cpu(each) for each in both]
        time.sleep(_WINDOW)
        assert all(each.poll() is None for each in both)
        cpu = [
            (_cpu(each) - start) * 60 / _WINDOW for each, start in zip(both, before, strict=True)
        ]
        memory = [each.memory_info().rss / 2**20 for each in both]
    finally:
        for each in both:
            each.kill()
            each.wait()
    yield Row("idle CPU a minute, system source only", cpu[0], "Glances", cpu[1], 1.32)
    yield Row("its memory", memory[0], "Glances", memory[1], 1.25, "MiB")
