"""The first hook in a large project, when its daemon starts on no store and on a full one."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measuring import Row, make_repository

_FILES = 100_000
_ROUNDS = 4


def run(scratch: Path) -> Iterator[Row]:
    project = make_repository(scratch / "project", _FILES)
    env = {"HOME": str(scratch), "PATH": os.environ["PATH"]}
    call = partial(subprocess.run, capture_output=True, text=True, cwd=project, env=env, check=True)
    ambient = [sys.executable, "-c", "from ambient_awareness.cli import main; main()"]

    def hook() -> str:
        given = {"hook_event_name": "SessionStart", "session_id": os.urandom(4).hex()}
        return call([*ambient, "hook", "claude-code"], input=json.dumps(given)).stdout

    def start() -> tuple[float, bool]:
        """How long the first hook takes, and whether it is answered. It leaves a full store."""
        began = time.perf_counter()
        try:
            is_answered, took = bool(hook()), time.perf_counter() - began
            while not _has_read_all(call([*ambient, "brief", "--format", "json"]).stdout):
                time.sleep(1)
        finally:
            call([*ambient, "daemon", "stop"])
        return took, is_answered

    firsts, restarts = [], []
    for _ in range(_ROUNDS):
        shutil.rmtree(scratch / ".local", ignore_errors=True)
        firsts.append(start())
        restarts += start(), start()
    first, again = (statistics.median(took for took, _ in each) for each in (firsts, restarts))
    yield Row("the daemon's restart on 100,000 files", again, "its first start", first, 1)
    answered = sum(is_answered for _, is_answered in restarts)
    yield Row("restarts whose first hook is answered", answered, "all", len(restarts), None, "", 1)


def _has_read_all(briefing: str) -> bool:
    data = json.loads(briefing)
    return not data["stale"] and "git" in data["sections"]
