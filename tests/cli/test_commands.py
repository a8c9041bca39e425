import json
import math
import os
import pty
import signal
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

import ambient_awareness
from ambient_awareness.link.folders import find_store

COMMAND = [sys.executable, "-c", "from ambient_awareness.cli import main; main()"]


@pytest.mark.slow
def test_brief_agrees_with_the_machine_and_touches_nothing(ambient, git, line):
    def stamps():
        return {path: path.lstat().st_mtime_ns for path in (git.path, *git.path.rglob("*"))}

    (git.path / "a.txt").write_text("two\n")
    (git.path / "new.txt").write_text("new\n")
    before = stamps()
    done = ambient("brief", "--format", "json", cwd=git.path)
    assert (done.returncode, done.stderr, stamps()) == (0, "", before)
    data = json.loads(done.stdout)
    assert line(data["text"], "Git").startswith("main | 1 modified, 1 untracked | last commit")
    disks = data["sections"]["system"]["reports"][0]["disks"]
    assert math.isclose(disks["/"], psutil.disk_usage("/").percent, abs_tol=1)


@pytest.mark.slow
def test_brief_works_outside_a_repository_in_an_empty_one_and_without_git(
    ambient, git, tmp_path, line
):
    assert line(ambient("brief").stdout, "System")
    git("init", "-b", "trunk", "../empty")
    assert line(ambient("brief", "empty").stdout, "Git").startswith("trunk")
    assert line(ambient("brief", git.path, env={"PATH": ""}).stdout, "Git").startswith(
        "main | clean"
    )


@pytest.mark.slow
def test_status_and_version(ambient):
    assert (
        json.loads(ambient("status", "--format", "json").stdout)["sources"]["files"]["state"]
        == "ok"
    )
    assert ambient("--version").stdout == f"ambient {ambient_awareness.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        ("brief nowhere", "", "nowhere: no such folder"),
        ("brief given", "", "given: not a folder"),
        ("brief --max-tokens 5", "", "--max-tokens"),
        ("brief --app nomodule:x", "", "No module named 'nomodule'"),
        ("brief --config nowhere", "", "nowhere: No such file"),
        (
            "brief --config given",
            "\nmax_token = 1",
            "given:2: unknown config key 'max_token' (did you mean 'max_tokens'?)",
        ),
        ("brief --config given", "owner = ", "given:1: not valid TOML"),
        (
            "brief --config given",
            "\n\ntick_seconds = true",
            "given:3: config key 'tick_seconds' must be",
        ),
        ("brief --config given", "\nsections = ['gti']", "given:2: unknown section 'gti'"),
        ("replay nowhere", "", "nowhere: No such file"),
        ("replay given", "\n{oops", "given:2: not JSON"),
        (
            "replay given",
            '{"kind": "goal", "name": "x", "progress": 7}',
            "given:1: goal: field 'progress'",
        ),
        ("replay given", '{"at": 5}\n{"at": 4}', "given:2: time runs backwards"),
        ("replay given", '{"expect": {"contain": []}}', "given:1: unknown key 'contain'"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(ambient, tmp_path, arguments, content, message):
    (tmp_path / "given").write_text(content)
    done = ambient(*arguments.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


@pytest.mark.slow
def test_a_failed_expectation_exits_with_1(ambient, tmp_path):
    (tmp_path / "s.jsonl").write_text('{"expect": {"contains": ["moon"]}}')
    done = ambient("replay", "s.jsonl")
    assert done.returncode == 1
    assert "s.jsonl:1: expected the briefing to contain 'moon'\n    [Awareness" in done.stderr


@pytest.mark.slow
def test_replay_prints_events_and_loads_a_hosts_sections(ambient, tmp_path):
    (tmp_path / "mine.py").write_text("""
from ambient_awareness import Section, events
class Ping(events.Event): pass
pings = Section("Pings", [Ping], 0, lambda n, e: n + 1, lambda n, now: str(n))
""")
    (tmp_path / "s.jsonl").write_text(
        '{"kind": "ping"}\n{"kind": "problem", "key": "k", "text": "t"}'
    )
    assert "Pings: 1" in ambient("replay", "s.jsonl", "--app", "mine:pings").stdout
    rows = ambient("replay", "s.jsonl", "--events").stdout.splitlines()
    assert [json.loads(row)["kind"] for row in rows] == [
        "problem",
        "alert_raised",
        "investigation_started",
    ]


@pytest.mark.slow
def test_watch_follows_the_repository_in_a_terminal(git, tmp_path):
    (tmp_path / "quick.toml").write_text("tick_seconds = 0.1")
    ours, theirs = pty.openpty()
    command = [*COMMAND, "watch", git.path, "--config", tmp_path / "quick.toml"]
    with (
        subprocess.Popen(command, stdout=theirs, env=os.environ | {"TERM": "xterm"}) as process,
        ExitStack() as cleanup,
    ):
        cleanup.callback(process.kill)
        os.close(theirs)

        def read_until(text):
            seen = b""
            while text not in seen:
                seen += os.read(ours, 65536)

        read_until(b"main")
        git("switch", "-c", "topic")
        read_until(b"topic")
        process.send_signal(signal.SIGINT)
        read_until(b"\x1b[?1049l")  # The terminal is given back.
        process.wait(30)
    os.close(ours)
    assert process.returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "closing", "code"),
    [("brief", ">&-", 0), ("replay s.jsonl --events", ">&- 2>&-", 0), ("emit", "<&-", 2)],
)
def test_a_closed_stream_is_taken_for_an_empty_one(tmp_path, words, closing, code):
    (tmp_path / "s.jsonl").write_text('{"kind": "note", "text": "hello"}')
    command = ["sh", "-c", f'exec "$@" {closing}', "sh", *COMMAND, *words.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (code, False)


@pytest.mark.slow
def test_a_command_that_is_run_finds_a_closed_stream_closed(tmp_path):
    run = [*COMMAND, "run", "--name", "x", "--", "sh", "-c", "! echo hello"]
    assert subprocess.run(["sh", "-c", 'exec "$@" >&-', "sh", *run], cwd=tmp_path).returncode == 0


def test_a_path_with_a_tilde_has_the_store_of_its_project(git, monkeypatch):
    monkeypatch.setenv("HOME", str(git.path.parent))
    assert find_store(None, "~/project") == find_store(None, str(git.path))
