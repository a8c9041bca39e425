"""What is using the machine, and whether the watched processes run."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

from ambient_awareness.actors.sources.base import SECOND_LOOK_S, Context, Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.process_table import (
    Process,
    all_processes,
    read_process,
    start_clock,
)
from ambient_awareness.config_tables import Watch
from ambient_awareness.events import Event, ProcessHealth, ProcessLoad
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
_START_STEP = 0.01  # The kernel rounds start times down to this.
_INITS = ("systemd", "init", "launchd")

Table = Callable[[], list[Process]]


class ProcessesSource(Source):
    """Reports what changed. The whole table is read only when there is a reason to."""

    def __init__(self, name: str, every: float, watches: Mapping[str, Watch]) -> None:
        super().__init__(name, every)
        self._watches = watches
        self._found: dict[str, Process | None] = {}
        self._checked_at = 0.0
        self._unwatched: list[str] = []
        self._cpu: dict[tuple[int, float], float] = {}
        self._looked_at: float | None = None
        self._quiet_for = 0.0
        self._load: ProcessLoad | None = None

    def _resume(self, state: State) -> None:
        # A run that may only lack the config holds a problem until it expires.
        held = {key for key, alert in state.alerts.items() if alert.has_ttl}
        self._unwatched = [
            name
            for name in state.processes
            if name not in self._watches and f"process:{name}" not in held
        ]

    def poll(self, context: Context) -> Iterator[Event]:
        if context.is_first:
            self._resume(context.state())
        if context.must_resend:
            self._load = None
        table: Table = cache(lambda: list(all_processes()))
        events: list[Event] = [ProcessHealth(name=n, status="unwatched") for n in self._unwatched]
        self._unwatched, unreadable = [], None
        before, last_check, self._checked_at = dict(self._found), self._checked_at, start_clock()
        errors = self._check(self._watches, table)
        # A pid file is missing for a moment while it is replaced.
        if missed := [name for name, each in self._found.items() if before.get(name) and not each]:
            time.sleep(SECOND_LOOK_S)
            self._found |= {name: before[name] for name in missed}
            errors |= self._check(missed, cache(lambda: list(all_processes())))
        for name in self._watches:
            if error := errors.get(name):
                unreadable = OSError(f"cannot check {name}: {error.strerror or error}")
            else:
                events.append(self._health(name, before.get(name), last_check))
        if (load := self._look(table, context.state())) and load != self._load:
            self._load = load
            events.append(load)
        yield from events
        if unreadable:
            raise unreadable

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
        again = read_process(known.pid) if known else None
        if known and again and again.started == known.started and again.is_named(wanted):
            return again
        named = (each for each in table() if each.is_named(wanted))
        return min(named, key=lambda each: (each.started, each.pid), default=None)

    def _health(self, name: str, known: Process | None, last_check: float) -> ProcessHealth:
        if (found := self._found[name]) is None:
            return ProcessHealth(name=name, status="gone")
        # One of its name that already ran beside it has not restarted, as a new pid would say.
        is_other = known and known.pid != found.pid and not self._watches[name].pid_file
        ran_beside = is_other and found.started + _START_STEP <= last_check
        return ProcessHealth(name=name, status="running", pid=None if ran_beside else found.pid)

    def _look(self, table: Table, state: State) -> ProcessLoad | None:
        machine = state.load
        short_of_ram = machine is not None and machine.ram >= BUSY_RAM
        self._quiet_for += self.every
        if self._looked_at is None:
            processes = table()
            if _is_crowded():
                # Starting up is work, and this process is not to be blamed for it.
                self._measure([each for each in processes if each.pid != os.getpid()])
                time.sleep(_FIRST_SPAN)
                processes = [each for each in all_processes() if each.pid != os.getpid()]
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
        ram: dict[str, float] = defaultdict(float)
        for each in processes:
            ram[each.name] += each.rss / 2**30
        labels = {each.name: each for each in processes}

        def heavy(amounts: dict[str, float], least: float) -> FrozenDict[str, float]:
            names = sorted((n for n in amounts if amounts[n] >= least), key=lambda n: -amounts[n])
            return FrozenDict({labels[n].label(): round(amounts[n], 1) for n in names[:_MAX_NAMES]})

        return ProcessLoad(
            cpu=heavy(self._measure(processes), HEAVY_CPU),
            ram_gb=heavy(ram, HEAVY_GB_WHEN_BUSY if short_of_ram else HEAVY_GB),
        )

    def _measure(self, processes: list[Process]) -> dict[str, float]:
        """Percent of a core, by name, since the last look."""
        now, used = time.monotonic(), defaultdict[str, float](float)
        if self._looked_at is not None:
            newest = max((started for _, started in self._cpu), default=0.0)
            for each in processes:
                before = self._cpu.get(each[:2], 0.0 if each.started > newest else each.cpu_s)
                used[each.name] += 100 * (each.cpu_s - before) / (now - self._looked_at)
        self._cpu, self._looked_at = {each[:2]: each.cpu_s for each in processes}, now
        return used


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
        pid = known.pid if known else 0  # Perhaps it is being written.
    process = read_process(pid) if pid else None
    if process is None or (known and process[:2] == known[:2]):
        return process
    # A process that began after the file was written has only inherited the number.
    if process.started_at() > written + _CLOCK_SLACK:
        return None
    if process.is_kernels or (pid == 1 and process.name in _INITS):
        raise OSError("its pid is from another container")
    return process


def sources(around: Surroundings) -> list[Source]:
    return [ProcessesSource("processes", around.config.tick_seconds, around.config.processes)]
