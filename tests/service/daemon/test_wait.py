"""`ambient wait`, and the MCP tool that waits."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.service.daemon.test_commands import MAIN, with_mcp

pytestmark = pytest.mark.slow


@pytest.fixture
def begin(project):
    """Starts the command, and returns once it has said that it waits."""

    def begin(*words, **options):
        command, pipe = [sys.executable, *MAIN, "wait", *words], subprocess.PIPE
        options |= {"cwd": project.path, "stdout": pipe, "stderr": pipe, "text": True}
        process = stack.enter_context(subprocess.Popen(command, **options))
        stack.callback(process.kill)
        assert process.stderr.readline().startswith("Waiting for news.")
        return process

    with ExitStack() as stack:
        yield begin


def test_it_prints_only_what_happens_after_its_start(project, begin):
    project.start()
    project.emit("earlier")
    waiting = begin()
    project.emit("deploy")
    said = waiting.stdout.read()
    assert waiting.wait() == 0 and "Since last chat: deploy failed\n" in said
    assert "deploy failed" in project.hook()  # It has drained nothing.


def test_it_starts_the_daemon_and_heeds_only_its_sections(project, begin, git):
    waiting = begin("--for", "git", "--for", "pr")
    project.emit("deploy")
    git("commit", "--allow-empty", "-m", "a colleague's")
    said = waiting.stdout.read()
    assert waiting.wait() == 0 and "new commit" in said and "deploy" not in said


def test_with_no_daemon_it_watches_by_itself(project, begin, git):
    waiting = begin(env=os.environ | {"AMBIENT_DAEMON": "0"})
    git("commit", "--allow-empty", "-m", "a colleague's")
    assert "new commit" in waiting.stdout.read() and not project.is_running()


def test_when_the_time_is_up_it_says_how_things_stood(project):
    project.start()
    project.emit("earlier")
    done = project.run("wait", "--for", "git", "--timeout", "0.2")
    assert (done.returncode, done.stdout) == (1, "")
    assert "No news in 0.2 s. At the start:\nGit: " in done.stderr


def test_an_unknown_section_is_refused(project):
    done = project.run("wait", "--for", "prs")
    assert done.returncode == 2 and "'prs'" in done.stderr and "'pr'" in done.stderr


def test_the_commit_of_the_agent_that_started_it_does_not_end_it(project, begin, git):
    def hook(moment):
        given = {"hook_event_name": moment, "session_id": "one", "cwd": str(project.path)}
        given |= {"tool_name": "Bash", "tool_use_id": "1", "tool_response": {}}
        given["tool_input"] = {"command": "git commit --allow-empty -m mine"}
        project.out("hook", "claude-code", input=json.dumps(given))

    project.start()
    project.hook(session="one")
    waiting = begin()
    hook("PreToolUse")
    git("commit", "--allow-empty", "-m", "mine")
    hook("PostToolUse")
    with pytest.raises(subprocess.TimeoutExpired):
        waiting.wait(1)
    project.emit("deploy")
    assert "deploy failed" in waiting.stdout.read()


def test_the_mcp_tool_waits_and_leaves_the_others_free(project):
    async def talk(client, call):
        assert await call("wait_for_news", seconds=0) == "No news in 0 s."
        assert "'nots'" in await call("wait_for_news", sections=["nots"])
        waiting = asyncio.create_task(call("wait_for_news", sections=["tasks"]))
        assert "main" in await call("briefing")
        while not (await asyncio.wait([waiting], timeout=0.5))[0]:
            await asyncio.to_thread(project.emit, os.urandom(4).hex())
        assert "failed" in waiting.result()

    project.start()
    with_mcp(project, talk)
