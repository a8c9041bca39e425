"""What the real agents send to their model once `ambient setup` has run."""

import json
import re
import shlex
import sys
import tempfile
from dataclasses import replace

import pytest

from tests.agents.drivers import DRIVERS
from tests.agents.model import Use
from tests.agents.sent import WHOLE, after, blocks, briefings, texts
from tests.launcher import write_launcher

each_agent = pytest.mark.parametrize("name", DRIVERS)
claude_code = pytest.mark.parametrize("name", ["claude-code"])
copilot = pytest.mark.parametrize("name", ["copilot"])
LOOK = {"description": "Look", "prompt": "Look"}


@each_agent
def test_it_is_briefed_hears_of_changes_in_a_turn_and_gets_an_mcp_answer(agent, git):
    (git.path / "test_tax.py").write_text("def test_gross():\n    assert 1 == 2\n")
    first, edited, switched, _, asked = agent.prompt(
        "Hello",
        after(lambda: (git.path / "theirs.txt").write_text("x"), agent.shell("echo one")),
        after(lambda: git("switch", "-c", "elsewhere"), agent.write("mine.txt", "x")),
        agent.shell(f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest"),
        agent.mcp("briefing"),
    )
    [briefing] = blocks(first)
    assert WHOLE in briefing
    assert "Git: main" in briefing
    [_, news] = blocks(edited)
    assert "theirs.txt" in news
    assert "while your command ran" not in news
    assert "elsewhere" in blocks(switched)[2]
    [_, answer] = briefings(asked)
    assert "Git: elsewhere" in answer
    # The hook put the run on record, so the server shares the hook's store.
    assert re.search(r"Tests: 1 failed.*test_tax.py::test_gross", answer)


@each_agent
def test_its_own_edits_and_a_quiet_resumed_prompt_add_nothing(agent, git):
    own = [agent.write("mine.txt", "x"), agent.shell("echo two >> a.txt")]
    if agent.name != "codex":  # Its sandbox keeps .git read-only.
        own.append(agent.shell("git switch -c mine"))
    *_, last = agent.prompt("Hello", *own)
    assert git("status", "-s").splitlines() == [" M a.txt", "?? mine.txt"]
    assert len(blocks(last)) == 1, blocks(last)
    [resumed] = agent.prompt("Again", resume=True)
    assert len(blocks(resumed)) == len(briefings(resumed)) == 1, blocks(resumed)


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "opencode"])
def test_a_compacted_history_is_briefed_again(agent):
    # Claude Code and Codex ask for the summary with their tools on offer.
    summary = ["<summary>So far</summary>"] if agent.name in ("claude-code", "codex") else []
    filler = [agent.shell(f"seq {number} 900") for number in range(3)]
    full = replace(agent.shell("echo full"), tokens=990_000)
    rest = [full, *summary, agent.shell("echo after")]
    if agent.name == "gemini":  # It cuts a history only at a prompt.
        first, *_ = agent.prompt("Hello", *filler)
        *_, last = agent.prompt("Again", *rest, resume=True)
    else:
        first, *_, last = agent.prompt("Hello", *filler, *rest)
    assert "seq 0 900" not in json.dumps(last)
    assert len(briefings(first)) == len(briefings(last)) == 1


@pytest.mark.parametrize(
    ("name", "start", "finish"),
    [
        (
            "claude-code",
            Use("Agent", LOOK | {"run_in_background": False}),
            "Looked.",
        ),
        (
            "gemini",
            Use("invoke_agent", {"agent_name": "generalist", "prompt": "Look"}),
            Use("complete_task", {"result": {"response": "Looked."}}),
        ),
        (
            "opencode",
            Use("task", LOOK | {"subagent_type": "general"}),
            "Looked.",
        ),
        (
            "copilot",
            Use("task", LOOK | {"name": "look", "agent_type": "general-purpose", "mode": "sync"}),
            "Looked.",
        ),
        (
            "qwen",
            Use("agent", LOOK | {"subagent_type": "general-purpose", "run_in_background": False}),
            "Looked.",
        ),
    ],
    ids=["claude-code", "gemini", "opencode", "copilot", "qwen"],
)
def test_a_sub_agent_is_briefed_and_takes_no_news_from_its_parent(agent, git, start, finish):
    look = after(lambda: (git.path / "theirs.txt").write_text("x"), agent.shell("echo one"))
    _, _, sub, parent = agent.prompt("Hello", start, look, finish)
    assert "Hello" not in texts(sub)
    assert len(briefings(sub)) == 1
    assert "theirs.txt" in blocks(sub)[-1]
    [_, news] = blocks(parent)
    assert "theirs.txt" in news


@each_agent
def test_a_project_set_up_briefs_and_answers(bare):
    bare.run(bare.ambient, "setup", bare.name, "--project")
    bare.trust()
    first, asked = bare.prompt("Hello", bare.mcp("briefing"))
    assert (len(briefings(first)), len(briefings(asked))) == (1, 2)


@pytest.mark.parametrize("name", ["claude-code", "codex", "qwen", "pi"])
def test_two_set_ups_tell_nothing_twice(bare, git, tmp_path):
    bare.run(bare.ambient, "setup", bare.name)
    # Another path, as an agent may run two equal commands only once.
    bare.run(write_launcher(tmp_path / "other"), "setup", bare.name, "--project")
    bare.trust()
    step = after(lambda: (git.path / "theirs.txt").write_text("x"), bare.shell("echo one"))
    first, second = bare.prompt("Hello", step)
    assert (len(blocks(first)), len(blocks(second))) == (1, 2)


@copilot
@pytest.mark.parametrize("names", [["claude-code"], ["claude-code", "copilot"]], ids="+".join)
def test_copilot_hears_each_thing_once_through_claude_codes_hooks(bare, git, names):
    bare.run(bare.ambient, "setup", *names, "--project")
    bare.environ |= {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "of-the-agent-that-started-it"}
    commit = bare.shell("git commit --allow-empty -m Mine")
    first, *_, last = bare.prompt(
        "Hello",
        after(lambda: (git.path / "theirs.txt").write_text("x"), bare.shell("echo one")),
        after(lambda: git("switch", "-c", "elsewhere"), commit),
        commit,
    )
    assert len(blocks(first)) == len(briefings(last)) == 1
    assert json.dumps(last).count("from outside: theirs.txt") == 1
    assert json.dumps(last).count("was held") == git("log", "--format=%s").count("Mine") == 1
    bare.run(bare.ambient, "emit", "note", "text=Lunch is here")
    [resumed] = bare.prompt("Again", resume=True)
    assert len(briefings(resumed)) == json.dumps(resumed).count("Lunch is here") == 1
    assert bare.run(bare.ambient, "log").count("Lunch is here") == 1
    status = bare.run(bare.ambient, "status")
    assert re.findall(r"^(\S+): .*last ran", status, re.MULTILINE) == ["copilot"]


@claude_code
def test_claude_code_that_copilot_started_is_still_claude_code(agent, git):
    agent.environ |= {"COPILOT_CLI": "1", "COPILOT_PROJECT_DIR": str(git.path)}
    [request] = agent.prompt("Hello")
    assert len(briefings(request)) == 1


@copilot
def test_copilot_still_runs_commands_once_ambient_is_gone(agent, git):
    agent.ambient.unlink()
    agent.prompt("Hello", agent.shell("touch ran.txt"))
    assert (git.path / "ran.txt").exists()


@copilot
def test_a_patch_is_copilots_own(agent, git):
    agent.environ |= {"COPILOT_MODEL": "gpt-5.4", "COPILOT_PROVIDER_WIRE_API": "completions"}
    patch = "*** Begin Patch\n*** Update File: a.txt\n@@\n-one\n+two\n*** End Patch\n"
    *_, last = agent.prompt("Hello", Use("apply_patch", patch), agent.shell("echo one"))
    assert (git.path / "a.txt").read_text() == "two\n"
    assert len(blocks(last)) == 1, blocks(last)


@pytest.mark.parametrize("name", ["copilot", "qwen", "pi"])
def test_a_history_that_the_user_compacts_is_briefed_again(agent):
    agent.prompt("Hello", agent.shell("seq 0 900"))
    agent.compact()
    [last] = agent.prompt("Again", resume=True)
    assert "seq 0 900" not in json.dumps(last)
    assert len(briefings(last)) == 1


@claude_code
def test_a_worktree_that_it_enters_is_described(agent):
    _, entered = agent.prompt("Hello", Use("EnterWorktree", {"name": "side"}))
    assert "Git: worktree-side" in blocks(entered)[-1]


@claude_code
def test_the_config_of_the_first_release_still_briefs(bare):
    hook = {"type": "command", "command": shlex.join([str(bare.ambient), "hook", "claude-code"])}
    events = dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop"), ({"hooks": [hook]},))
    (bare.home / ".claude/settings.json").write_text(json.dumps({"hooks": events}))
    [request] = bare.prompt("Hello")
    assert len(briefings(request)) == 1


@pytest.mark.parametrize("name", ["codex"])
def test_codex_runs_no_hook_until_the_user_trusts_it(bare):
    assert "/hooks" in bare.run(bare.ambient, "setup")
    assert {hook["trustStatus"] for hook in bare.hooks()} == {"untrusted"}
    [request] = bare.prompt("Hello")
    assert not blocks(request)


@pytest.mark.parametrize("name", ["codex"])
def test_a_patch_through_the_shell_is_codexs_own(agent, git):
    (git.path / "sub").mkdir()
    patch = "*** Begin Patch\n*** Update File: ../a.txt\n*** Move to: b.txt\n@@\n-one\n+two\n"
    step = agent.shell(f"cd sub && apply_patch <<'EOF'\n{patch}*** End Patch\nEOF")
    *_, last = agent.prompt("Hello", step, agent.shell("echo one"))
    assert (git.path / "sub/b.txt").read_text() == "two\n"
    assert len(blocks(last)) == 1, blocks(last)


@pytest.mark.parametrize("name", ["codex"])
def test_ambient_run_reports_from_codexs_sandbox(agent):
    # The sandbox lets a command write under /tmp, where the scratch home is.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as state:
        agent.environ["XDG_STATE_HOME"] = state
        run = f"test -w {state} || {shlex.quote(str(agent.ambient))} run --name lint -- false"
        try:
            *_, asked = agent.prompt("Hello", agent.shell(run), agent.mcp("briefing"))
        finally:
            agent.run(agent.ambient, "daemon", "stop")
    assert "lint failed" in briefings(asked)[-1]
