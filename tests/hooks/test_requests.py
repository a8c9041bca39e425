"""What the hook asks, and what it prints and logs of a reply. A stub stands in for the server."""

import json
import os
import signal
import stat
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from ambient_awareness.link import daemon_files, folders, journal

pytestmark = pytest.mark.slow

BEFORE = {"gemini": "BeforeTool", "opencode": "tool.execute.before"}


class Stub(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        self.server.asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"text": "", "session": {}} | self.server.reply).encode())


@pytest.fixture
def stub():
    with HTTPServer(("127.0.0.1", 0), Stub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hook(ambient, git, stub):
    def hook(event, agent="claude-code", reply=(), words=(), **fields):
        stub.reply = dict(reply)
        given = {"hook_event_name": event, "session_id": "one", "cwd": str(git.path)} | fields
        named = {"AMBIENT_URL": f"http://127.0.0.1:{stub.server_port}", "AMBIENT_TOKEN": "t"}
        done = ambient("hook", agent, *words, input=json.dumps(given), env=os.environ | named)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}")

    return hook


@pytest.fixture
def own_config():
    (path := Path(folders.user_config())).parent.mkdir(parents=True)
    return path


def decision(name):
    output = {"permissionDecision": name, "permissionDecisionReason": "Why"}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse"} | output}


@pytest.mark.parametrize(
    ("agent", "wanted", "guard", "printed"),
    [
        ("claude-code", "hold", "hold", decision("deny")),
        ("claude-code", "ask", "ask", decision("ask")),
        ("codex", "ask", "hold", decision("deny")),
        ("gemini", "ask", "hold", {"decision": "deny", "reason": "Why"}),
        ("opencode", "ask", "hold", {"held": "Why"}),
    ],
)
def test_a_hold_is_a_refusal_unless_the_agent_can_ask(
    hook, stub, own_config, agent, wanted, guard, printed
):
    own_config.write_text(f"guard = '{wanted}'")
    event = BEFORE.get(agent, "PreToolUse")
    assert hook(event, agent, {"held": "Why"}, can_hold=True) == printed
    assert stub.asked["guard"] == guard
    assert hook(event, agent, can_hold=True) == {}


def test_nothing_is_held_for_a_plug_in_that_would_drop_the_reason(hook, stub):
    hook("tool.execute.before", "opencode")
    assert stub.asked["guard"] == "off"


def test_a_project_may_add_to_what_is_muted_and_not_turn_the_guard_off(
    hook, stub, own_config, git, tmp_path
):
    own_config.write_text("mute = ['*.snap']")
    (git.path / ".ambient.toml").write_text("guard = 'off'\nmute = ['alerts:cpu']")
    hook("PreToolUse")
    assert (stub.asked["guard"], stub.asked["mute"]) == ("hold", ["*.snap", "alerts:cpu"])
    (given := tmp_path / "given.toml").write_text("guard = 'OFF'\nmute = 'not a list'")
    hook("PreToolUse", words=["--config", given])
    assert (stub.asked["guard"], stub.asked["mute"]) == ("off", ["*.snap", "alerts:cpu"])


def test_settings_that_an_earlier_release_cached_are_read_again(hook, stub, git):
    (path := Path(folders.store_of(str(git.path)), "sessions/one.json")).parent.mkdir(parents=True)
    cached = {"versions": {}, "profile": "coding", "keep_prompts": False, "daemon": True}
    path.write_text(json.dumps({"settings": cached}))
    hook("PreToolUse")
    assert (stub.asked["guard"], stub.asked["mute"]) == ("hold", [])


def test_a_rewind_waits_for_a_call_that_can_carry_the_briefing(hook, stub, tmp_path):
    transcript, found = tmp_path / "transcript", []
    for event in ("BeforeAgent", "BeforeTool", "AfterTool", "AfterTool"):
        hook(event, "gemini", transcript_path=str(transcript))
        transcript.write_text('{"$rewindTo":"a"}\n')
        found.append(stub.asked["call"].get("is_rewound", False))
    assert found == [False, False, True, False]


def test_leaving_starts_no_daemon(hook, ambient, git):
    hook("UserPromptSubmit")
    given = {"hook_event_name": "SessionEnd", "session_id": "one", "cwd": str(git.path)}
    done = ambient("hook", "claude-code", input=json.dumps(given))
    assert (done.stdout, done.stderr) == ("", "")
    assert not daemon_files.is_locked(folders.store_of(str(git.path)))


def test_the_log_has_what_was_told_and_held_in_every_worktree(hook, ambient, git, tmp_path):
    assert "Nothing is logged" in ambient("log", git.path).stderr
    git("worktree", "add", "-b", "side", str(side := tmp_path / "side"))
    hook("UserPromptSubmit", reply={"text": "News\n  1 + \x1b[2Jx\u202e\r"}, prompt="Private")
    hook("PostToolUse")
    hook("PreToolUse", "codex", {"held": "Why"}, session_id="two", cwd=str(side))
    told, held = ambient("log", git.path).stdout.removesuffix("\n\n").split("\n\n")
    assert told[19:] == "  told  claude-code  one\n  News\n    1 +  [2Jx  "
    assert held[19:] == f"  held  codex  two  in {side}\n  Why"
    assert (
        ambient("log", side, "--conversation", "tw").stdout[19:] == "  held  codex  two\n  Why\n\n"
    )
    path = Path(folders.told_log_of(str(side)))
    modes = [stat.S_IMODE(each.stat().st_mode) for each in (path, *path.parents[:2])]
    assert modes == [0o600, 0o700, 0o700] or os.name == "nt"


def test_a_log_that_cannot_be_written_costs_no_answer(hook, git):
    Path(folders.told_log_of(str(git.path))).mkdir(parents=True)
    assert hook("PreToolUse", reply={"held": "Why"}) == decision("deny")


@pytest.mark.not_on_windows("Windows cannot send SIGINT to one process")
def test_following_the_log_prints_each_entry_once_past_damage_and_a_new_file(hook, git):
    hook("UserPromptSubmit", reply={"text": "first"})
    journal.append(path := folders.told_log_of(str(git.path)), {"time": "never"})
    main = "from ambient_awareness.cli import main; main()"
    command = [sys.executable, "-c", main, "log", "--follow", git.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            entries = (row.strip() for row in process.stdout if row.startswith("  "))
            assert next(entries) == "first"
            journal.append(path, {"padding": "x" * journal.KEPT_BYTES})
            hook("UserPromptSubmit", reply={"text": "second"})
            assert next(entries) == "second"
            process.send_signal(signal.SIGINT)
            assert (process.wait(20), list(entries)) == (0, [])
        finally:
            process.kill()
