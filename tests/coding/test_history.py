"""What a conversation's history holds, and so what it must be sent."""

import sys

import pytest

from ambient_awareness import events
from ambient_awareness.api.awareness import Awareness
from tests.coding.conftest import rows


def test_a_resume_tells_nothing_twice_and_a_compaction_gets_it_all_again(agent, watching, line):
    watching.emit(events.Note(text="lunch"))
    assert "lunch" in agent.hook("start", is_resumed=True)
    assert agent.hook("prompt", text="Hello") == ""
    agent.hook("end")
    for moments in (["start"], ["lost", "after"]):
        again = "".join(agent.hook(each) for each in moments)
        assert line(again, "Here") and line(again, "Git") and line(again, "Notes") == "lunch"


def test_a_new_conversation_hears_what_another_drained_and_not_its_prompt(new_agent, watching):
    first, second = (new_agent(profile="full", keep_prompts=True) for _ in range(2))
    watching.emit(events.Note(text="lunch"))
    assert "lunch" in first.prompt("Drop the legacy tables")
    first.hook("end", text="Done")
    told = second.prompt()
    assert "lunch" in told and "legacy" not in told
    watching.flush()
    assert watching.recall("legacy", user="default")[0].reply == "Done"


def test_no_prompt_or_reply_is_kept_unless_that_is_turned_on(agent, watching):
    agent.prompt("Drop the legacy tables")
    agent.hook("end", text="Dropped the legacy tables")
    watching.flush()
    assert "legacy" not in repr((watching.state, watching.recall("legacy"), agent.session))


def test_news_of_a_prompt_that_the_model_may_not_have_got_is_told_again(agent, watching):
    watching.emit(events.Note(text="lunch"))
    assert ["lunch" in agent.hook("prompt") for _ in range(2)] == [True, True]
    assert (agent.read(), agent.hook("prompt")) == ("", "")


def test_an_answer_that_the_agent_would_drop_is_kept_for_later(agent, watching):
    watching.emit(events.Task(name="build", status="failed"))
    assert agent.hook("after", is_mute=True) == ""
    assert "build failed" in agent.read()


def test_news_of_low_priority_waits_for_the_prompt(agent, watching):
    watching.emit(events.Note(text="lunch", priority="low"))
    assert (agent.edit("a.txt"), agent.read()) == ("", "")
    assert agent.prompt().endswith("\nSince last chat: lunch")


def test_a_sub_agent_gets_the_lines_and_takes_no_news(agent, new_agent, watching, line):
    watching.emit(events.Note(text="lunch"))
    told = new_agent().hook("start", is_sub=True)
    assert line(told, "Git") and "lunch" not in told
    assert watching.flush() and "lunch" in watching.briefing().text


def test_the_folder_and_the_system_are_left_out_where_the_agent_gives_them(new_agent, git, line):
    told = new_agent(knows_place=True).prompt()
    assert str(git.path) not in told
    assert line(told, "Here").endswith(": a.txt") and line(told, "Git")
    below = new_agent(knows_place=True).hook("prompt", cwd=str(git.path / "src"))
    assert line(below, "Here").startswith(str(git.path))


def test_each_agent_has_its_own_path(new_agent, git, line, python):
    (git.path / "pyproject.toml").write_text('[project]\nname = "shop"\nversion = "1"\n')
    python("import venv; venv.create('.venv', symlinks=True)", cwd=git.path)
    outside = new_agent(environ={"PATH": sys.base_prefix + "/bin"})
    inside = new_agent(environ={"PATH": str(git.path / ".venv/bin")})
    assert ["not active" in line(each.prompt(), "Run") for each in (outside, inside)] == [
        True,
        False,
    ]


def test_a_damaged_session_costs_only_a_whole_briefing(agent, line):
    agent.session["claims"] = [{"odd": 1}]
    assert line(agent.read(), "Git")


def test_what_it_heard_while_a_host_held_the_store_is_not_told_again(agent, watching, git, line):
    with Awareness(git.path, config={"sources": ["git", "files"]}) as storeless:
        agent.aware = storeless
        agent.read()
        git("switch", "-c", "topic")
        (git.path / "b.txt").write_text("by the user")
        watching.engine.catch_up(10)
        assert "b.txt" in line(agent.edit("a.txt"), "Meanwhile")
    agent.aware = watching
    watching.emit({"kind": "note", "text": "lunch"})
    assert line(agent.prompt(), "Since last chat") == "lunch"


@pytest.mark.parametrize("closes", [["close"], []])
@pytest.mark.parametrize("first", ["start", "prompt"])
def test_a_resume_tells_the_news_of_a_prompt_that_got_no_answer(agent, outside, closes, first):
    agent.hook("end")
    outside("echo x > new.py")
    assert "new.py" in rows(agent.hook("prompt"))[0]
    for moment in closes:
        agent.hook(moment)
    assert "new.py" in rows(agent.hook(first, is_resumed=True))[0]
    assert agent.prompt() == ""


def test_a_first_prompt_that_got_no_answer_does_not_lose_the_briefing(new_agent):
    agent = new_agent()
    assert ["Git: main" in agent.hook("prompt") for _ in range(2)] == [True, True]
    assert agent.prompt() == ""
