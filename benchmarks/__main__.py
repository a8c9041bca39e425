"""Run the benchmarks and print one Markdown table. Exits with 1 when a target is missed."""

import importlib
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import Row

QUICK = [
    *("ways", "turns", "throughput", "startup", "hook", "tokens", "demand", "workspace"),
    *("logs", "masking", "serving", "waiting", "calendars", "recall", "replaying"),
]
# These watch for minutes, build large stores, or need root and other programs.
LONG = [
    *("collisions", "alone", "incidents", "containers", "kubernetes", "replicas", "users"),
    *("problems", "fleet", "baseline", "restart", "busy", "idle", "calm"),
]
NAMES = [*QUICK, *LONG]


def _amount(value: float, unit: str) -> str:
    if unit != "s":
        return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
    scale, name = next(
        (s, n)
        for s, n in [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")]
        if value >= s or n == "ns"
    )
    return f"{value / scale:.3g} {name}"


def _ratio(value: float) -> str:
    return f"{value:.3g}" if value >= 0.1 or value <= 0 else f"1/{1 / value:,.0f}"


def _line(row: Row) -> str:
    target = "" if row.target is None else _ratio(row.target)
    target = (f"at least {row.least}" if row.least else target) + ("" if row.met else " MISSED")
    cells = [row.what, _amount(row.ours, row.unit), row.against, _amount(row.baseline, row.unit)]
    return f"| {' | '.join([*cells, _ratio(row.ratio), target])} |"


def main(names: list[str]) -> int:
    names = LONG if names == ["--long"] else names or QUICK
    if unknown := set(names) - set(NAMES):
        sys.exit(f"no such benchmark: {', '.join(sorted(unknown))} (there are: {', '.join(NAMES)})")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    print("| Measure | Ours | Baseline | | Ratio | At most |\n|---|---|---|---|---|---|")
    missed = 0
    for name in names:
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            for row in importlib.import_module(f"benchmarks.{name}").run(Path(scratch)):
                print(_line(row), flush=True)
                missed += not row.met
        print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
