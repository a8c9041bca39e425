"""What it costs to watch a workspace, and how fresh the briefing is.

BENCHMARK_PARTS  some of pass,update,latency,timer,memory (default: all)
BENCHMARK_FILES  the sizes of the generated repositories (default: 2000,20000,100000)
BENCHMARK_TREE   a real, clean repository as well; its README is edited and put back
"""

import itertools
import os
import random
import shutil
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dulwich import porcelain

from ambient_awareness import Awareness
from ambient_awareness.actors.sources.base import Context, Reason
from ambient_awareness.actors.sources.git import GitSource
from ambient_awareness.actors.sources.watching import Watcher
from benchmarks import footprint
from benchmarks.footprint import WORKSPACE_ONLY, wait_until_quiet, wait_until_read
from benchmarks.measuring import Row, git, make_repository, median_time, percentile, timed

_SMALL, _LARGE = 2_000, 100_000
_PASS_TARGETS = {_SMALL: 2.06, _LARGE: 1.76, None: 2.15}  # By the count of files, else 1.5.


@dataclass(frozen=True)
class Tree:
    name: str
    path: Path
    edited: Path
    files: int | None = None  # None for the real tree

    @property
    def large(self) -> bool:
        return self.files is None or self.files >= _LARGE

    def status(self) -> None:
        git(self.path, "status")

    def refresh_index(self) -> None:
        time.sleep(1.1)  # Git distrusts files that are as new as its index.
        git(self.path, "update-index", "--refresh", "--force-write-index")


def run(scratch: Path) -> Iterator[Row]:
    parts = os.environ.get("BENCHMARK_PARTS", ",".join(_PARTS)).split(",")
    if unknown := set(parts) - {*_PARTS}:
        raise SystemExit(f"no such part: {', '.join(sorted(unknown))}")
    trees = list(_trees(scratch))
    for part in parts:
        yield from _PARTS[part](trees)


def _trees(scratch: Path) -> Iterator[Tree]:
    for files in map(int, os.environ.get("BENCHMARK_FILES", "2000,20000,100000").split(",")):
        path = make_repository(scratch / str(files), files)
        yield Tree(f"{files:,} files", path, next(path.glob("*/*/*.py")), files)
    if named := os.environ.get("BENCHMARK_TREE"):
        path = Path(named).resolve()
        tree = Tree("the real tree", path, next(path.glob("README*")))
        tree.refresh_index()
        yield tree


def _full_pass(trees: list[Tree]) -> Iterator[Row]:
    for tree in trees:
        with closing(GitSource("git", 30, tree.path, 5000)) as source:
            source.poll(Context())
            # The two alternate, so that a busy spell on the machine falls on both.
            rounds = [
                (timed(lambda: source.poll(Context())), timed(tree.status)) for _ in range(15)
            ]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        target = _PASS_TARGETS.get(tree.files, 1.5)
        yield Row(f"a full warm git pass, {tree.name}", ours, "git status", theirs, target)
        if not tree.large:  # It takes minutes on a large tree.
            yield Row("the same pass", ours, "dulwich's porcelain.status", _dulwich_status(tree))


def _dulwich_status(tree: Tree) -> float:
    """One run. It rewrites the index, which is put back with its time."""
    index = tree.path / ".git" / "index"
    kept = shutil.copy2(index, index.with_name("index.kept"))
    try:
        return timed(lambda: porcelain.status(str(tree.path)))
    finally:
        os.replace(kept, index)


def _update(trees: list[Tree]) -> Iterator[Row]:
    for tree in trees:
        theirs = median_time(tree.status, 7)
        source = GitSource("git", 30, tree.path, 5000, Watcher(tree.path))
        woken = threading.Event()
        with closing(source), _editing(tree) as edit:
            source.poll(Context(wake=woken.set))
            times = []
            for _ in range(20):
                edit()
                spent, reported = 0.0, False
                while not reported:
                    if not woken.wait(30):
                        raise TimeoutError("no notification came")
                    woken.clear()
                    start = time.perf_counter()
                    reported = bool(source.poll(Context(reason=Reason.WOKEN, wake=woken.set)))
                    spent += time.perf_counter() - start
                times.append(spent)
        ours, target = statistics.median(times), 0.05 if tree.large else None
        yield Row(f"the update after one edit, {tree.name}", ours, "git status", theirs, target)


def _latency(trees: list[Tree]) -> Iterator[Row]:
    for tree in trees:
        with Awareness(tree.path, config=WORKSPACE_ONLY) as aware:
            wait_until_read(aware)
            times = edit_delays(aware, tree.edited, 40)
        tree.refresh_index()
        what = f"edit to briefing, p95, {tree.name}"
        yield Row(what, percentile(times, 95), "a 60 s polling loop", 57, 1 / 100)


def edit_delays(aware: Awareness, file: Path, edits: int) -> list[float]:
    """Seconds until the briefing shows each edit of a clean tree's file, and each undoing."""
    original, times = file.read_bytes(), []
    try:
        for modified in itertools.islice(itertools.cycle([True, False]), edits):
            time.sleep(random.uniform(0, 0.2))
            start = time.perf_counter()
            file.write_bytes(original + b"# edited\n" * modified)
            while ("1 modified" in aware.briefing().text) != modified:
                if time.perf_counter() - start > 60:
                    raise TimeoutError("the edit never reached the briefing")
                time.sleep(0.002)
            times.append(time.perf_counter() - start)
    finally:
        file.write_bytes(original)
    return times


def _timer(trees: list[Tree]) -> Iterator[Row]:
    large = (tree for tree in trees if tree.large)
    for tree, sources in itertools.product(large, (["git"], ["git", "files"])):
        during: list[float] = []
        without: list[float] = []
        with Awareness(tree.path, config={"sources": sources}) as aware:
            wait_until_read(aware)
            wait_until_quiet()
            for _ in range(3 if "files" in sources else 12):
                during += _lateness(partial(_whole_pass, aware))
                without += _lateness(partial(time.sleep, 1.5 if "files" in sources else 0.4))
        what = f"a 1 ms timer's lateness in a pass of {' and '.join(sources)}, p99, {tree.name}"
        target = 3 if tree.files is None else 4.48 if "files" in sources else 3.28
        yield Row(what, percentile(during, 99), "with no pass", percentile(without, 99), target)


def _whole_pass(aware: Awareness) -> None:
    """`tick` alone waits for 2 s at most, and the rest of the pass would fall on the baseline."""
    began = time.time()
    aware.tick()
    while any((each.read_at or 0) < began for each in aware.state.sources.values()):
        if time.time() - began > 120:
            raise TimeoutError(aware.status())
        time.sleep(0.05)


def _memory(trees: list[Tree]) -> Iterator[Row]:
    with footprint.fresh_processes(1) as pool:
        idle = pool.submit(footprint.peak_memory, None).result()
        added = [pool.submit(footprint.peak_memory, tree.path).result() - idle for tree in trees]
    for tree, more in zip(trees, added, strict=True):
        what = f"peak memory over an idle instance, {tree.name}"
        yield Row(what, more, "the allowance", 150, 1, "MiB")
    each = sorted(
        (t.files, more * 1024 / t.files) for t, more in zip(trees, added, strict=True) if t.files
    )
    if len(each) > 1:
        (fewer, before), (most, after) = each[-2:]
        yield Row(f"memory for each of {most:,} files", after, f"of {fewer:,}", before, 1, "KiB")


@contextmanager
def _editing(tree: Tree) -> Iterator[Callable[[], bool]]:
    """Gives a function that edits a file or undoes that, and says whether it is now modified."""
    original = tree.edited.read_bytes()

    def edit() -> bool:
        clean = tree.edited.stat().st_size == len(original)
        tree.edited.write_bytes(original + b"# edited\n" * clean)
        return clean

    try:
        yield edit
    finally:
        tree.edited.write_bytes(original)
        tree.refresh_index()


def _lateness(work: Callable[[], object]) -> list[float]:
    """How late each 1 ms sleep of this thread ends while another does `work`."""
    worker, late = threading.Thread(target=work), []
    worker.start()
    while worker.is_alive():
        late.append(timed(lambda: time.sleep(0.001)) - 0.001)
    return late


_PARTS = {
    "pass": _full_pass,
    "update": _update,
    "latency": _latency,
    "timer": _timer,
    "memory": _memory,
}
