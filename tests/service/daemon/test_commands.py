"""`brief`, `watch` and `mcp`, with a daemon and without."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from ambient_awareness import Awareness
from tests.actors.loopback import Server

pytestmark = pytest.mark.slow

MAIN = ["-c", "from ambient_awareness.cli import main; main()"]
WITHOUT_CLICK = "import sys; sys.modules['click'] = None; " + MAIN[1]


@pytest.fixture
def own_tools(project, tmp_path):
    """An environment in which the project's virtual environment is active."""
    (project.path / "pyproject.toml").write_text("[project]\nname = 'shop'\nversion = '1'\n")
    venv = project.path / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (venv / "bin" / "frobnicate").touch(0o755)
    return os.environ | {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{os.environ['PATH']}"}


def test_a_warm_brief_needs_no_click(project, python, tmp_path):
    project.start()
    project.emit("deploy")
    (project.path / "src").mkdir()
    for cwd, *words in [
        (project.path / "src",),
        (project.path, "--profile", "coding"),
        (tmp_path, project.path, f"--store={project.store}"),
    ]:
        assert "deploy failed" in python(WITHOUT_CLICK, "brief", *words, cwd=cwd).stdout
    said = python(WITHOUT_CLICK, "brief", "--format", "json", cwd=project.path).stdout
    assert "tasks" in json.loads(said)["sections"]


def test_a_warm_brief_has_an_edit_made_just_before(project, line):
    project.start()
    (project.path / "new.txt").touch()
    assert "new.txt" in line(project.out("brief", "--profile", "coding"), "Git")


@pytest.mark.parametrize("words", [["--profile", "odd"], ["--format=odd"], ["--store"], ["--odd"]])
def test_a_warm_brief_refuses_what_a_cold_one_does(project, words):
    cold = project.run("brief", *words)
    project.start()
    warm = project.run("brief", *words)
    assert (warm.returncode, warm.stderr) == (2, cold.stderr)


def test_a_warm_brief_speaks_of_the_config_files_as_a_cold_one_does(project, user_config):
    (project.path / ".ambient.toml").write_text("remember = false")
    project.start()
    assert "not applied: remember" in project.run("brief").stderr
    user_config.write_text("tick_seconds = 'often'")
    project.start()
    done = project.run("brief")
    assert done.returncode == 2 and "config.toml:1" in done.stderr


def test_a_brief_with_its_own_settings_has_the_daemons_tasks_and_news(project, line):
    daemon = project.start()
    project.emit("deploy")
    text = project.out("brief", "--max-tokens", "900")
    assert "deploy failed" in line(text, "Tasks") and "deploy" in line(text, "Since last chat")
    assert project.status()["holds_store"] and project.daemons() == [daemon]


def test_another_folder_never_gets_this_projects_answer(project, tmp_path):
    project.start()
    (other := tmp_path / "other").mkdir()
    text = project.out("brief", other, "--store", project.store, "--profile", "coding")
    assert f"Here: {other}" in text and "Begin" not in text


def test_each_caller_has_its_own_virtual_environment(project, own_tools, line):
    assert "not active" not in line(project.hook(env=own_tools), "Run")
    assert "not active" in line(project.hook(), "Run")
    assert "not active" in line(project.out("brief", "--profile", "coding"), "Run")
    assert "not active" not in line(project.out("brief", "--profile=coding", env=own_tools), "Run")


def test_status_and_record_read_the_users_config(project, user_config, tmp_path):
    user_config.write_text("sources = ['git']")
    assert [*json.loads(project.out("status", "--format", "json"))["sources"]] == ["git"]
    user_config.write_text("sources = 1")
    assert "config.toml:1" in project.run("record", tmp_path / "day.jsonl").stderr


def test_status_says_when_each_agents_hook_last_ran(project, line):
    project.hook()
    text = project.out("status")
    assert "last ran" in line(text, "claude-code") and line(text, "codex") == "not set up"


@contextmanager
def watching(project, *words):
    command = [sys.executable, *MAIN, "watch", *words]
    with subprocess.Popen(command, cwd=project.path, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield lambda text: next(row for row in process.stdout if text in row)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 0
        finally:
            process.kill()


@pytest.mark.not_on_windows("Windows cannot send SIGINT to one process")
def test_watch_shows_tasks_as_the_store_changes_hands(project):
    def fail(name):
        project.out("emit", "task", f"name={name}", "status=failed")
        return read_until(f"{name} failed")

    with watching(project) as read_until:
        read_until("main")
        assert fail("spooled").startswith("Tasks: ")
        with Awareness(project.path, store=project.store) as host:
            assert "spooled failed" in host.briefing().text
            host.emit({"kind": "task", "name": "hosted", "status": "failed"})
            read_until("hosted failed")
        assert project.daemons() == []
        project.start()
        assert "spooled failed" in fail("warm")
        project.out("daemon", "stop")
        assert "warm failed" in fail("after")


@pytest.mark.not_on_windows("Windows cannot send SIGINT to one process")
def test_watch_shows_a_servers_tasks(project, server):
    with watching(project, "--store", server.store) as read_until:
        read_until("main")
        project.out("emit", "task", "name=deploy", "status=failed", "--store", server.store)
        read_until("Tasks: deploy failed")


def test_a_brief_says_that_it_passed_over_a_server_of_another_version(project, server, python):
    older = "from ambient_awareness.link import server; server.__version__ = '9'; "
    done = python(older + MAIN[1], "brief", project.path, "--store", server.store)
    assert done.returncode == 0 and "Git: main" in done.stdout
    assert "is not a server of this version, 9" in done.stderr


def with_mcp(project, talk, env=None):
    async def run():
        server = StdioServerParameters(
            command=sys.executable,
            args=[*MAIN, "mcp"],
            cwd=project.path,
            env=dict(env or os.environ),
        )
        async with asyncio.timeout(50), Client(stdio_client(server)) as client:

            async def call(name, /, **arguments):
                return (await client.call_tool(name, arguments)).content[0].text

            await talk(client, call)

    asyncio.run(run())


def test_mcp_says_when_to_call_each_tool_and_that_none_writes(project):
    async def talk(client, call):
        tools = (await client.list_tools()).tools
        assert len(tools) == 10
        for tool in tools:
            assert tool.annotations.read_only_hint and f"- {tool.name} " in client.instructions
        assert "main" in await call("briefing")

    with_mcp(project, talk)
    assert project.daemons() == []


def test_mcp_follows_the_config(project, user_config):
    async def talk(client, call):
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["briefing", "wait_for_news"]
        assert "list_folder" not in client.instructions and "main" not in await call("briefing")

    user_config.write_text("profile = 'customer'")
    with_mcp(project, talk)


def test_mcp_asks_the_daemon_with_its_own_path_and_outlasts_a_hung_one(project, own_tools):
    async def talk(client, call):
        assert "deploy failed" in await call("briefing")
        assert json.loads(await call("status"))["store"]["state"] == "ok"  # A pass would have none.
        assert ".venv/bin/frobnicate" in await call("is_installed", name="frobnicate")
        daemon.suspend()
        assert "a.txt" in await call("list_folder")

    daemon = project.start()
    project.emit("deploy")
    with_mcp(project, talk, own_tools)
    assert project.daemons() == [daemon]


def test_a_hook_with_no_daemon_downloads_no_calendar(project, user_config, request):
    request.addfinalizer((server := Server(404)).stop)
    user_config.write_text(f'daemon = false\n[calendars.work]\nurl = "{server.url}/a.ics"\n')
    assert "Git: " in project.hook() and not server.requests
    assert "HTTP 404" in project.run("brief").stderr


def test_what_the_daemon_answers_imports_no_more_than_it_needs(project, python):
    def run(lacking, *words, **options):
        code = f"import sys; sys.modules['{lacking}'] = None; {MAIN[1]}"
        done = python(code, *words, cwd=project.path, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    project.start()
    run("pydantic", "emit", "fact", "name=Plan", "text=gold")
    start = {"hook_event_name": "SessionStart", "session_id": "a", "cwd": str(project.path)}
    assert "gold" in run("pydantic", "hook", "claude-code", input=json.dumps(start))
    assert "facts" in json.loads(run("pykka", "status", "--format=json"))["populated"]
