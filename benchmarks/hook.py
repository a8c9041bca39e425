"""Hooks and a warm `ambient brief` as whole processes, from an installed package."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from benchmarks.measuring import Row, make_repository, timed
from benchmarks.startup import install

_AT_ONCE = 20
_ROUNDS = 201


def run(scratch: Path) -> Iterator[Row]:
    programs, project = install(scratch), make_repository(scratch / "project", 200)
    (project / ".ambient.toml").write_text("max_tokens = 600\n")
    env = {"HOME": str(scratch), "PATH": os.environ["PATH"]}
    call = partial(subprocess.run, capture_output=True, text=True, cwd=project, env=env, check=True)
    ambient, edited = programs / "ambient", project / "edited.py"
    tool = {"tool_name": "Write", "tool_input": {"file_path": str(edited)}, "tool_use_id": "1"}

    def hook(event: str, session: object = "a", **fields: object) -> str:
        given = {"hook_event_name": event, "session_id": str(session), "cwd": str(project)}
        return call([ambient, "hook", "claude-code"], input=json.dumps(given | fields)).stdout

    def prompt() -> None:
        assert hook("UserPromptSubmit", prompt="Hello") == ""

    def edit() -> None:
        hook("PreToolUse", **tool)
        edited.write_text(str(time.time()))

    def after_edit() -> None:
        assert hook("PostToolUse", **tool) == ""

    def brief() -> None:
        assert "Git: " in call([ambient, "brief"]).stdout

    def medians(work: Callable[[], None], runs: int, first: Callable[[], None] = lambda: None):
        bare = partial(call, [programs / "python", "-c", "pass"])
        rounds = [(first(), timed(work), timed(bare))[1:] for _ in range(runs)]
        ours, bases = map(statistics.median, zip(*rounds, strict=True))
        return ours, "python -c pass", bases

    try:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            told = list(pool.map(partial(hook, "SessionStart"), ["a", *range(1, _AT_ONCE)]))
        briefed = sum("Git: " in each for each in told)
        yield Row("hooks at once on a cold project, briefed", briefed, "all", _AT_ONCE, None, "", 1)
        yield Row("the processes that they leave", _daemons(programs), "one", 1, 1, "", 1)
        hook("UserPromptSubmit"), hook("Stop")  # The first briefing may have said "still reading".
        yield Row("a warm hook, at a quiet prompt", *medians(prompt, _ROUNDS), 2)
        yield Row("a warm hook, after the agent's edit", *medians(after_edit, _ROUNDS, edit), 2)
        yield Row("a warm ambient brief", *medians(brief, _ROUNDS), 3)
    finally:
        call([ambient, "daemon", "stop"], check=False)
    env["AMBIENT_DAEMON"] = "0"
    hook("UserPromptSubmit"), hook("Stop")
    yield Row("a hook with no daemon", *medians(prompt, 5))
    serve = [sys.executable, "-c", "from ambient_awareness.cli import main; main()", "serve"]
    with subprocess.Popen(
        [*serve, "--port=0"], cwd=project, env=env, stderr=subprocess.DEVNULL
    ) as server:
        try:
            while not any(scratch.glob(".local/state/*/*/server")) and server.poll() is None:
                time.sleep(0.05)
            yield Row("a hook with ambient serve", *medians(prompt, _ROUNDS), 6)
        finally:
            server.terminate()


def _daemons(programs: Path) -> int:
    count = 0
    for process in psutil.process_iter():
        with suppress(psutil.Error, IndexError):
            count += process.cmdline()[0].startswith(str(programs))
    return count
