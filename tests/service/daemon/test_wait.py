"""`ambient wait`, and the MCP tool that waits."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.actors.sources.forge.github import GitHub
from tests.rigs.postgres import Line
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


@pytest.fixture
def github(git, user_config):
    """The project's forge. `open_with` opens a pull request whose one check stands like that."""

    def open_with(conclusion):
        head = git("rev-parse", "HEAD").strip()
        github.open(41, "acme:fix", head)
        github.run("lint", conclusion)

    github = GitHub()
    github.open_with = open_with
    git("remote", "add", "origin", "git@127.0.0.1:acme/shop.git")
    git("switch", "-c", "fix")
    user_config.write_text(f'[forge]\nurl = "{github.url}"\ninterval = 1\n')
    yield github
    github.stop()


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


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["prs"], "'pr'"),
        (["pr"], "[forge]"),
        (["git", "--profile", "ops"], "profile 'ops'"),
        (["files", "--for", "containers"], "sections that wake: alerts,"),
    ],
)
def test_a_wait_that_could_never_end_is_refused(project, words, cause):
    done = project.run("wait", "--timeout", "0", "--for", *words)
    assert done.returncode == 2 and cause in done.stderr


def test_a_new_pull_request_does_not_end_it_and_cancelled_checks_do(github, project, begin, until):
    waiting, second = begin("--for", "pr"), begin("--for", "pr")
    github.open_with(None)
    until(lambda: "1 pending" in project.ask("brief")["text"])
    with pytest.raises(subprocess.TimeoutExpired):
        waiting.wait(1)
    github.run("lint", "cancelled")
    assert "checks: 1 cancelled" in waiting.stdout.read()
    assert "checks: 1 cancelled" in second.stdout.read()


@pytest.mark.parametrize("daemon", ["1", "0"])
def test_checks_that_ended_before_it_began_end_one_wait(github, project, git, daemon):
    def wait(seconds):
        environ = os.environ | {"AMBIENT_DAEMON": daemon}
        return project.run("wait", "--for", "pr", "--timeout", seconds, env=environ)

    github.open_with("failure")
    git("commit", "--allow-empty", "-m", "not the one that was checked")
    assert wait("0").returncode == 1
    git("reset", "HEAD~")
    assert "checks: lint failed" in wait("30").stdout
    assert wait("0").returncode == 1


def test_a_failure_ends_one_wait_and_the_other_checks_the_next(github, project, begin):
    github.open_with(None)
    github.run("tests", None)
    waiting = begin("--for", "pr")
    github.run("lint", "failure")
    assert "lint failed, 1 pending" in waiting.stdout.read()
    waiting = begin("--for", "pr")
    github.run("tests", "success")
    assert "lint failed, 1 passed" in waiting.stdout.read()


def test_it_loses_nothing_when_the_daemon_is_killed(project, begin):
    daemon, waiting = project.start(), begin("--for", "tasks", "--timeout", "40")
    with pytest.raises(subprocess.TimeoutExpired):
        waiting.wait(1)
    waiting.send_signal(signal.SIGSTOP)
    daemon.kill()
    project.out("emit", "task", "name=deploy", "status=failed")
    waiting.send_signal(signal.SIGCONT)
    assert "deploy failed" in waiting.stdout.read()


def test_it_hears_what_a_host_stored_once_the_store_is_back(project, begin, make):
    waiting = begin("--for", "tasks", "--timeout", "40")
    with make(project.path, store=project.store, clock=None) as host:
        with pytest.raises(subprocess.TimeoutExpired):
            waiting.wait(3)
        host.emit({"kind": "task", "name": "deploy", "status": "failed"})
    assert "deploy failed" in waiting.stdout.read()


def test_it_goes_on_at_the_daemon_when_the_server_stops(server, project, begin):
    waiting = begin("--store", server.store, "--for", "tasks", "--timeout", "60")
    server.process.terminate()
    server.process.wait()
    project.out("emit", "--store", server.store, "task", "name=deploy", "status=failed")
    assert "deploy failed" in waiting.stdout.read()


def test_it_waits_on_a_database_and_through_its_outage(postgres, begin, make):
    with Line(postgres) as line, make(store=(store := line.new_store()), clock=None) as host:
        waiting = begin("--store", store, "--timeout", "60")
        line.open.clear()
        line.cut()
        with pytest.raises(subprocess.TimeoutExpired):
            waiting.wait(3)
        line.open.set()
        host.emit({"kind": "task", "name": "deploy", "status": "failed"})
        assert "deploy failed" in waiting.stdout.read()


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
