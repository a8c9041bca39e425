"""The hook as a process, answered by a daemon, by a server and by itself."""

import json
import os
import select
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ambient_awareness import Awareness
from tests.programs import windows_variables

pytestmark = pytest.mark.slow

FAILED = ("emit", "task", "name=tests", "status=failed")


@pytest.fixture
def environ(tmp_path):
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    kept |= windows_variables(tmp_path / "home")
    return kept | {"HOME": str(tmp_path / "home"), "XDG_STATE_HOME": os.environ["XDG_STATE_HOME"]}


@pytest.fixture(params=["daemon", "served", "alone"])
def store(request, tmp_path, environ):
    if request.param == "alone":
        environ["AMBIENT_DAEMON"] = "0"
    served = request.param == "served"
    return request.getfixturevalue("server").store if served else tmp_path / "store"


@pytest.fixture
def hook(ambient, git, environ):
    def hook(store, event, session="one", words=(), **fields):
        given = {"hook_event_name": event, "session_id": session, "cwd": str(git.path)} | fields
        given["transcript_path"] = str(git.path.parent / f"{session}.jsonl")
        words = [*(["--store", store] if store else []), *words]
        done = ambient("hook", "claude-code", *words, input=json.dumps(given), env=environ)
        assert (done.returncode, done.stderr) == (0, "")
        if not done.stdout:
            return ""
        output = json.loads(done.stdout)["hookSpecificOutput"]
        assert output["hookEventName"] == event
        return output.get("permissionDecisionReason") or output["additionalContext"]

    return hook


def test_the_hook_tells_again_without_a_stop_and_starts_over_after_a_compaction(
    ambient, hook, store, line
):
    ambient("emit", "note", "text=lunch", "--store", store)
    assert "lunch" in hook(store, "SessionStart", source="startup")
    ambient(*FAILED, "--store", store)
    for is_first in (True, False):  # The first gets no `Stop`.
        context = hook(store, "UserPromptSubmit", prompt="Hello")
        assert line(context, "Since last chat") == "tests failed"
        assert bool(line(context, "Tasks")) == is_first
    assert hook(store, "Stop", last_assistant_message="Hi") == ""
    assert hook(store, "UserPromptSubmit", prompt="Again") == ""
    assert line(hook(store, "SessionStart", source="compact"), "Tasks")


def test_a_session_hears_the_news_that_another_has_drained(ambient, hook, store):
    hook(store, "SessionStart", "two", source="startup")
    ambient("emit", "note", "text=lunch", "--store", store)
    assert "lunch" in hook(store, "UserPromptSubmit", prompt="Hello")
    hook(store, "Stop")
    for session in ("two", "new"):
        assert "lunch" in hook(store, "UserPromptSubmit", session, prompt="Hello")


def test_half_an_emoji_costs_a_conversation_no_news(ambient, hook, store):
    """An agent in JavaScript may send one when it cuts a text."""
    session = "one\ud83d"
    hook(store, "UserPromptSubmit", session, prompt="Hello")
    tool = {"tool_name": "Bash", "tool_input": {"command": "echo \ud83d"}, "tool_use_id": "1"}
    assert hook(store, "PreToolUse", session, **tool) == ""
    hook(store, "PostToolUse", session, **tool)
    hook(store, "Stop", session)
    ambient("emit", "note", "text=lunch", "--store", store)
    assert "lunch" in hook(store, "UserPromptSubmit", session, prompt="Again")


def test_in_mid_turn_it_hears_of_the_users_edit_and_not_of_its_own(hook, store, git):
    hook(store, "UserPromptSubmit", prompt="Hello")
    tool = {"tool_name": "Write", "tool_input": {"file_path": str(git.path / "a.txt")}}
    told = []
    for id, name in enumerate(["a.txt", "b.txt"]):
        assert hook(store, "PreToolUse", tool_use_id=str(id), **tool) == ""
        (git.path / name).write_text("text")
        told.append(hook(store, "PostToolUse", tool_use_id=str(id), **tool))
    assert told[0] == "" and "file changed from outside: b.txt" in told[1].lower()


def test_the_profile_is_coding_unless_a_file_or_the_option_says_otherwise(hook, store, git, line):
    assert not line(hook(store, "SessionStart", source="startup"), "System")
    (git.path / ".ambient.toml").write_text('profile = "full"\n')
    assert line(hook(store, "SessionStart", source="clear"), "System")
    assert not line(hook(store, "SessionStart", words=["--profile=coding"]), "System")


@pytest.mark.parametrize("keep", [False, True])
def test_words_are_stored_only_when_the_user_says_so_and_notices_never(
    hook, tmp_path, environ, keep
):
    (config := tmp_path / "config.toml").write_text(f"keep_prompts = {str(keep).lower()}\n")
    environ |= {"AMBIENT_CONFIG": str(config), "AMBIENT_DAEMON": "0"}
    store = tmp_path / "store"
    for prompt in ("Drop the legacy tables", "<task-notification>zebra</task-notification>"):
        hook(store, "UserPromptSubmit", prompt=prompt)
        hook(store, "Stop", last_assistant_message="Dropped")
    stored = b"".join(path.read_bytes() for path in store.rglob("*") if path.is_file())
    assert [word in stored for word in (b"legacy", b"Dropped", b"zebra")] == [keep, keep, False]


def test_a_worktree_that_the_agent_enters_is_described_and_so_is_the_way_back(
    ambient, hook, git, environ, line
):
    environ["CLAUDE_PROJECT_DIR"] = str(git.path)
    ambient("run", "--name", "tests", "--", sys.executable, "-c", "", cwd=git.path, env=environ)
    assert "tests passed" in hook(None, "UserPromptSubmit", prompt="Hello")
    git("worktree", "add", "-b", "side", ".claude/worktrees/side")
    inner = git.path / ".claude/worktrees/side"
    entered = hook(None, "PostToolUse", cwd=str(inner), tool_name="EnterWorktree")
    assert line(entered, "Git").startswith("side") and str(inner) in line(entered, "Here")
    assert "tests passed" not in entered
    (inner / "a.txt").write_text("broken")
    ambient("run", "--name", "tests", "--", sys.executable, "-c", "1/0", cwd=inner, env=environ)
    assert "tests failed" in hook(None, "PostToolUse", cwd=str(inner), tool_name="Read")
    back = hook(None, "PostToolUse", tool_name="ExitWorktree")
    assert line(back, "Git").startswith("main") and "changed" not in back


def test_a_cd_into_another_repository_changes_nothing(hook, git, environ, tmp_path):
    environ["CLAUDE_PROJECT_DIR"] = str(git.path)
    hook(None, "UserPromptSubmit", prompt="Hello")
    git("clone", ".", str(tmp_path / "clone"))
    assert hook(None, "PostToolUse", cwd=str(tmp_path / "clone"), tool_name="Read") == ""


def test_tools_that_end_together_tell_of_a_change_once(hook, git):
    hook(None, "UserPromptSubmit", prompt="Hello")
    (git.path / "b.txt").write_text("text")
    with ThreadPoolExecutor() as pool:
        told = pool.map(lambda id: hook(None, "PostToolUse", tool_use_id=id), "abcde")
    assert sum("b.txt" in each for each in told) == 1


def test_while_a_host_holds_the_store_the_hook_answers_without_it(hook, git, tmp_path, line):
    with Awareness(git.path, store=tmp_path / "store"):
        told = hook(tmp_path / "store", "UserPromptSubmit", prompt="Hello")
    assert line(told, "Git") and line(told, "Possibly out of date").startswith("store")


def test_where_nothing_can_be_kept_a_prompt_is_briefed_and_a_tool_call_is_not(
    ambient, git, environ
):
    def hook(event):
        given = json.dumps({"hook_event_name": event, "session_id": "a", "cwd": str(git.path)})
        store = f"--store={git.path}/a.txt/store"
        return ambient("hook", "claude-code", store, input=given, env=environ).stdout

    assert ("Git: main" in hook("UserPromptSubmit"), hook("PostToolUse")) == (True, "")


def test_a_token_that_is_held_to_a_profile_still_briefs_prompts(
    hook, git, environ, tmp_path, until
):
    code, store = "from ambient_awareness.cli import main; main()", tmp_path / "served"
    words = [sys.executable, "-c", code, "serve", git.path, "--port=0", "--store", store]
    with subprocess.Popen(words, env=environ | {"AMBIENT_TOKEN_CODING": "held"}) as server:
        try:
            until((store / "server").exists)
            environ["AMBIENT_TOKEN"] = "held"
            told = [hook(store, "UserPromptSubmit", prompt="Hello") for _ in range(2)]
        finally:
            server.terminate()
    assert "Git: main" in told[0] and "store" not in told[0] and told[1] == ""


@pytest.mark.parametrize("given", ["", "[]", '{"hook_event_name": "Stop"}'])
def test_the_hook_never_fails_a_prompt(ambient, environ, given):
    done = ambient("hook", "claude-code", input=given, env=environ)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_hook_leaves_at_its_deadline(python, environ):
    code = "from ambient_awareness.hooks.running import run_hook; run_hook('claude-code', {}, 0.1)"
    reading, writing = os.pipe()
    with open(reading) as never_ends, open(writing, "w"):
        assert python(code, stdin=never_ends, env=environ).returncode == 0


def test_the_users_commit_just_before_its_own_holds_that_once(hook, store, git):
    hook(store, "SessionStart", source="startup")
    git("commit", "--allow-empty", "-m", "By the user")
    tool = {"tool_name": "Bash", "tool_input": {"command": "git commit"}, "tool_use_id": "1"}
    assert "By the user" in hook(store, "PreToolUse", **tool)
    assert hook(store, "PreToolUse", **tool) == ""
    git("commit", "--allow-empty", "-m", "By the agent")
    assert hook(store, "PostToolUse", **tool) == ""


FORKS = pytest.mark.not_on_windows("Windows has no fork")
STUCK = """
import os, re, sys, threading
from ambient_awareness.hooks import alone, running
def stick(*_):
    print("begun", flush=True)
    {}
    threading.Event().wait()
alone.wait_for_turn = stick
running.run_hook("claude-code", dict(), {})
"""


def starting(folder):
    return json.dumps({"hook_event_name": "SessionStart", "session_id": "1", "cwd": str(folder)})


@pytest.mark.parametrize(
    "work",
    [
        "threading.Thread(target=re.match, args=('(a*)*b', 'a' * 99)).start()",
        "sum(range(10**18))",
        pytest.param("os.kill(os.getpid(), 9)", marks=FORKS),
    ],
)
def test_the_hook_exits_with_0_in_time_whatever_its_work_does(python, environ, git, work):
    alone = environ | {"AMBIENT_DAEMON": "0"}
    done = python(STUCK.format(work, 1), input=starting(git.path), env=alone)
    assert (done.returncode, done.stderr) == (0, "")


@FORKS
def test_nothing_of_a_hook_that_is_killed_goes_on(environ, git):
    command = [sys.executable, "-c", STUCK.format("", 60)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environ | {"AMBIENT_DAEMON": "0"}, **pipes) as process:
        process.stdin.write(starting(git.path).encode())
        process.stdin.close()
        assert process.stdout.readline() == b"begun\n"
        process.kill()
        assert select.select([process.stdout], [], [], 30)[0]
        assert process.stdout.read() == b""
