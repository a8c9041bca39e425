"""What reaches the real agents' models when a person or another agent works beside them."""

import json
import re

import pytest

from tests.agents.drivers import DRIVERS
from tests.agents.sent import after, blocks, briefings, texts

each_agent = pytest.mark.parametrize("name", DRIVERS)
TOOL_ANSWER = r'"(tool_result|custom_tool_call_output|functionResponse|tool_call_id)"'
# The first part shows that it ran, as Codex's sandbox keeps .git read-only.
COMMIT = "echo ran >> runs.txt; git add -A && git commit -m Mine"


def answers(request, word):
    """To tool calls. The model's instructions may have the word too."""
    history = request.get("messages") or request.get("input") or request["contents"]
    found = [each for each in history if re.search(TOOL_ANSWER, json.dumps(each))]
    return [text for text in texts(found) if re.search(rf"\b{word}\b", text, re.IGNORECASE)]


def holds(request):
    return answers(request, "held")


def runs(git):
    path = git.path / "runs.txt"
    return len(path.read_text().splitlines()) if path.exists() else 0


def append(path, line):
    return lambda: path.write_text(f"{path.read_text().rstrip()}\n{line}\n")


@each_agent
def test_a_commit_after_a_switch_is_held_once_and_the_model_reads_why(agent, git):
    before_repeat = []
    *_, held, repeated = agent.prompt(
        "Hello",
        after(lambda: git("switch", "-c", "elsewhere"), agent.shell(COMMIT)),
        after(lambda: before_repeat.append(runs(git)), agent.shell(COMMIT)),
    )
    [reason] = holds(held)
    assert "elsewhere" in reason
    assert (before_repeat, runs(git), len(holds(repeated))) == ([0], 1, 1)
    assert re.search(rf"held  {agent.name} .*\n.*elsewhere", agent.run(agent.ambient, "log"), re.S)


@each_agent
def test_with_nobody_to_ask_the_model_reads_why(agent, git):
    (config := agent.home / "config.toml").write_text('guard = "ask"')
    agent.environ["AMBIENT_CONFIG"] = str(config)
    step = after(lambda: git("switch", "-c", "elsewhere"), agent.shell(COMMIT))
    *_, last = agent.prompt("Hello", step)
    assert (len(answers(last, "elsewhere")), runs(git)) == (1, 0)


@each_agent
def test_lines_added_to_a_file_that_it_has_read_reach_the_model(agent, git):
    add = append(git.path / "a.txt", "SEEN.append(rv)")
    *_, last = agent.prompt("Hello", agent.read("a.txt"), after(add, agent.shell("echo one")))
    assert "SEEN.append(rv)" in blocks(last)[-1]
    assert "from outside" in blocks(last)[-1].lower()


@each_agent
def test_each_line_added_to_a_file_that_it_wrote_reaches_the_model_once(agent, git):
    """Claude Code shows the first change itself, and not the second."""
    lines = ["first_from_outside()", "second_from_outside()"]
    steps = [after(append(git.path / "mine.txt", each), agent.shell("echo one")) for each in lines]
    *_, first, second = agent.prompt("Hello", agent.write("mine.txt", "x = 1"), *steps)
    assert (json.dumps(first).count(lines[0]), json.dumps(second).count(lines[1])) == (1, 1)


PAIRS = [
    ("claude-code", "codex"),
    ("codex", "gemini"),
    ("gemini", "opencode"),
    ("opencode", "copilot"),
    ("copilot", "qwen"),
    ("qwen", "pi"),
    ("pi", "claude-code"),
]


@pytest.mark.parametrize(("name", "second"), PAIRS)
def test_it_hears_of_an_agent_at_work_and_is_held_from_committing_its_file(
    agent, second, install, git
):
    other, sent = install(second).set_up(), []

    def meanwhile():
        repeat = after(lambda: sent.append(runs(git)), other.shell(COMMIT))
        sent.extend(other.prompt("Commit", other.shell(COMMIT), repeat))

    agent.prompt("A private wish", agent.write("parser.txt", "half"), after(meanwhile, "Done."))
    before_repeat, first, held, repeated = sent
    assert re.search(rf"Others: .*{agent.name}.*parser\.txt", briefings(first)[0])
    [reason] = holds(held)
    assert "parser.txt" in reason and agent.name in reason
    assert (before_repeat, runs(git), len(holds(repeated))) == (0, 1, 1)
    assert "private wish" not in json.dumps(repeated)


@pytest.mark.parametrize(("name", "second"), PAIRS)
def test_an_agent_that_has_exited_is_not_named_and_holds_nothing(agent, second, install, git):
    agent.prompt("Hello", agent.write("parser.txt", "whole"))
    other = install(second).set_up()
    first, last = other.prompt("Commit", other.shell(COMMIT))
    assert "Others:" not in briefings(first)[0]
    assert (holds(last), runs(git)) == ([], 1)


@pytest.mark.parametrize("name", ["claude-code"])
def test_claude_code_hears_again_what_a_rewind_took(agent, git, until):
    agent.prompt("Hello")
    [transcript] = agent.home.glob(".claude/projects/*/*.jsonl")
    records = map(json.loads, transcript.read_text().splitlines())
    *_, point = (each["uuid"] for each in records if each["type"] == "assistant")
    git("switch", "-c", "elsewhere")
    *_, ordinary = agent.prompt("Second", agent.shell("echo one"), resume=True)
    assert len(briefings(ordinary)) == 1

    def is_written():
        return '"role":"user","content":"Third"' in transcript.read_text()

    command, rewind = agent.command, ["--resume", transcript.stem, "--resume-session-at", point]
    agent.command = lambda *words: [*command(*words), *rewind]
    written = after(lambda: until(is_written), agent.shell("echo two"))
    *_, last = agent.prompt("Third", written)
    assert "Second" not in texts(last)
    [_, again] = briefings(last)
    assert "Git: elsewhere" in again


@pytest.mark.parametrize("name", ["codex"])
def test_codex_hears_again_what_a_rewind_took(agent, git):
    with agent.app_server() as ask:
        thread = ask("thread/start")["thread"]["id"]

        def turn(text):
            words = [{"type": "text", "text": text}]
            return ask("turn/start", threadId=thread, input=words)["turn"]["id"]

        turn("Hello")
        git("switch", "-c", "elsewhere")
        ask("thread/revert", threadId=thread, beforeTurnId=turn("Second"))
        turn("Third")
        turn("Fourth")
    _, second, third, fourth = agent.model.requests
    assert [len(briefings(each)) for each in (second, third, fourth)] == [1, 2, 2]
    assert "Git: elsewhere" in briefings(third)[1]
