"""`python -m benchmarks.soak [month] [live] [flood]`: one table, and exit 1 on a failure."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.soak import flood, live, month
from benchmarks.soak.checks import Check, collect

_PARTS = ("month", "live", "flood")
Run = Callable[[], Iterator[Check]]


def _runs(options: argparse.Namespace, scratch: Path) -> Iterator[tuple[str, Run]]:
    yield "month", partial(month.run, scratch / "month", options.days)
    yield "live", partial(live.run, scratch / "live", options.seconds)
    for name in flood.FLOODS:
        yield "flood", partial(flood.flood, name, options.count)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(_PARTS)}; all by default")
    parser.add_argument("--days", type=int, default=30, help="of the month")
    parser.add_argument("--seconds", type=int, default=600, help="of the live run")
    parser.add_argument("--count", type=int, default=1_000_000, help="of events in each flood")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(_PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    failed = False
    # A process for each run, so that none grows unseen into memory that another freed.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as scratch, pool:
        for part, run in _runs(options, Path(scratch)):
            if part in (options.parts or _PARTS):
                for check in pool.submit(collect, run).result():
                    verdict = "ok" if check.passed else "FAILED"
                    print(f"{part:6}{check.what:36}{verdict:8}{check.found}", flush=True)
                    failed |= not check.passed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
