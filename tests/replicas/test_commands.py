"""The `ambient` command with a database as its store."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest
from mcp import Client, StdioServerParameters, stdio_client

from ambient_awareness import Section
from ambient_awareness.events import Note
from tests.rigs.postgres import PASSWORD, contents, sql

pytestmark = pytest.mark.slow

HEARD = Section("Heard", [Note], 0, lambda n, event: n + 1, lambda n, now: f"{n} so far")
NOWHERE = f"postgresql://shop:{PASSWORD}@127.0.0.1:1/postgres"  # For commands that never connect.


@pytest.fixture
def run(ambient, tmp_path):
    """No command shows the password, or makes a file of the URL."""

    def run(*words, code=0, **options):
        done = ambient(*words, **options)
        assert done.returncode == code, done.stderr
        assert PASSWORD not in done.stdout + done.stderr
        assert not list(tmp_path.iterdir())
        return done

    return run


@pytest.fixture
def url(postgres):
    return postgres.new_store()


def test_what_is_emitted_is_in_the_next_turn_and_brief(run, make, database):
    host = make(store=database, clock=None, extensions=[HEARD]).start()
    assert run("emit", "--store", database, "note", "text=lunch").stderr == ""
    assert "lunch" in host.briefing("ann").text
    assert "Heard: 1 so far" in host.briefing().text
    assert run("brief", "--store", database).stdout.count("lunch") == 1


def test_mcp_briefs_its_user_from_the_database(make, database):
    host = make(store=database, clock=None).start()
    for user in ("ann", "bob"):
        host.emit(Note(text=f"lunch for {user}", user=user))
    assert host.flush()
    words = ["-c", "from ambient_awareness.cli import main; main()", "mcp", "--user", "ann"]
    environ = os.environ | {"AMBIENT_STORE": database}
    server = StdioServerParameters(command=sys.executable, args=words, env=environ)

    async def briefing():
        async with asyncio.timeout(50), Client(stdio_client(server)) as client:
            return (await client.call_tool("briefing", {})).content[0].text

    text = asyncio.run(briefing())
    assert "lunch for ann" in text and "bob" not in text


def test_with_no_replica_running_a_brief_has_what_waits_for_one(run, make, url, monkeypatch):
    monkeypatch.setenv("AMBIENT_STORE", url)
    assert "until a replica" in run("emit", "problem", "key=db", "text=db is down").stderr
    run("emit", "note", "text=a refund", "user=ann")
    for _ in range(2):
        text = run("brief").stdout
        assert "db is down" in text and "a refund" not in text
    assert "db is down" in run("explain", "db").stdout
    host = make(store=url, clock=None).start()
    assert host.flush()
    assert host.briefing("ann").text.count("a refund") == 1


def test_a_list_with_a_bad_event_leaves_nothing(run, make, url):
    make(store=url, clock=None).start().stop()
    events = json.dumps([{"kind": "note", "text": "lunch"}, {"kind": "notte"}])
    assert "notte" in run("emit", "--store", url, events, code=2).stderr
    assert "lunch" not in contents(url)


@pytest.mark.parametrize("is_running", [True, False])
def test_a_command_changes_nothing_that_a_host_has_stored(run, make, url, is_running):
    config = {"retain_days": 400, "tick_seconds": 3600, "stale_seconds": 9000, "jobs": []}
    host = make(store=url, clock=None, config=config, extensions=[HEARD]).start()
    host.emit(Note(text="lunch"))
    host.engage("hello", user="ann")
    assert host.flush()
    if not is_running:
        host.stop()

    def stored():
        tables = ("state", "users", "head", "log")
        return [sorted(sql(url, f"SELECT t::text FROM ambient_{each} t")) for each in tables]

    before = stored()
    assert "lunch" in run("brief", "--store", url).stdout
    status = json.loads(run("status", "--store", url, "--format", "json").stdout)
    assert (status["store"]["leads"], status["store"]["replicas"]) == (False, int(is_running))
    assert status["faults"] == {}
    assert stored() == before
    assert host.status()["store"]["leads"] == is_running
    assert f"replicas: {int(is_running)}" in run("status", "--store", url).stdout


def test_run_reports_how_its_command_ended(run, url):
    run("run", "--store", url, "--name", "build", "--", sys.executable, "-c", "exit(3)", code=3)
    assert "build failed" in run("brief", "--store", url).stdout


@pytest.mark.parametrize(
    "words",
    [
        ["watch"],
        ["daemon", "status"],
        ["daemon", "stop"],
        ["agent", "--nats", "nats://127.0.0.1:1"],
        ["hook", "codex", "--print-config"],
    ],
    ids=" ".join,
)
def test_a_command_that_needs_a_folder_says_so(run, words):
    assert "needs a folder" in run(*words, "--store", NOWHERE, code=2).stderr


def test_a_hook_says_that_it_needs_a_folder_and_holds_up_nothing(run, tmp_path):
    given = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(tmp_path)}
    done = run("hook", "claude-code", "--store", NOWHERE, input=json.dumps(given | {"prompt": "x"}))
    assert "needs a folder" in done.stderr and not done.stdout


@pytest.mark.parametrize("command", [["brief"], ["status"], ["emit", "note", "text=lunch"]])
def test_a_refused_or_misspelt_url_is_one_line(run, url, command):
    wrong = url.replace("shop:", "nobody:"), url.replace("://", ":/"), f"host=x password={PASSWORD}"
    for each in wrong:
        assert run(*command, "--store", each, code=2).stderr.count("\n") == 1


@pytest.mark.parametrize("command", ["brief", "status", "explain"])
def test_a_look_at_a_misspelt_schema_makes_no_store(run, url, command):
    assert "there is no store" in run(command, "--store", url, code=2).stderr
    assert not sql(url, "SELECT 1 FROM pg_namespace WHERE nspname = %s", url.partition("=")[2])


def test_a_look_at_a_read_only_database_says_so(run, make, url):
    make(store=url).start().stop()
    url += "&options=-cdefault_transaction_read_only%3Don"
    assert "read-only" in run("brief", "--store", url, code=2).stderr


@pytest.mark.parametrize("words", [["brief"], ["log"], ["daemon", "status", "."]], ids=" ".join)
def test_a_url_in_the_place_of_a_path_is_not_repeated_whole(run, words):
    run(*words, NOWHERE, code=2)


def test_a_server_on_a_database_must_be_given_its_token(run):
    assert "AMBIENT_TOKEN" in run("serve", "--port", 0, "--store", NOWHERE, code=2).stderr


def test_servers_are_replicas(database, tmp_path, until):
    command = [sys.executable, "-c", "from ambient_awareness.cli import main; main()"]
    command += ["serve", "--port", "0", "--store", database]
    options = {"cwd": tmp_path, "env": os.environ | {"AMBIENT_TOKEN": "secret"}, "text": True}
    with ExitStack() as stack:
        servers, clients = [], []
        for _ in range(2):
            server = subprocess.Popen(command, stderr=subprocess.PIPE, **options)
            servers.append(stack.enter_context(server))
            stack.callback(server.kill)
        for server in servers:
            address = next(row for row in server.stderr if "Serving on" in row).split()[-1]
            headers = {"Authorization": "Bearer secret"}
            client = httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=20)
            clients.append(stack.enter_context(client))

        def figures(name):
            rows = [row for each in clients for row in each.get("/metrics").text.split("\n")]
            return sorted(float(row.split()[1]) for row in rows if row.startswith(f"{name} "))

        until(lambda: figures("ambient_replicas") == [2, 2] and figures("ambient_leads") == [0, 1])
        posted = clients[0].post("/events", json={"kind": "note", "text": "lunch", "user": "ann"})
        assert posted.status_code == 202
        assert "lunch" in clients[1].get("/briefing.txt?user=ann").text
        for path in ("/status", "/metrics", "/view", "/briefing", "/openapi.json"):
            assert PASSWORD not in "".join(each.get(path).text for each in clients)
        for server in servers:
            server.terminate()
            assert server.wait(20) == 0
            assert PASSWORD not in server.stderr.read()
    assert PASSWORD not in contents(database)
    assert not list(tmp_path.iterdir())
