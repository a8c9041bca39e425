import asyncio
import json
import os
import subprocess
import sys

import httpx
import pytest
from mcp import Client, StdioServerParameters, stdio_client

MAIN = ["-c", "from ambient_awareness.cli import main; main()"]
CUSTOMER = "Current facts for this user"


@pytest.fixture
def env(tmp_path):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("AMBIENT_")}
    return kept | {"XDG_STATE_HOME": str(tmp_path / "state")}


@pytest.fixture
def scenario(tmp_path):
    lines = [
        {"scenario": 1, "start": "2026-03-05T14:00:00+01:00"},
        {"kind": "problem", "key": "db", "text": "the database is down"},
        {"kind": "problem", "key": "van", "text": "late", "ttl": 5, "public": True},
        {"kind": "investigation_finished", "key": "db", "recommendation": "wait"},
        {"at": 10},
    ]
    (path := tmp_path / "day.jsonl").write_text("".join(json.dumps(e) + "\n" for e in lines))
    return path


@pytest.mark.slow
def test_brief_takes_a_profile_and_names_a_wrong_one(ambient, env):
    text = ambient("brief", "--profile", "customer", env=env).stdout
    assert CUSTOMER in text and "System" not in text
    done = ambient("brief", "--profile", "custmer", env=env)
    assert done.returncode == 2 and "did you mean 'customer'" in done.stderr


@pytest.mark.slow
def test_watch_takes_a_profile(env, tmp_path):
    command = [sys.executable, *MAIN, "watch", "--profile", "customer"]
    with subprocess.Popen(command, env=env, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        first = process.stdout.readline().decode()
        process.terminate()
    assert CUSTOMER in first


@pytest.mark.slow
def test_a_timeline_takes_a_profile(ambient, scenario):
    text = ambient("replay", scenario, "--timeline", "--profile", "customer").stdout
    assert "late" in text and "database" not in text
    assert CUSTOMER in ambient("replay", scenario, "--profile", "customer").stdout


@pytest.mark.slow
def test_a_timeline_says_that_a_problem_stands_or_has_expired(ambient, scenario):
    text = ambient("replay", scenario, "--timeline").stdout
    said = [line for line in text.splitlines() if "resolved" in line and "van" not in line]
    assert len(said) > 1 and all("(the problem still stands)" in line for line in said)
    assert "alert_resolved van (expired" in text
    assert "expired, with no word of how it ended: late" in text and "cleared" not in text


@pytest.mark.slow
def test_serve_takes_a_default_profile_and_a_held_token(ambient, env, tmp_path, until):
    store = tmp_path / "store"
    words = ["serve", "--port=0", f"--store={store}", "--profile=customer"]
    tokens = {"AMBIENT_TOKEN_OPS": "held"}

    async def call_status():
        words = [*MAIN, "mcp", str(tmp_path), f"--store={store}"]
        server = StdioServerParameters(command=sys.executable, args=words, env=env)
        async with asyncio.timeout(50), Client(stdio_client(server)) as client:
            return await client.call_tool("status", {})

    with subprocess.Popen([sys.executable, *MAIN, *words], env=env | tokens, cwd=tmp_path) as child:
        try:
            until((store / "server").exists)
            url, token = ((store / name).read_text().strip() for name in ("server", "token"))
            for given, expected in [(token, CUSTOMER), ("held", "systems in your care")]:
                headers = {"Authorization": f"Bearer {given}"}
                answer = httpx.get(f"{url}/briefing.txt", headers=headers, trust_env=False)
                assert expected in answer.text
            held = env | {"AMBIENT_URL": url, "AMBIENT_TOKEN": "held"}
            done = ambient("emit", "note", "text=hello", env=held)
            assert done.returncode == 2 and "only for briefings and turns" in done.stderr
            refused = asyncio.run(call_status())
            assert refused.is_error and "'customer' has no tool" in refused.content[0].text
        finally:
            child.terminate()


@pytest.mark.slow
def test_a_replay_does_not_print_the_id_that_signs_blocks(ambient, make, tmp_path):
    with make(record=tmp_path / "day.jsonl") as aware:
        aware.engage("hello")
    text = ambient("replay", "day.jsonl", "--events").stdout
    assert "turn_committed" in text and aware.state.runs[-1][0] not in text
