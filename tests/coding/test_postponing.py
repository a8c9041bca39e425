"""A file that keeps changing does not nag, and none of its changes is dropped."""

import pytest

from ambient_awareness.coding.files.postponing import LONGEST_WAIT
from ambient_awareness.events import Note
from tests.coding.conftest import rows

EDITED = "Changed from outside, in a file that you have edited"
REVERTED = "Your edit of a.txt was reverted from outside"


@pytest.fixture
def grow(agent, git):
    """Somebody else adds to a file before each of the agent's calls. Returns what each is told."""

    def grow(name, times):
        told = []
        for _ in range(times):
            with (git.path / name).open("a") as file:
                file.write("more\n")
            told.append(agent.read())
        return told

    return grow


def test_a_log_is_told_three_times_and_then_once_at_the_next_prompt(agent, grow, news):
    told = grow("app.log", 6)
    assert [bool(each) for each in told] == [True] * 3 + [False] * 3
    assert told[2].endswith("further changes may be told late: app.log")
    assert news(agent.prompt()) == "file changed from outside: app.log"
    assert (agent.read(), agent.prompt()) == ("", "")


def test_a_postponed_change_and_a_later_one_are_told_as_one(agent, grow, git, news):
    grow("app.log", 4)
    (git.path / "b.txt").write_text("by the user")
    assert news(agent.read()) == "file changed from outside: b.txt"
    (git.path / "app.log").write_text("rotated")
    assert news(agent.prompt()) == "file changed from outside: app.log"


def test_a_long_turn_hears_it_without_a_prompt(agent, grow, news):
    grow("app.log", 4)
    agent.session["postponed_at"] -= LONGEST_WAIT
    assert news(agent.read()) == "file changed from outside: app.log"
    assert grow("app.log", 2) == ["", ""]


def test_an_interrupted_prompt_does_not_lose_it(agent, grow, news):
    grow("app.log", 4)
    assert [news(agent.hook("prompt")) for _ in range(2)] == [
        "file changed from outside: app.log"
    ] * 2
    assert agent.prompt() == ""


def test_no_change_to_a_file_that_it_edited_waits(agent, grow):
    agent.edit("a.txt")
    agent.prompt()
    assert [rows(each)[0] for each in grow("a.txt", 5)] == [f"{EDITED}: a.txt"] * 5


def test_a_postponed_change_is_told_when_it_edits_that_file(agent, grow):
    grow("a.txt", 4)
    assert rows(agent.edit("a.txt")) == [f"{EDITED}: a.txt"]
    assert agent.prompt() == ""


def test_a_file_that_its_command_wrote_waits_only_while_it_grows(agent, grow, git):
    agent.run("echo started > app.log")
    assert grow("app.log", 5)[3:] == ["", ""]
    (git.path / "app.log").write_text("")
    assert rows(agent.read())[0] == f"{EDITED}: app.log"


def test_a_reset_of_what_its_script_wrote_is_told_at_once(agent, grow, git):
    agent.run("echo 'echo two > a.txt' | sh")
    grow("a.txt", 4)
    git("reset", "--hard")
    assert rows(agent.read()) == [REVERTED]
    assert agent.prompt() == ""


def test_a_reset_of_its_edit_is_told_while_other_news_waits(agent, watching, git):
    watching.emit(Note(text="lunch", priority="low"))
    assert agent.edit("a.txt") == ""
    git("reset", "--hard")
    assert rows(agent.read()) == [REVERTED, "Meanwhile: lunch"]
    assert agent.prompt() == ""
