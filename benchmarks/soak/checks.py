"""The rows of the table, and what it means to level off."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

MIB = 2**20

# How far the late peak may exceed the earlier one: a factor, and then an amount.
_ALLOWED = {
    "memory, MiB": (1.05, 0.0),
    "threads": (1.0, 4.0),
    "descriptors": (1.0, 4.0),
    "store, MiB": (1.05, 0.0),
    "recording, MiB": (1.2, 0.0),
}

Sample = dict[str, float]


@dataclass(frozen=True)
class Check:
    what: str
    found: str
    passed: bool


def collect(run: Callable[[], Iterator[Check]]) -> list[Check]:
    """For a process of its own, with the injected faults kept out of the log."""
    logging.getLogger("ambient_awareness").disabled = True
    return list(run())


def at_most(what: str, value: float, limit: float) -> Check:
    return Check(what, f"{_figure(value)} (at most {_figure(limit)})", value <= limit)


def at_least(what: str, value: float, limit: float) -> Check:
    return Check(what, f"{_figure(value)} (at least {_figure(limit)})", value >= limit)


def _figure(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00")


def memory_mib() -> float:
    return float(psutil.Process().memory_info().rss) / MIB


def _folder_mib(folder: Path) -> float:
    size = 0
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # A part that was rotated away meanwhile.
            size += path.stat().st_size
    return size / MIB


def sample(store: Path, recordings: Path) -> Sample:
    return {
        "memory, MiB": memory_mib(),
        "threads": threading.active_count(),
        "descriptors": psutil.Process().num_fds(),
        "store, MiB": _folder_mib(store),
        "recording, MiB": _folder_mib(recordings),
    }


def levelled(samples: Sequence[Sample]) -> Iterator[Check]:
    """The peak of the last quarter against that of the second. The first is for filling up."""
    quarter = max(1, len(samples) // 4)
    for name, (factor, amount) in _ALLOWED.items():
        early = max(each[name] for each in samples[quarter : 2 * quarter])
        late = max(each[name] for each in samples[-quarter:])
        check = at_most(name, late, early * factor + amount)
        yield Check(name, f"{_figure(early)}, then {check.found}", check.passed)
