"""A workspace in which something writes all the time: CPU, bytes stored, and how late an edit is.

BENCHMARK_LOADS  some of the keys of `LOADS` (default: all)

The writer is a process of its own, and is not counted, because it ends after each measurement.
"""

import itertools
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import NamedTuple

import psutil

from ambient_awareness import Awareness
from benchmarks.footprint import (
    WORKSPACE_ONLY,
    cpu_with_children,
    wait_until_quiet,
    wait_until_read,
)
from benchmarks.measuring import Row, git, make_repository, percentile
from benchmarks.workspace import edit_delays

_FILES, _MORE_FILES = 3_000, 12_000
_LARGE = 100 << 20
_SETTLE_S, _EDITS = 1.5, 24


def _append(name: str) -> Callable[[Path, int], None]:
    def write(top: Path, number: int) -> None:
        with (top / name).open("a") as log:
            log.write(f"request {number} was answered\n")

    return write


def _build(top: Path, number: int) -> None:
    folder = top / "out" / f"part{number // 50}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"unit{number}.o").write_bytes(os.urandom(2000))


def _change_in_place(top: Path, number: int) -> None:
    with (top / "large.bin").open("r+b") as file:
        file.seek(number * 1_000_003 % (_LARGE - 8))
        file.write(os.urandom(8))


class Load(NamedTuple):
    what: str
    write: Callable[[Path, int], None]
    per_second: int
    share: float  # of a core
    window: float  # seconds, as whole periods of what recurs
    with_edits: bool = False


LOADS = {
    "log": Load("an untracked log, 10 lines a second", _append("new.log"), 10, 0.02, 10, True),
    "tracked": Load("a tracked log, 10 lines a second", _append("kept.log"), 10, 0.02, 10),
    "large": Load("a tracked 100 MiB file changed in place", _change_in_place, 10, 0.08, 12.5),
    "build": Load("a build of 250 files a second", _build, 250, 0.08, 10, True),
}


def run(scratch: Path) -> Iterator[Row]:
    names = os.environ.get("BENCHMARK_LOADS", ",".join(LOADS)).split(",")
    if unknown := set(names) - set(LOADS):
        raise SystemExit(f"no such load: {', '.join(sorted(unknown))}")
    top = _repository(scratch / "work", _FILES, large="large" in names)
    for name in names:
        with _watching(top, scratch / name) as aware:
            yield from _beside(name, aware, top)
        git(top, "checkout", "kept.log")
        if name == "large":
            git(top, "rm", "--force", "large.bin")
            git(top, "commit", "-m", "Remove the large file")
        git(top, "clean", "-fd")
    if "log" in names:
        top = _repository(scratch / "larger", _MORE_FILES, large=False)
        with _watching(top, scratch / "more") as aware, _writing("log", top):
            yield _stored(LOADS["log"], _MORE_FILES, _rates(aware, LOADS["log"].window)[1])


def _beside(name: str, aware: Awareness, top: Path) -> Iterator[Row]:
    load, edited = LOADS[name], next(top.glob("*/*/*.py"))
    quiet = edit_delays(aware, edited, _EDITS) if load.with_edits else []
    with _writing(name, top):
        cpu, written = _rates(aware, load.window)
        busy = edit_delays(aware, edited, _EDITS) if load.with_edits else []
    yield Row(f"CPU a second beside {load.what}, {_FILES:,} files", cpu, "a core", 1, load.share)
    if name in ("log", "tracked"):
        yield _stored(load, _FILES, written)
    if busy:
        what = f"edit to briefing beside {load.what}, p95"
        yield Row(what, percentile(busy, 95), "with no writer", percentile(quiet, 95), 3)


def _stored(load: Load, files: int, written: float) -> Row:
    what = f"written a second beside {load.what}, {files:,} files"
    return Row(what, written / 1000, "the allowance", 20, 1, "kB")


def _repository(top: Path, files: int, *, large: bool) -> Path:
    top.mkdir()
    (top / "kept.log").write_text("started\n")
    if large:
        (top / "large.bin").write_bytes(bytes(_LARGE))
    return make_repository(top, files)


@contextmanager
def _watching(top: Path, store: Path) -> Iterator[Awareness]:
    with Awareness(top, config=WORKSPACE_ONLY, store=store) as aware:
        wait_until_read(aware)
        wait_until_quiet()
        yield aware


def _rates(aware: Awareness, window: float) -> tuple[float, float]:
    """CPU and bytes written, each second. The window starts and ends with nothing unwritten."""
    time.sleep(_SETTLE_S)
    aware.flush()
    start, cpu, written = time.monotonic(), cpu_with_children(), _written()
    time.sleep(window - 0.1)
    aware.flush()
    took = time.monotonic() - start
    return (cpu_with_children() - cpu) / took, (_written() - written) / took


def _written() -> int:
    """All that this process hands to `write`, or has the disk write if that is more."""
    counters = psutil.Process().io_counters()
    return int(max(counters.write_bytes, getattr(counters, "write_chars", 0)))


@contextmanager
def _writing(name: str, top: Path) -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    began = context.Event()
    writer = context.Process(target=_write, args=(name, top, began), daemon=True)
    writer.start()
    try:
        if not began.wait(60):
            raise TimeoutError("the writer did not start")
        yield
        if not writer.is_alive():
            raise RuntimeError("the writer ended early")
    finally:
        writer.kill()
        writer.join()


def _write(name: str, top: Path, began: Event) -> None:
    load, start = LOADS[name], time.monotonic()
    began.set()
    for number in itertools.count():
        time.sleep(max(0, start + number / load.per_second - time.monotonic()))
        load.write(top, number)
