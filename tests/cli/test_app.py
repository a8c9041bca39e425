"""`--app` with a function that is given the `Awareness`."""

import os
import subprocess
import sys

import httpx
import pytest

APP = """
from ambient_awareness import Section, events

def setup(aware):
    aware.source("queue")(lambda: events.Problem(key="queue", text="the queue is stuck"))
    aware.investigator(name="atlas")(lambda investigation: "restart the relay")

def broken(aware):
    raise KeyError("no such setting")

async def waits(aware): ...

ALL = [Section("Own", [], 0, max, lambda value, now: "here"), setup]
"""


@pytest.fixture
def env(tmp_path):
    (tmp_path / "own.py").write_text(APP)
    kept = {name: value for name, value in os.environ.items() if not name.startswith("AMBIENT_")}
    return kept | {"AMBIENT_STORE": str(tmp_path / "store"), "AMBIENT_TOKEN": "secret"}


@pytest.mark.slow
def test_a_server_gets_its_sources_and_investigators(tmp_path, env, until):
    code, found = "from ambient_awareness.cli import main; main()", tmp_path / "store/server"
    command = [sys.executable, "-c", code, "serve", "--port", "0", "--app", "own:ALL"]
    with subprocess.Popen(command, cwd=tmp_path, env=env) as process:
        try:
            until(found.exists)
            with httpx.Client(headers={"Authorization": "Bearer secret"}, trust_env=False) as http:
                url = found.read_text().strip() + "/briefing.txt"
                until(lambda: "stuck (advice: restart the relay)" in http.get(url).text)
                assert "Own: here" in http.get(url).text
        finally:
            process.kill()
    assert not (tmp_path / "__pycache__").exists()


@pytest.mark.slow
@pytest.mark.parametrize("stored", [[], ["--store", "kept"]])
def test_a_single_pass_gets_them_too(ambient, env, stored):
    assert "the queue is stuck" in ambient("brief", "--app", "own:setup", *stored, env=env).stdout


@pytest.mark.slow
def test_a_replay_takes_the_sections_and_says_that_it_calls_no_function(ambient, env, tmp_path):
    (tmp_path / "s.jsonl").write_text('{"expect": {"contains": "Own: here"}}\n')
    done = ambient("replay", "s.jsonl", "--app", "own:ALL", env=env)
    assert done.returncode == 0 and "own:ALL is not called" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cause"), [("broken", "KeyError: 'no such setting'"), ("waits", "a plain function")]
)
def test_one_that_cannot_be_used_is_named(ambient, env, name, cause):
    done = ambient("status", "--app", f"own:{name}", env=env)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"own:{name}" in done.stderr and cause in done.stderr
