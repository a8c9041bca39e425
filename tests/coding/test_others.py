"""Conversations in one repository hear of each other, and of whose work is whose."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from ambient_awareness import events
from ambient_awareness.coding.others import cards
from ambient_awareness.link.folders import conversations_of
from tests.coding.conftest import rows
from tests.projects import ageless


def test_a_third_agent_hears_of_two_and_never_of_their_words(
    other, in_worktree, new_agent, git, line
):
    other.hook("prompt", text="Drop the legacy tables")
    other.run("echo legacy > /dev/null; touch parser.py")
    in_worktree.edit("core.py")
    assert ageless(line(new_agent().prompt(), "Others")) == (
        "claude-code in worktree fix-login, active AGO, has edited core.py"
        " | gemini, active AGO, has edited parser.py"
    )
    files = [each for each in Path(conversations_of(str(git.path))).rglob("*") if each.is_file()]
    assert not any(b"legacy" in each.read_bytes() or each.stat().st_mode & 0o77 for each in files)


def test_a_newcomer_is_told_at_the_next_call_and_once(agent, new_agent, line):
    new_agent(agent="gemini").prompt()
    assert line(agent.read(), "Others").startswith("gemini, active")
    assert (agent.read(), agent.prompt()) == ("", "")


def test_one_that_has_closed_or_long_been_idle_is_not_named(other, new_agent, monkeypatch):
    newcomer = new_agent()
    with monkeypatch.context() as patch:
        patch.setattr(cards, "LIVE_FOR", 0)
        assert "Others" not in newcomer.prompt()
    for each in (newcomer, other):
        each.hook("close")
    assert "Others" not in new_agent().prompt()


@pytest.mark.slow
def test_one_whose_agent_was_killed_is_not_named_and_holds_nothing(agent, new_agent):
    hook = "import os; print(os.getpid(), flush=True); input()"
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {hook!r}, 'hook'])"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        gone = new_agent(agent="gemini", pid=int(process.stdout.readline()))
        gone.prompt()
        gone.edit("a.txt")
        assert "Others: gemini" in agent.read()
        process.kill()
    assert "held" not in agent.run("git commit -am All")
    assert "No longer applies: Others" in agent.prompt()


def test_another_agents_edit_commit_and_reset_are_put_down_to_it(agent, other):
    agent.read("a.txt")
    other.edit("a.txt", "two\n")
    heading = "Changed by another agent (gemini), in a file that you have read: a.txt"
    assert rows(agent.read())[0] == heading
    other.run("git commit -am Two")
    assert rows(agent.read()) == ["Meanwhile: by another agent (gemini), new commit on main: Two"]
    agent.edit("a.txt")
    assert "held" in other.run("git reset --hard")
    other.run("git reset --hard")
    assert rows(agent.read()) == [
        "Another agent (gemini) reverted your edit of a.txt (git reset --hard)"
    ]


def test_what_another_agents_command_may_have_done_is_not_said_to_be_from_outside(
    agent, other, git
):
    other.use(lambda: (git.path / "a.txt").write_text("new"), command="make")
    assert rows(agent.read()) == [
        "Meanwhile: file changed while a tool of another agent (gemini) ran: a.txt"
    ]


@pytest.mark.parametrize("command", ["git reset --hard", "git stash", "git restore a.txt"])
def test_an_edit_that_is_undone_from_outside_was_reverted(agent, outside, command):
    agent.edit("a.txt")
    outside(command)
    assert rows(agent.read())[0] == "Your edit of a.txt was reverted from outside"


def test_an_edit_that_is_committed_from_outside_was_not_reverted(agent, outside):
    agent.edit("a.txt", "mine\n")
    outside("echo more >> a.txt && git commit -am Both")
    assert rows(agent.read())[:2] == [
        "Changed from outside, in a file that you have edited: a.txt",
        "  2 +more",
    ]


def test_an_edit_that_is_safe_on_a_branch_or_under_another_name_was_not_reverted(agent, outside):
    agent.edit("a.txt"), agent.edit("new.py")
    outside("mv new.py newer.py && git commit -am Kept && git switch -c old HEAD~")
    assert "reverted" not in agent.read()


def test_a_card_that_is_damaged_costs_only_its_mention(other, agent, git):
    for card in Path(conversations_of(str(git.path))).glob("*/card"):
        card.write_text('["gemini", 1, 2, 3, 4, 5, 6]')
    assert "No longer applies: Others" in agent.prompt()


def test_a_sub_agents_work_is_its_parents_own(new_agent):
    parent, sub = (new_agent(call={"family": "one", "is_sub": each}) for each in (False, True))
    told = parent.prompt() + sub.hook("start")
    sub.edit("a.txt")
    assert "Others" not in told and parent.run("git commit -am All") == ""
    sub.run("git commit --allow-empty -m More")
    assert parent.read() == ""
    parent.hook("close")
    assert "Others" not in new_agent().prompt()


def test_an_overlap_with_another_worktree_or_with_main_is_told_at_the_next_call(agent, in_worktree):
    in_worktree.edit("a.txt", "theirs\n")
    assert rows(agent.edit("a.txt")) == [
        "Worktree fix-login, where another agent (claude-code) works, also changes a.txt, "
        "which you have modified"
    ]
    in_worktree.read()
    assert agent.run("git commit -am Mine") == ""
    (row,) = rows(in_worktree.read())
    assert re.fullmatch(r"main now changes a.txt, which you have modified \(.* Mine\)", row)
    assert in_worktree.read() == ""


def test_a_changed_key_is_named_unless_the_agent_changed_it(agent, outside):
    assert agent.run("echo .env > .gitignore; echo DATABASE_URL=one > .env") == ""
    outside("echo DATABASE_URL=walrus > .env")
    assert rows(agent.read()) == [".env changed: DATABASE_URL has a new value"]


@pytest.mark.parametrize("call", [{"moment": "start"}, {"moment": "prompt", "is_rewound": True}])
def test_a_history_that_was_cut_hears_again_whose_edits_are_whose(agent, watching, outside, call):
    watching.emit(events.Note(text="Deploys are frozen"))
    agent.edit("mine.py")
    outside("echo two > a.txt")
    agent.read()
    assert rows(agent.hook(**call)) == [
        "Your own uncommitted edits: mine.py",
        "Changed earlier from outside, and not committed: a.txt",
        "Notes: Deploys are frozen",
    ]
    assert (agent.read(), agent.prompt()) == ("", "")


def test_a_compacted_history_with_a_new_id_keeps_its_edits(new_agent):
    before, after = (new_agent(call={"family": "one"}) for _ in range(2))
    before.prompt()
    before.edit("mine.py")
    assert rows(after.read()) == ["Your own uncommitted edits: mine.py"]


def test_a_new_conversation_hears_notes_and_no_news_of_a_chat_that_it_never_had(
    agent, new_agent, watching, outside
):
    outside("git switch -c topic && touch b.txt")
    watching.emit(events.Note(text="lunch"))
    assert rows(new_agent().prompt()) == ["Notes: lunch"]


def test_muted_paths_and_alerts_and_the_machines_load_are_not_told(new_agent, watching, outside):
    agent = new_agent(mute=["*.snap", "docs/build", "alerts:disk"])
    agent.prompt()
    outside("mkdir -p docs/build ui; touch ui/a.snap docs/build/index.html")
    for key in ("cpu", "ram", "disk:/data"):
        watching.emit(events.Problem(key=key, text=f"{key} is high"))
    assert agent.read() + agent.run("git add -A && git commit -m All") == ""
    watching.emit(events.Problem(key="ram", text="RAM is full", severity="critical"))
    assert rows(agent.read()) == ["Alerts: [critical] RAM is full"]
