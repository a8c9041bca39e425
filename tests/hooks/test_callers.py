"""Who runs Claude Code's hook. The inputs have only the fields that tell the agents apart."""

import itertools
import json
import os

import pytest

from ambient_awareness.hooks.agents import caller

PROMPT = {"session_id": "s", "hook_event_name": "UserPromptSubmit", "prompt": "Hello"}
CLAUDE = PROMPT | {"transcript_path": "/home/.claude/projects/-p/s.jsonl"}
COPILOT = PROMPT | {"timestamp": "2027-01-02T05:40:48.100Z"}
CURSOR = PROMPT | {"cursor_version": "3.2.16", "transcript_path": None}
IMITATING = {"CLAUDE_PROJECT_DIR": "/p"}
OF_CLAUDE = IMITATING | {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "outer"}
OF_COPILOT = IMITATING | {"COPILOT_CLI": "1", "COPILOT_PROJECT_DIR": "/p"}


@pytest.mark.parametrize(
    ("given", "environ", "name"),
    [
        (CLAUDE, IMITATING, "claude-code"),
        (CLAUDE, OF_COPILOT, "claude-code"),
        (CLAUDE | COPILOT, OF_COPILOT | {"CLAUDE_CODE_SESSION_ID": "s"}, "claude-code"),
        (PROMPT, {}, "claude-code"),
        (COPILOT, OF_COPILOT, "copilot"),
        (COPILOT, OF_COPILOT | OF_CLAUDE, "copilot"),
        (COPILOT | {"transcript_path": "/s/events.jsonl"}, OF_COPILOT, "copilot"),
        (COPILOT | {"transcript_path": "/editor/s.jsonl"}, OF_COPILOT, "unknown"),
        (COPILOT, {"COPILOT_CLI": "1"}, "unknown"),
        (CURSOR, OF_COPILOT | OF_CLAUDE, "cursor"),
        (PROMPT, OF_CLAUDE, "unknown"),
        (PROMPT | {"transcript_path": "/sessions/rollout-s.jsonl"}, {}, "unknown"),
    ],
)
def test_inherited_variables_do_not_hide_the_caller(monkeypatch, given, environ, name):
    monkeypatch.setattr(os, "environ", environ)
    assert caller("claude-code", given) == name


@pytest.fixture
def run(ambient, git):
    def run(*words, given=None):
        own = dict.fromkeys(["CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR"], str(git.path))
        done = ambient(*words, input=json.dumps(given), cwd=git.path, env=os.environ | own)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.slow
@pytest.mark.parametrize(("given", "name"), [(CURSOR, "cursor"), (PROMPT, "unknown")])
def test_a_stranger_is_told_nothing_and_is_named_by_status(run, given, name):
    run("emit", "note", "text=lunch")
    assert run("hook", "claude-code", given=given) == ""
    ran = [line for line in run("status").splitlines() if "last ran" in line]
    assert [line.partition(":")[0] for line in ran] == [name]
    assert "lunch" in run("hook", "claude-code", given=CLAUDE)


@pytest.mark.slow
def test_an_event_that_runs_two_hooks_is_answered_once(run):
    run("emit", "note", "text=lunch")
    assert "lunch" in json.loads(run("hook", "claude-code", given=COPILOT))["additionalContext"]
    assert run("hook", "copilot", given=COPILOT) == ""
    interrupted = COPILOT | {"timestamp": "2027-01-02T05:41:00.000Z"}
    assert "lunch" in run("hook", "copilot", given=interrupted)


@pytest.fixture
def copilot(run):
    seconds = itertools.count()

    def copilot(event, **fields):
        given = COPILOT | {"hook_event_name": event, "timestamp": str(next(seconds))}
        return run("hook", "copilot", given=given | fields)

    return copilot


@pytest.mark.slow
def test_the_news_of_a_prompt_that_was_blocked_is_told_after_a_resume(run, copilot):
    copilot("UserPromptSubmit")
    copilot("Stop")
    run("emit", "note", "text=lunch")
    assert "lunch" in copilot("UserPromptSubmit")
    copilot("SessionEnd")
    assert "lunch" in copilot("UserPromptSubmit")


@pytest.mark.slow
def test_copilots_other_hooks_are_known_with_no_start(copilot, git):
    (git.path / ".github/copilot").mkdir(parents=True)
    settings = {"hooks": {"PostToolUse": [{"hooks": [{"command": "eslint --fix"}]}]}}
    (git.path / ".github/copilot/settings.json").write_text(json.dumps(settings))
    write = {"tool_name": "Write", "tool_input": {"path": str(path := git.path / "mine.js")}}
    copilot("UserPromptSubmit")
    copilot("PreToolUse", **write)
    path.write_text("let x = 1")
    copilot("PostToolUse", **write)
    path.write_text("const x = 1")
    assert "Changed just after your edit" in copilot("PostToolUse", tool_name="Read")
