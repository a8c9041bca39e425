"""What watching costs a process. Each function runs in a fresh one of its own."""

import multiprocessing
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from ambient_awareness import Awareness
from ambient_awareness.actors.sources.watching.pacer import SHORTEST_WHILE_WATCHING_S
from benchmarks.measuring import git

WORKSPACE_ONLY = {"sources": ["git", "files", "project", "tests", "ports"]}
_POLLS = 10
# One whole cycle: full passes fall on the first 30 s tick after their shortest gap.
_IDLE_WINDOW_S = SHORTEST_WHILE_WATCHING_S + 30


def wait_until_read(aware: Awareness) -> None:
    deadline = time.monotonic() + 120
    while any(
        each["state"] not in ("ok", "unavailable") for each in aware.status()["sources"].values()
    ):
        if time.monotonic() > deadline:
            raise TimeoutError(aware.status())
        time.sleep(0.05)


def wait_until_quiet() -> None:
    """The files of a new tree are still read in the background after its first report."""
    for _ in range(1200):
        start = time.process_time()
        time.sleep(0.1)
        if time.process_time() - start < 0.002:
            return
    raise TimeoutError("the process never fell quiet")


def idle_cpu(repository: Path) -> float:
    """Seconds of CPU a minute, while nothing changes."""
    with Awareness(repository, config=WORKSPACE_ONLY) as aware:
        wait_until_read(aware)
        time.sleep(2)  # so that the window holds whole periods, and none of the start
        start = cpu_with_children()
        time.sleep(_IDLE_WINDOW_S)
        return (cpu_with_children() - start) * 60 / _IDLE_WINDOW_S


def polling_cpu(repository: Path) -> float:
    """The same for a loop that looks at everything once a minute."""
    start = cpu_with_children()
    for _ in range(_POLLS):
        time.sleep(60)
        for _, folders, _ in os.walk(repository):
            folders[:] = [name for name in folders if name != ".git"]
        git(repository, "status")
        git(repository, "log", "-50")
    return (cpu_with_children() - start) / _POLLS


def peak_memory(repository: Path | None) -> float:
    """MiB, after a few full passes."""
    with Awareness(repository, config=WORKSPACE_ONLY) as aware:
        if repository:
            wait_until_read(aware)
        for _ in range(3):
            aware.tick()
        # Unlike `ru_maxrss`, this peak does not start from the parent's size.
        if (status := Path("/proc/self/status")).exists():
            return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
        return float(psutil.Process().memory_info().rss) / 2**20


def cpu_with_children() -> float:
    uses = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(use.ru_utime + use.ru_stime for use in uses)


def fresh_processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
