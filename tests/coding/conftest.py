import itertools
import json
import os
import subprocess
import time

import pytest

from ambient_awareness import Awareness
from ambient_awareness.coding.answer import answer

_IDS = itertools.count()


class Agent:
    """One conversation of a coding agent, whose tools really run in the project."""

    def __init__(self, aware, path, **request):
        self.aware, self.path, self.session = aware, path, {}
        self.call = {"conversation": f"c{next(_IDS)}"} | request.pop("call", {})
        self.request = {
            "project": str(path),
            "environ": {"PATH": os.environ["PATH"]},
            "profile": "coding",
            "agent": "codex",
            "pid": 0,
            "guard": "hold",
            "mute": [],
            "keep_prompts": False,
            "knows_place": False,
        } | request

    def hook(self, moment, **call):
        call = {"moment": moment, "cwd": str(self.path)} | self.call | call
        reply = answer(self.aware, self.request | {"call": call, "session": self.session})
        self.session = json.loads(json.dumps(reply["session"]))
        return reply.get("held") or reply["text"]

    def prompt(self, text="Go on"):
        self.hook("end")
        return self.hook("prompt", text=text)

    def use(self, work, meanwhile=None, is_announced=True, **tool):
        tool["id"] = str(next(_IDS))
        _let_the_clock_move()
        if is_announced and (held := self.hook("before", tool=tool)):
            return held
        result = work()
        if meanwhile:
            meanwhile()
        return self.hook("after", tool=tool | (result if isinstance(result, dict) else {}))

    def edit(self, name, text="by the agent", **options):
        return self.use(lambda: (self.path / name).write_text(text), edits=[name], **options)

    def run(self, command, **options):
        return self.use(lambda: shell(command, self.path), command=command, **options)

    def read(self, *names, **tool):
        return self.hook("after", tool={"id": str(next(_IDS)), "reads": names} | tool)


def shell(command, folder):
    names = {f"GIT_{a}_{b}": "t" for a in ("AUTHOR", "COMMITTER") for b in ("NAME", "EMAIL")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    words, env = ["bash", "-c", command], os.environ | names
    done = subprocess.run(words, cwd=folder, env=env, check=False, **pipes)
    return {"output": done.stdout, "exit_code": done.returncode}


def rows(text):
    """Without the header, and without the lines that say how things stand."""
    standing = ("[", "Git:", "Commits:", "Here:", "Run:", "Tests:", "Others:")
    return [row for row in text.splitlines() if not row.startswith(standing)]


def _let_the_clock_move():
    """Starting a hook's process takes longer than a file's time lags the clock. This is quicker."""
    time.sleep(0.015)


@pytest.fixture
def watching(git):
    config = {"sources": ["git", "files", "project", "tests", "ports"]}
    with Awareness(git.path, config=config) as aware:
        yield aware


@pytest.fixture
def new_agent(watching, git):
    return lambda **request: Agent(watching, git.path, **request)


@pytest.fixture
def news(line):
    return lambda text: line(text, "Meanwhile" if text.startswith("[Update") else "Since last chat")


@pytest.fixture
def outside(git):
    """Runs a command line that no hook hears of, a moment after the last hook."""

    def outside(command):
        _let_the_clock_move()
        assert shell(command, git.path)["exit_code"] == 0

    return outside


@pytest.fixture
def other(new_agent):
    """A second agent in the same checkout."""
    other = new_agent(agent="gemini")
    other.prompt()
    return other


@pytest.fixture
def agent(new_agent):
    agent = new_agent()
    assert "Git: main" in agent.prompt()
    return agent


@pytest.fixture
def in_worktree(git, tmp_path):
    git("worktree", "add", "-b", "side", path := tmp_path.resolve() / "fix-login")
    with Awareness(path, config={"sources": ["git", "files"]}) as aware:
        agent = Agent(aware, path, agent="claude-code")
        agent.prompt()
        yield agent
