import itertools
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
        self.request = {
            "project": str(path),
            "environ": {"PATH": os.environ["PATH"]},
            "profile": "coding",
            "keep_prompts": False,
            "knows_place": False,
        } | request

    def hook(self, moment, **call):
        call = {"moment": moment, "conversation": "c", "cwd": str(self.path)} | call
        reply = answer(self.aware, self.request | {"call": call, "session": self.session})
        self.session = reply["session"]
        return reply["text"]

    def prompt(self, text="Go on"):
        self.hook("end")
        return self.hook("prompt", text=text)

    def use(self, work, meanwhile=None, is_announced=True, **tool):
        tool["id"] = str(next(_IDS))
        _let_the_clock_move()
        if is_announced:
            assert self.hook("before", tool=tool) == ""
        result = work()
        if meanwhile:
            meanwhile()
        return self.hook("after", tool=tool | (result if isinstance(result, dict) else {}))

    def edit(self, name, text="by the agent", **options):
        return self.use(lambda: (self.path / name).write_text(text), edits=[name], **options)

    def run(self, command, **options):
        def work():
            names = {
                f"GIT_{a}_{b}": "t" for a in ("AUTHOR", "COMMITTER") for b in ("NAME", "EMAIL")
            }
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            words, env = ["bash", "-c", command], os.environ | names
            done = subprocess.run(words, cwd=self.path, env=env, check=False, **pipes)
            return {"output": done.stdout, "exit_code": done.returncode}

        return self.use(work, command=command, **options)

    def read(self):
        return self.hook("after", tool={"id": str(next(_IDS))})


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
def agent(new_agent):
    agent = new_agent()
    assert "Git: main" in agent.prompt()
    return agent
