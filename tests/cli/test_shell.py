import asyncio
import json
import signal
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from ambient_awareness.actors.storage import spool

MAIN = ["-c", "from ambient_awareness.cli import main; main()"]
URI = "ambient://briefing"
FAILED = ("emit", "task", "name=tests", "status=failed")


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in ("AMBIENT_STORE", "AMBIENT_URL", "AMBIENT_TOKEN", "CLAUDE_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(params=["alone", "served"])
def store(request, tmp_path):
    served = request.param == "served"
    return request.getfixturevalue("server").store if served else tmp_path / "store"


@pytest.mark.slow
def test_a_run_is_untouched_and_later_heard_with_the_files_changed_since(ambient, git, line):
    script = "cat; echo err >&2; exit 3"
    done = ambient("run", "--name", "tests", "--", "sh", "-c", script, input="in", cwd=git.path)
    assert (done.returncode, done.stdout, done.stderr) == (3, "in", "err\n")
    for name in ("a.txt", "b.txt"):
        (git.path / name).write_text("edited")
    tasks = line(ambient("brief", cwd=git.path).stdout, "Tasks")
    assert tasks.startswith("tests failed") and tasks.endswith("(exit 3), 2 files changed since")


def test_a_run_passes_a_signal_on_and_dies_of_it():
    words = ["run", "--name", "x", "--", "sh", "-c", "echo up; exec sleep 30"]
    with subprocess.Popen([sys.executable, *MAIN, *words], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(20) == -signal.SIGTERM


@pytest.mark.slow
def test_a_report_that_fails_does_not_fail_the_run(ambient, git):
    done = ambient("run", "--name", "x", "--store", git.path / "a.txt", "--", "true")
    assert done.returncode == 0 and "not reported" in done.stderr


@pytest.mark.slow
def test_brief_creates_no_store(ambient, git, tmp_path):
    assert ambient("brief", cwd=git.path).returncode == 0
    assert not (tmp_path / "state").exists()


@pytest.mark.slow
def test_emit_reaches_the_briefing_and_names_a_bad_field(ambient, store, git):
    bad = ambient("emit", "task", "name=x", "status=odd", "--store", store)
    assert bad.returncode == 2 and "status" in bad.stderr
    assert ambient("emit", "task", "name=2024", "status=passed", "--store", store).returncode == 0
    assert "2024 passed" in ambient("brief", git.path, "--store", store).stdout


@pytest.mark.slow
def test_the_spool_is_private_masked_and_without_coordinates(ambient, tmp_path):
    events = [
        {"kind": "heartbeat", "lat": 48.1371, "lon": 11.5754},
        {"kind": "task", "name": "x", "status": "failed", "detail": "password=hunter2hunter2"},
    ]
    assert ambient("emit", "--store", tmp_path, input=json.dumps(events)).stderr == ""
    files = spool.waiting(tmp_path)
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 2
    text = "".join(file.read_text() for file in files)
    assert "48.1371" not in text and "hunter2" not in text


def test_a_full_spool_refuses_and_a_tick_empties_it(make, tmp_path, until, monkeypatch):
    monkeypatch.setattr(spool, "MAX_FILES", 1)
    aware, task = make(store=tmp_path).start(), {"kind": "task", "name": "x", "status": "passed"}
    spool.leave(tmp_path, [task])
    with pytest.raises(OSError, match="at most"):
        spool.leave(tmp_path, [task])
    aware.tick()
    assert "x passed" in aware.briefing().text
    until(lambda: not spool.waiting(tmp_path))


def mcp_client(git, store, *more, **options):
    words = [*MAIN, "mcp", str(git.path), "--store", str(store), "--every", "0.3", *more]
    server = StdioServerParameters(command=sys.executable, args=words)
    return Client(stdio_client(server), **options)


@pytest.mark.slow
def test_an_mcp_client_uses_the_tools_and_hears_of_changes(ambient, git, store):
    async def talk():
        async with asyncio.timeout(50), mcp_client(git, store) as client:
            for name, arguments, expected in [
                ("briefing", {}, "[Awareness"),
                ("status", {}, "sources"),
                ("what_changed", {"minutes": 5}, "Begin"),
            ]:
                assert expected in (await client.call_tool(name, arguments)).content[0].text
            async with client.listen(resource_subscriptions=[URI]) as updates:
                await anext(updates)
                ambient(*FAILED, "--store", store)
                async for _ in updates:
                    if "tests failed" in (await client.read_resource(URI)).contents[0].text:
                        break
                given = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": "Hi"}
                asked = json.dumps(given | {"cwd": str(git.path)})
                done = ambient("hook", "claude-code", "--store", store, input=asked)
                assert (done.returncode, done.stderr) == (0, "")
                output = json.loads(done.stdout)["hookSpecificOutput"]
                assert output["hookEventName"] == "UserPromptSubmit"
                assert "tests failed" in output["additionalContext"]

    asyncio.run(talk())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:resources/subscribe")
def test_an_older_mcp_client_can_subscribe(git, tmp_path):
    async def talk():
        heard = asyncio.Queue()
        client = mcp_client(git, tmp_path / "store", mode="legacy", message_handler=heard.put)
        async with asyncio.timeout(30), client:
            await client.subscribe_resource(URI)
            assert URI in repr(await heard.get())

    asyncio.run(talk())
