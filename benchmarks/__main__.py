"""Run the benchmarks and print one Markdown table. Exits with 1 when a target is missed."""

import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import Row

NAMES = [
    *("turns", "throughput", "startup", "hook", "tokens", "replaying", "recall", "baseline"),
    *("demand", "serving", "fleet", "users", "problems", "idle", "workspace", "busy", "masking"),
    *("restart", "collisions", "alone", "logs", "containers", "kubernetes"),
    *("incidents", "replicas", "waiting", "calendars", "ways"),
]
ON_REQUEST = ["calm"]  # It takes an hour.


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
    known = [*NAMES, *ON_REQUEST]
    if unknown := set(names) - set(known):
        sys.exit(f"no such benchmark: {', '.join(sorted(unknown))} (there are: {', '.join(known)})")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    print("| Measure | Ours | Baseline | | Ratio | At most |\n|---|---|---|---|---|---|")
    missed = 0
    for name in names or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            for row in importlib.import_module(f"benchmarks.{name}").run(Path(scratch)):
                print(_line(row), flush=True)
                missed += not row.met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
