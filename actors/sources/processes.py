"""What is using the machine, and whether the watched processes run."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache

import psutil

from ambient_awareness.actors.sources.base import SECOND_LOOK_S, Context, Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.process_table import (
    Process,
    all_pids,
    all_processes,
    label,
    our_processes,
    read_process,
)
from ambient_awareness.config.tables import Watch
from ambient_awareness.events import Event, ProcessHealth, ProcessLoad, SystemLoad
from ambient_awareness.events.frozen import FrozenDict
from ambient_awareness.state import State

QUIET_EVERY = 300.0  # Seconds between looks at a machine that is not busy.
BUSY_CPU, BUSY_RAM = 70, 80
HEAVY_CPU = 50  # Percent of one core.
HEAVY_GB, HEAVY_GB_WHEN_BUSY = 2.0, 0.1
_MAX_NAMES = 16
_SHORTEST_SPAN = 1.0
_FIRST_SPAN = 0.1
_CLOCK_SLACK = 2.0  # Some filesystems keep times this coarsely.
_KTHREADD = 2  # The parent of Linux's own threads.
_INITS = ("systemd", "init", "launchd")

Table = Callable[[], list[Process]]


class ProcessesSource(Source):
    """Reports what changed. The whole table is read only when there is a reason to."""

    def __init__(self, name: str, every: float, watches: Mapping[str, Watch]) -> None:
        super().__init__(name, every)
        self._watches = watches
        self._found: dict[str, Process | None] = {}
        self._pids: list[int] = []  # All that there were at the last check.
        self._cpu: dict[psutil.Process, float] = {}
        self._looked_at: float | None = None
        self._quiet_for = 0.0
        self._load: ProcessLoad | None = None

    def poll(self, context: Context) -> Iterator[Event]:
        if context.is_first:
            yield from self._unwatched(context.state())
        if context.must_resend:
            self._load = None
        table, before, old_pids = cache(all_processes), dict(self._found), self._pids
        self._pids = all_pids() if self._watches else []
        errors = self._check(self._watches, table)
        # A pid file is missing for a moment while it is replaced.
        if missed := [name for name, each in self._found.items() if before.get(name) and not each]:
            time.sleep(SECOND_LOOK_S)
            self._found |= {name: before[name] for name in missed}
            errors |= self._check(missed, cache(all_processes))
        yield from (
            self._health(n, before.get(n), old_pids) for n in self._watches if n not in errors
        )
        if (load := self._look(table, context.state().load)) and load != self._load:
            self._load = load
            yield load
        for name, error in errors.items():
            raise OSError(f"cannot check {name}: {error.strerror or error}")

    def _unwatched(self, state: State) -> Iterator[ProcessHealth]:
        # A run that may only lack the config holds a problem until it expires.
        held = {key for key, alert in state.alerts.items() if alert.has_ttl}
        for name in state.processes:
            if name not in self._watches and f"process:{name}" not in held:
                yield ProcessHealth(name=name, status="unwatched")

    def _check(self, names: Iterable[str], table: Table) -> dict[str, OSError]:
        errors = {}
        for name in names:
            try:
                self._found[name] = self._find(name, self._watches[name], table)
            except OSError as error:
                errors[name] = error
        return errors

    def _find(self, name: str, watch: Watch, table: Table) -> Process | None:
        known, wanted = self._found.get(name), watch.name or name
        if watch.pid_file:
            return _in_pid_file(watch.pid_file, known)
        again = read_process(known.handle.pid) if known else None
        if known and again and again.handle == known.handle and again.is_named(wanted):
            return again
        named = (each for each in table() if each.is_named(wanted))
        return min(named, key=lambda each: (_started(each), each.handle.pid), default=None)

    def _health(self, name: str, known: Process | None, old_pids: list[int]) -> ProcessHealth:
        if (found := self._found[name]) is None:
            return ProcessHealth(name=name, status="gone")
        # One of its name that already ran beside it has not restarted, as a new pid would say.
        pid = found.handle.pid
        is_other = known and known.handle.pid != pid and not self._watches[name].pid_file
        return ProcessHealth(
            name=name, status="running", pid=None if is_other and pid in old_pids else pid
        )

    def _look(self, table: Table, machine: SystemLoad | None) -> ProcessLoad | None:
        short_of_ram = machine is not None and machine.ram >= BUSY_RAM
        self._quiet_for += self.every
        if self._looked_at is None:
            processes = table()
            if _is_crowded():
                self._measure(processes)
                time.sleep(_FIRST_SPAN)
                processes = all_processes()
                # Starting up is work, and this process is not to be blamed for it.
                self._cpu |= {p.handle: p.cpu_s for p in processes if p.handle.pid == os.getpid()}
        elif time.monotonic() - self._looked_at >= _SHORTEST_SPAN and (
            short_of_ram
            or (machine is not None and machine.cpu >= BUSY_CPU)
            or self._load is None
            or self._load.cpu  # Whatever was named must be taken back when it calms down.
            or self._quiet_for >= QUIET_EVERY
        ):
            processes = table()
        else:
            return None
        self._quiet_for = 0.0
        cpu, ours = self._measure(processes), our_processes(processes)
        ram = {each: each.rss / 2**30 for each in processes}
        return ProcessLoad(
            cpu=_heavy(cpu, ours, HEAVY_CPU),
            ram_gb=_heavy(ram, ours, HEAVY_GB_WHEN_BUSY if short_of_ram else HEAVY_GB),
        )

    def _measure(self, processes: list[Process]) -> dict[Process, float]:
        """Percent of a core since the last look."""
        before, since, now = self._cpu, self._looked_at, time.monotonic()
        self._cpu, self._looked_at = {each.handle: each.cpu_s for each in processes}, now
        if since is None:
            return {}
        return {p: 100 * (p.cpu_s - before.get(p.handle, 0.0)) / (now - since) for p in processes}


def _heavy(
    amounts: Mapping[Process, float], ours: set[psutil.Process], least: float
) -> FrozenDict[str, float]:
    """The largest sums by name."""
    sums: dict[str, float] = defaultdict(float)
    for each, amount in amounts.items():
        if each.handle not in ours:
            sums[each.name] += amount
    names = sorted((name for name in sums if sums[name] >= least), key=lambda name: -sums[name])
    return FrozenDict({label(name): round(sums[name], 1) for name in names[:_MAX_NAMES]})


def _is_crowded() -> bool:
    """A guess at a busy machine, for before its load has been measured."""
    if sys.platform == "win32":
        return False
    try:
        return 100 * os.getloadavg()[0] / (os.cpu_count() or 1) >= BUSY_CPU
    except (AttributeError, OSError):
        return False


def _in_pid_file(path: str, known: Process | None) -> Process | None:
    try:
        file = os.open(os.path.expanduser(path), os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
    except FileNotFoundError:
        return None
    try:
        words, written = os.read(file, 64).split(), os.fstat(file).st_mtime
    finally:
        os.close(file)
    if words:
        pid = int(words[0]) if words[0].isdigit() and len(words[0]) <= 10 else 0
    else:
        pid = known.handle.pid if known else 0  # Perhaps it is being written.
    process = read_process(pid) if pid else None
    if process is None or (known and process.handle == known.handle):
        return process
    # A process that began after the file was written has only inherited the number.
    if _started(process) > written + _CLOCK_SLACK:
        return None
    if _is_kernel_thread(process) or (pid == 1 and process.name in _INITS):
        raise OSError("its pid is from another container")
    return process


def _started(process: Process) -> float:
    with suppress(psutil.Error):
        return process.handle.create_time()
    return 0.0


def _is_kernel_thread(process: Process) -> bool:
    with suppress(psutil.Error):
        return not process.rss and _KTHREADD in (process.handle.pid, process.handle.ppid())
    return False


def sources(around: Surroundings) -> list[Source]:
    return [ProcessesSource("processes", around.config.tick_seconds, around.config.processes)]
