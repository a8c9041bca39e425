"""The Claude Code hook as a whole process, with a server and without."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measuring import Row, make_repository, timed

_AMBIENT = [sys.executable, "-c", "from ambient_awareness.cli import main; main()"]


def run(scratch: Path) -> Iterator[Row]:
    project, store = make_repository(scratch / "project", 200), scratch / "store"
    env = {k: v for k, v in os.environ.items() if not k.startswith(("AMBIENT_", "CLAUDE_"))}
    given = {"hook_event_name": "UserPromptSubmit", "session_id": "a", "prompt": "Hello"}
    call = partial(subprocess.run, capture_output=True, text=True, cwd=project, env=env)

    def hook() -> None:
        done = call([*_AMBIENT, "hook", "claude-code", f"--store={store}"], input=json.dumps(given))
        assert "[Awareness" in done.stdout, done.stderr

    def medians(runs: int) -> tuple[float, str, float]:
        bare = partial(call, [sys.executable, "-c", "pass"])
        ours, bases = zip(*((timed(hook), timed(bare)) for _ in range(runs)), strict=True)
        return statistics.median(ours), "`python -c pass`", statistics.median(bases)

    command = [*_AMBIENT, "serve", str(project), "--port=0", f"--store={store}"]
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as server:
        try:
            while not (store / "server").exists() and server.poll() is None:
                time.sleep(0.05)
            yield Row("The hook, with a server", *medians(31), 6)
        finally:
            server.terminate()
    yield Row("The hook, with no server", *medians(3))
