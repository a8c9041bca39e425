"""One agent alone in a real project, which should never be held, and never told of its own work.

It does the jobs of `plays/alone.toml` in a seeded order, as Claude Code and as Codex.

BENCHMARK_PROJECTS  Python or JavaScript repositories to clone, joined as in PATH; else this one
BENCHMARK_CALLS     at least how many calls of tools to make; else 1,000
BENCHMARK_SEED      another order of the jobs
"""

import os
import random
import re
import shlex
import shutil
import tomllib
from collections.abc import Iterator
from itertools import count, product
from pathlib import Path
from typing import Any

from benchmarks.measuring import Row
from benchmarks.plays.agents import Agent, Call, ClaudeCode, Codex
from benchmarks.plays.desk import CHECKOUT, Desk, find_ambient, new_desk, show, steps_of

BOOK = tomllib.loads((Path(__file__).parent / "plays/alone.toml").read_text())


def run(scratch: Path) -> Iterator[Row]:
    ambient = find_ambient(scratch)
    projects = os.environ.get("BENCHMARK_PROJECTS", str(CHECKOUT)).split(os.pathsep)
    shifts = list(product(projects, (ClaudeCode, Codex)))
    wanted = int(os.environ.get("BENCHMARK_CALLS", 1000))
    chance = random.Random(os.environ.get("BENCHMARK_SEED", "0"))
    jobs = _shuffled(chance)
    calls: list[Call] = []
    for number, (project, kind) in enumerate(shifts, 1):
        with new_desk(scratch / str(number), ambient) as desk:
            desk.shell(f"git clone -q --bare {shlex.quote(project)} origin.git\n{BOOK['project']}")
            agent = kind(desk, "project")
            language = _language(desk)
            try:
                while len(calls) + len(agent.calls) < wanted * number / len(shifts):
                    _work(agent, *next(jobs), language, chance)
            finally:
                agent.kill()
            calls += agent.calls
    held, echoes = sum(bool(call.held) for call in calls), sum(map(is_echo, calls))
    yield Row("calls of an agent alone that are held", held, "all", len(calls), 0, "")
    yield Row("those that bring no echo", len(calls) - echoes, "all", len(calls), None, "", 0.99)


def is_echo(call: Call) -> bool:
    """Every update is one, but the briefing of a worktree that the agent has just entered."""
    return bool(call.update) and not (call.step.startswith("cd ../") and "Here:" in call.update)


def _shuffled(chance: random.Random) -> Iterator[tuple[int, str]]:
    """Each job as often as its weight says, and then all of them again."""
    deck = [name for name, job in BOOK["jobs"].items() for _ in range(job.get("weight", 1))]
    numbers = count(1)
    while True:
        for name in chance.sample(deck, len(deck)):
            yield next(numbers), name


def _language(desk: Desk) -> dict[str, Any]:
    """The words for the language that the project has most files of, and those files."""
    listed = desk.shell("git ls-files", "project").splitlines()
    plain = [name for name in listed if re.fullmatch(r"[\w/-]+/\w+\.\w+", name)]
    files = {
        ending: [name for name in plain if name.endswith(f".{ending}")]
        for ending in BOOK["languages"]
    }
    ending = max(files, key=lambda each: len(files[each]))
    if not shutil.which(formatter := BOOK["languages"][ending]["tool"], path=desk.env["PATH"]):
        raise RuntimeError(f"a project of .{ending} files needs {formatter} on PATH")
    return BOOK["languages"][ending] | {"ext": ending, "files": files[ending]}


def _work(
    agent: Agent, number: int, name: str, language: dict[str, Any], chance: random.Random
) -> None:
    job = BOOK["jobs"][name]
    if not all(shutil.which(tool, path=agent.desk.env["PATH"]) for tool in job.get("tools", [])):
        return show(f"LEFT OUT: {name}, which needs {' and '.join(job['tools'])}")
    a, b, c = chance.sample(language["files"], 3)
    words = language | {"a": a, "b": b, "c": c, "folder": os.path.dirname(a)}
    words |= {"base": os.path.basename(a), "up": os.path.relpath(".", words["folder"])}
    script = re.sub(r"<(\w+)>", lambda found: words.get(found[1], found[0]), job["steps"])
    first = len(agent.calls)
    if chance.random() < 0.5:
        agent.play("prompt")
    for step in steps_of(script.replace("<n>", str(number))):
        agent.play(step)
    for call in agent.calls[first:]:
        title = f"{agent.name}, {name}: {call.step}"
        for label, text in [("HOLD", call.held), ("FAILED", call.failure[-300:])]:
            if text:
                show(f"{label}: {title}", text)
        if is_echo(call):
            show(f"ECHO: {title}", call.update)
    return None
