"""Hooks and a warm `ambient brief` as whole processes, from an installed package."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

import psutil

from benchmarks.measuring import Row, make_repository, timed
from benchmarks.startup import install

_AT_ONCE = 20
_ROUNDS = 201
_SIZES = {200: 101, 100_000: 41}  # The rounds for each number of files.
_READ, _EDITED = 100, 50
_CODE = "".join(f"def double_{n}(value):\n    return 2 * value + {n}\n\n\n" for n in range(100))


def run(scratch: Path) -> Iterator[Row]:
    programs = install(scratch)
    yield from _alone(programs, scratch)
    for files, rounds in _SIZES.items():
        yield from _at_work(programs, scratch / str(files), files, rounds)


def _alone(programs: Path, scratch: Path) -> Iterator[Row]:
    project = make_repository(scratch / "project", 200)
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


def _at_work(programs: Path, home: Path, files: int, rounds: int) -> Iterator[Row]:
    """A conversation that has read and edited many files, beside another agent that has edited."""
    project = make_repository(home / "project", files)
    env = {"HOME": str(home), "PATH": os.environ["PATH"]}
    call = partial(subprocess.run, capture_output=True, text=True, cwd=project, env=env, check=True)
    ambient, ids = programs / "ambient", count()
    *paths, theirs = sorted(project.glob("package0/*/*.py"))[: _READ + 1]
    times: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def hook(event: str, agent: str = "claude-code", row: str = "", **fields: object) -> str:
        given = {"hook_event_name": event, "session_id": agent, "cwd": str(project)} | fields
        start = time.perf_counter()
        told = call([ambient, "hook", agent], input=json.dumps(given)).stdout
        if row:
            took = time.perf_counter() - start
            times[row].append((took, timed(lambda: call([programs / "python", "-c", "pass"]))))
        return told

    def tool(name: str, **asked: object) -> dict[str, Any]:
        return {"tool_name": name, "tool_input": asked, "tool_use_id": str(next(ids))}

    def edit(path: Path, before: str = "", after: str = "") -> str:
        used = tool("Edit", file_path=str(path))
        told = hook("PreToolUse", row=before, **used)
        # As Claude Code writes, under another name first.
        (draft := path.with_suffix(".py.tmp.1")).write_text(f"{_CODE}VALUE = {time.time()}\n")
        draft.replace(path)
        return told + hook("PostToolUse", row=after, **used)

    def read(path: Path, after: str = "") -> str:
        return hook("PostToolUse", row=after, **tool("Read", file_path=str(path)))

    try:
        while f", {files} files" not in (told := hook("SessionStart")) or "out of date" in told:
            time.sleep(0.5)
        hook("SessionStart", "codex")
        patch = tool("apply_patch", command=f"*** Begin Patch\n*** Update File: {theirs}\n")
        hook("PreToolUse", "codex", **patch)
        theirs.write_text("VALUE = None\n")
        hook("PostToolUse", "codex", **patch)
        assert f"{theirs.name}" in hook("UserPromptSubmit").partition("Others: codex")[2]
        for path in paths:
            read(path)
        for path in paths[:_EDITED]:
            edit(path)
        for path in islice(cycle(paths[:_EDITED]), rounds):
            assert edit(path, "before an edit", "after an edit") == ""
            assert read(path, "after a read") == ""
            commit = tool("Bash", command=f"git add {path} && git commit -m 'Change a value'")
            assert hook("PreToolUse", row="before git commit", **commit) == ""
            hook("PostToolUseFailure", **commit)  # It is not run, so the edits stay uncommitted.
        assert theirs.name in hook("PreToolUse", **tool("Bash", command="git commit -am All"))
    finally:
        call([ambient, "daemon", "stop"], check=False)
    for row, pairs in times.items():
        ours, bare = map(statistics.median, zip(*pairs, strict=True))
        yield Row(f"a hook {row}, at work in {files:,} files", ours, "python -c pass", bare, 2)


def _daemons(programs: Path) -> int:
    count = 0
    for process in psutil.process_iter():
        with suppress(psutil.Error, IndexError):
            count += process.cmdline()[0].startswith(str(programs))
    return count
