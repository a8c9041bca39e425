"""How much of what coding agents ask the `coding` briefing answers, and in how many real tokens.

A fact's weight is the sum of the shares of trajectories that probed for it, in three public sets:
`entireio/cli`, Terminal-Bench and SWE-bench. Its score is the share of a real command's answer
that the briefing holds. The config is the default one, so the pull request scores nothing.
"""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from unittest.mock import patch

from llama_models.llama3.tokenizer import Tokenizer

from ambient_awareness import Awareness
from ambient_awareness.renderers.tokens import count_tokens
from benchmarks import projects
from benchmarks.footprint import wait_until_read
from benchmarks.measuring import Row, git, make_repository
from benchmarks.projects import Project

_LISTEN = """
import socket, sys
print((server := socket.create_server(("127.0.0.1", 0))).getsockname()[1], flush=True)
sys.stdin.read()
"""
WEIGHTS = {
    "main subfolders": 37 + 61 + 87,
    "top": 2 + 81 + 53,
    "tool on PATH": 3 + 36 + 5,
    "package installed": 29 + 8,
    "test runner": 2 + 16,
    "which Python": 11 + 5,
    "last commits": 30 + 3,
    "what the branch adds": 21,
    "uncommitted files": 18 + 2 + 1,
    "pull request": 19 + 13,
    "working directory": 3 + 15 + 1,
    "commands": 9 + 1 + 2,
    "changed since": 9,
    "background job": 2 + 9,
    "stashes": 6 + 2,
    "how to install": 4.5,
    "OS and user": 4.5,
    "ports": 4.5,
}


def run(scratch: Path) -> Iterator[Row]:
    tokenizer = Tokenizer.get_instance()
    made = [
        projects.python_project(scratch / "small", modules=6, subpackages=0),
        projects.python_project(scratch / "shop", modules=16, subpackages=3),
        projects.node_project(scratch / "web", modules=16),
    ]
    monorepo = make_repository(scratch / "monorepo", 100_000)
    tokens = []
    environ = {"PATH": projects.programs(scratch / "bin"), "HOME": str(scratch)}
    with patch.dict(os.environ, environ, clear=True):
        for project in made:
            text, scores = _scored(project)
            print(text, {k: round(v, 2) for k, v in scores.items() if v < 1}, file=sys.stderr)
            asked = sum(WEIGHTS[fact] for fact in scores)
            answered = 100 * sum(WEIGHTS[fact] * each for fact, each in scores.items()) / asked
            yield Row(
                f"demand that is answered, {project.name}", answered, "all", 100, None, "%", 0.8
            )
            tokens.append(len(tokenizer.encode(text, bos=False, eos=False)))
            yield Row(
                "its tokens, by Llama 3's tokenizer", tokens[-1], "the aim", 300, None, "tokens"
            )
        yield Row("the median of those tokens", median(tokens), "the aim", 300, 1, "tokens")
        with Awareness(monorepo) as aware:
            wait_until_read(aware)
            aware.flush(60)
            text, ceiling = aware.briefing(profile="coding").text, aware.state.settings.max_tokens
    assert "100000 files" in text, text
    what = "the coding briefing of 100,000 files"
    yield Row(what, count_tokens(text), "the ceiling", ceiling, 1, "tokens")


def _scored(project: Project) -> tuple[str, dict[str, float]]:
    with ExitStack() as stack:
        port = (job := stack.enter_context(ExitStack())).enter_context(_listening(project.path))
        aware = stack.enter_context(Awareness(project.path, config={"profile": "coding"}))
        with aware.turn("Hello") as first:
            text = first.context
        scores = dict(_of_a_first_turn(project, text), ports=f"Listening: {port} " in text)
        job.close()
        (project.path / "notes.txt").write_text("Edited\n")
        git(project.path, "switch", "-c", "other")
        aware.tick()
        news = aware.turn("Again", since=first.mark).context.partition("Since last chat:")[2]
    scores["changed since"] = _share(["branch other", "notes.txt"], news.__contains__)
    # Of a job that listens and one that does not, only the first is seen without `ambient run`.
    scores["background job"] = (str(port) in news) / 2
    return text, scores | {"pull request": "\nPR: " in text}


def _of_a_first_turn(project: Project, text: str) -> Iterator[tuple[str, float]]:
    lines = dict(row.split(": ", 1) for row in text.splitlines()[1:])
    here, runs, status, commits = (lines.get(n, "") for n in ("Here", "Run", "Git", "Commits"))
    paths = {p for part in re.sub(r" (?=\(\d|file)", "", here).split() for p in _expanded(part)}
    listed = project.git("ls-files", "--cached", "--others", "--exclude-standard")

    def named(folder: str) -> float:
        children = {p[len(folder) :].split("/")[0] for p in listed if p.startswith(folder)}
        shown = {p[len(folder) :].split("/")[0] for p in paths if p.startswith(folder)}
        return _share((name for name in children if name[0] != "."), shown.__contains__)

    yield "main subfolders", (named(f"{project.source}/") + named("tests/")) / 2
    yield "top", named("")
    absent = re.findall(r"\w+", runs.partition("not on PATH:")[2].partition(" | ")[0])
    yield "tool on PATH", _share(projects.ABSENT_TOOLS, absent.__contains__)
    missing, installed, undeclared = project.packages
    lacks = re.findall(r"lacks ([^|;]*)", runs)
    is_exact = lacks and missing in lacks[0] and installed not in lacks[0]
    yield "package installed", (2 * bool(is_exact) + (undeclared in runs)) / 3
    if project.python:
        version = subprocess.check_output([project.python, "-V"], text=True).split()[1]
        yield "test runner", "has pytest" in runs
        yield "which Python", f"python {version} in .venv, not active" in runs
    yield "last commits", _share(project.git("log", "-3", "--format=%h %s"), commits.__contains__)
    own = project.git("log", "main..", "--format=%h")
    is_counted = f"{len(own)} ahead of main" in status
    yield (
        "what the branch adds",
        is_counted * _share(own, "".join(commits.split("; ")[: len(own)]).__contains__),
    )
    changed = [row[3:] for row in project.git("status", "--porcelain")]
    yield "uncommitted files", _share(changed, status.__contains__)
    yield "working directory", here.startswith(f"{project.path} ")
    yield "commands", _share(project.commands, runs.__contains__)
    yield "stashes", f"{len(project.git('stash', 'list'))} stash" in status
    yield "how to install", project.install in runs
    system = platform.freedesktop_os_release()["NAME"].split()[0]
    yield "OS and user", system in here and ("as root" in here) == (os.geteuid() == 0)


def _expanded(part: str) -> set[str]:
    if not (inner := re.search(r"\{([^{}]*)\}", part)):
        return {part}
    options = (part[: inner.start()] + each + part[inner.end() :] for each in inner[1].split(","))
    return {path for option in options for path in _expanded(option)}


def _share(items: Iterable[str], is_known: Callable[[str], bool]) -> float:
    known = [is_known(each) for each in items]
    return sum(known) / len(known)


@contextmanager
def _listening(folder: Path) -> Iterator[int]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _LISTEN], cwd=folder, **pipes) as server:
        yield int(server.stdout.readline())
