"""A call that would do harm is held once. An agent that works alone never meets a hold."""

import sys

import pytest

from ambient_awareness import Awareness
from ambient_awareness.actors.sources.watching.pacer import Pacer
from ambient_awareness.coding.guard import HELD
from tests.coding.conftest import Agent, rows, shell
from tests.projects import ageless

THEIRS = "uncommitted work of another agent (gemini, active AGO)"


@pytest.fixture(autouse=True)
def _project(git):
    (git.path / "src").mkdir()
    for name in ("src/theirs.py", "mine.py"):
        (git.path / name).write_text("one\n")
    git("add", ".")
    git("commit", "-m", "Begin")


@pytest.fixture
def reasons(agent):
    """Those for which a command would be held. It is not run."""

    def reasons(command):
        told = agent.hook("before", tool={"id": command, "command": command})
        return [ageless(row) for row in told.splitlines() if row.startswith(("It would", "`git"))]

    return reasons


@pytest.fixture
def both_edit(agent, other):
    other.edit("src/theirs.py")
    other.edit("src/new.py")
    agent.edit("mine.py")


HARMFUL = {
    "git add -A && git commit -m 'All of it'": "commit: src/new.py, src/theirs.py",
    "cd src; git add . && git commit -m x": "commit: src/new.py, src/theirs.py",
    "git add '*.py' ':!src/new.py'; git commit -m x": "commit: src/theirs.py",
    "git commit -am mine.py": "commit: src/theirs.py",
    "git -C src commit -m x theirs.py": "commit: src/theirs.py",
    "git stash && pytest; git stash pop": "stash: src/theirs.py",
    "git stash push -u -m wip": "stash: src/new.py, src/theirs.py",
    "git reset --hard HEAD": "discard: src/theirs.py",
    "git checkout -- .": "discard: src/theirs.py",
    "git checkout HEAD src": "discard: src/theirs.py",
    "git switch -f main": "discard: src/theirs.py",
    "git restore :/": "discard: src/theirs.py",
    "git clean -fd": "discard: src/new.py",
    "rm -rf src": "delete: src/new.py, src/theirs.py",
    "cat > src/theirs.py <<EOF\nx\nEOF": "overwrite: src/theirs.py",
    "cp mine.py src/new.py": "overwrite: src/new.py",
}
HARMLESS = [
    "git add mine.py && git commit -m 'Not -a, nor src'",
    "git commit -m x mine.py",
    "git add -A",
    "git add -A && git reset src && git commit -m x",
    "git add -A && git restore --staged src; git commit -m x",
    "git commit -a --dry-run",
    "git stash list; git stash pop",
    "git stash push mine.py",
    "git stash -- mine.py",
    "git checkout -b topic",
    "git checkout main",
    "git restore mine.py",
    "git reset HEAD~1",
    "git clean -n",
    "git -C /elsewhere reset --hard",
    "git add $FILES && git commit -m x",
    "echo more >> src/theirs.py; cat src/new.py > /dev/null",
    "echo 'git reset --hard'",
]


@pytest.mark.parametrize(("command", "harm"), HARMFUL.items())
def test_a_command_that_takes_anothers_work_is_held(both_edit, reasons, command, harm):
    assert reasons(command) == ["It would " + harm.replace(":", f" {THEIRS}:")]


def test_with_no_notifications_it_is_held_even_when_polling_has_used_its_share(git, monkeypatch):
    with Awareness(git.path, config={"sources": ["git", "files"], "watch_files": False}) as aware:
        agent, other = Agent(aware, git.path), Agent(aware, git.path, agent="gemini")
        agent.prompt()
        other.prompt()
        other.edit("a.txt")
        monkeypatch.setattr(Pacer, "due", lambda self, watching: False)
        assert HELD in agent.run("git checkout .")
        assert (git.path / "a.txt").read_text() == "by the agent"


def test_one_that_leaves_it_alone_is_not(both_edit, reasons):
    assert [command for command in HARMLESS if reasons(command)] == []


def test_the_same_call_then_runs_and_so_does_one_with_the_same_harm(both_edit, agent, git, reasons):
    assert agent.run("git commit -am All").startswith(HELD)
    agent.prompt()
    assert (reasons("git commit -am Other"), bool(reasons("git stash"))) == ([], True)
    assert agent.run("git commit -am All") == ""
    assert shell("git log -1 --format=%s", git.path)["output"] == "All\n"


@pytest.mark.parametrize("step", [lambda a: a.prompt(), lambda a: a.edit("mine.py", "more")])
def test_a_hold_that_was_heeded_is_no_pass_for_later_work(both_edit, agent, other, reasons, step):
    assert reasons("git reset --hard")
    step(agent)
    other.edit("a.txt")
    assert reasons("git reset --hard") == [f"It would discard {THEIRS}: a.txt"]


@pytest.mark.parametrize("command", ["git add -A && git commit -m x", "git merge --abort"])
def test_a_merge_that_somebody_is_resolving_is_guarded(outside, reasons, command):
    outside(
        "git switch -c topic && echo two > a.txt && git commit -am Two && git switch main"
        " && echo three > a.txt && git commit -am Three && ! git merge topic"
    )
    assert reasons(command)[-1].endswith("which you had not been told of: a.txt")


def test_an_edit_stays_its_own_through_anothers_stash_and_pop(agent, other):
    agent.edit("mine.py")
    for command in ("git stash", "git stash", "git stash pop"):
        other.run(command)
        agent.read()
    assert agent.run("git commit -am Mine") == ""


def test_outside_git_a_write_over_anothers_work_is_held(tmp_path):
    (folder := tmp_path.resolve() / "plain").mkdir()
    with Awareness(folder, config={"sources": ["git", "files"]}) as aware:
        one, two = Agent(aware, folder), Agent(aware, folder)
        one.prompt(), two.prompt(), one.edit("a.txt")
        assert two.run("echo new > a.txt").startswith(HELD)


@pytest.mark.parametrize(
    "command",
    ["awk 'NR<3' mine.py", "find . | xargs wc -l", "find . -exec cat {} +", "docker build ."],
)
def test_a_command_that_only_reads_does_not_hide_an_outside_edit(agent, git, command):
    agent.read("mine.py")
    told = agent.use(lambda: (git.path / "mine.py").write_text("debug()"), command=command)
    assert "  1 +debug()" in told


def test_with_other_hooks_any_change_just_after_its_edit_holds_nothing(agent, outside):
    agent.hook("start", is_resumed=True, has_other_hooks=True)
    agent.edit("mine.py", "let x = 1")
    outside("echo 'const x = 1' > mine.py")
    assert rows(agent.run("git commit -am Mine"))[0].startswith("Changed just after your edit")


def test_a_commit_of_its_background_command_holds_nothing(agent, outside, reasons):
    agent.use(lambda: {"is_running": True}, command="sleep 1; git commit -am Mine")
    outside("git commit --allow-empty -m Mine")
    assert reasons("git push") == []


def test_a_write_over_anothers_work_is_held_and_an_edit_of_it_is_not(both_edit, agent):
    assert agent.edit("src/new.py") == ""
    assert f"overwrite {THEIRS}" in ageless(agent.edit("src/theirs.py", replaces=["src/theirs.py"]))


def test_work_that_was_committed_since_is_nobodys(both_edit, agent, outside):
    outside("git add -A && git commit -m Theirs")
    agent.edit("src/theirs.py", "now mine")
    assert agent.run("git commit -am Mine") == ""


def test_an_outside_edit_is_shown_before_it_is_committed(agent, outside):
    agent.edit("mine.py", "one\ntwo\n")
    outside("echo 'debug()  # do not commit' >> mine.py")
    assert rows(agent.run("git commit -am Mine")) == [
        HELD,
        "It would commit changes made from outside, which you had not been told of: mine.py",
        "Changed from outside, in a file that you have edited: mine.py",
        "  3 +debug()  # do not commit",
    ]
    assert agent.run("git commit -am Mine") == ""


def test_one_that_it_has_been_told_of_is_its_own_choice(agent, outside):
    outside("echo two >> mine.py; git switch -c topic")
    assert agent.read()
    assert agent.run("git commit -am All") == ""


@pytest.mark.parametrize(
    "verb",
    ["commit -m x", "checkout a.txt; git commit", "push", "merge x", "rebase x", "reset HEAD~"],
)
@pytest.mark.parametrize("change", ["git switch -c topic", "git reset --hard HEAD~"])
def test_a_command_that_rests_on_a_head_which_has_moved_is_held(reasons, outside, change, verb):
    outside(change)
    (reason,) = reasons(f"git {verb}")
    assert "You last knew HEAD as branch main" in reason and reason.endswith("from outside.")
    assert reasons(f"git {verb}") == []


def test_a_switch_and_back_or_a_switch_of_its_own_holds_nothing(reasons, outside, watching):
    outside("git switch -c topic")
    assert reasons("git switch main && git commit -m x") == reasons("git status") == []
    outside("git switch main")
    assert reasons("git commit -m x") == []


def test_asking_the_person_tells_the_model_nothing_until_afterwards(new_agent, outside):
    agent = new_agent(guard="ask")
    agent.prompt()
    outside("echo two >> mine.py")
    tool = {"id": "1", "command": "git commit -am All"}
    for _ in range(2):  # The person says no to the first.
        assert agent.hook("before", tool=tool).startswith("It would commit changes made from")
    assert "changed from outside: mine.py" in agent.hook("after", tool=tool)


def test_nothing_is_held_with_the_guard_off_or_the_workspace_unread(
    both_edit, agent, new_agent, reasons, monkeypatch
):
    unguarded = new_agent(guard="off")
    unguarded.prompt()
    assert unguarded.hook("before", tool={"command": "git reset --hard"}) == ""
    monkeypatch.setattr(agent.aware.engine.loop, "catch_up", lambda *_, **__: False)
    assert reasons("git reset --hard") == []


def test_another_hook_that_formats_its_edit_holds_nothing(agent, outside):
    agent.edit("mine.py", "import os\nx=[1,2]")
    outside("echo 'x = [1, 2]' > mine.py")
    told = agent.run("git commit -am Mine")
    assert rows(told)[0] == "Changed just after your edit, in a file that you have edited: mine.py"


def test_a_change_of_layout_alone_just_after_its_edit_is_its_own(agent, outside):
    agent.edit("mine.py", "x=['a',2]")
    outside("""echo 'x = ["a", 2]' > mine.py""")
    assert agent.run("git commit -am Mine") == ""


def test_a_change_of_layout_by_its_background_command_is_its_own(agent, outside):
    agent.read("mine.py")
    agent.use(lambda: {"is_running": True}, command="sleep 1; ruff format mine.py")
    outside("echo '  one' > mine.py")
    assert agent.read() == ""


def test_removing_the_worktree_of_an_agent_that_is_at_work_is_held(in_worktree, reasons):
    in_worktree.edit("mine.py")
    assert reasons("git clean -fd; git commit -am x") == []
    assert reasons(f"git worktree remove --force {in_worktree.path}")
    assert reasons(f"git -C {in_worktree.path} reset --hard")
    shell("git commit -am Done", in_worktree.path)
    assert reasons(f"git -C {in_worktree.path} stash") == []


def test_the_commit_of_its_own_script_is_no_news(agent):
    agent.edit("release.sh", "git commit --allow-empty -m Release\n")
    assert agent.run("sh release.sh") == ""


def test_what_its_background_command_writes_holds_nothing(agent, outside):
    agent.run("(true) > dev.log 2>&1 &")
    outside("echo ready >> dev.log; touch built.js")
    assert rows(agent.run("git add -A && git commit -m All")) == [
        "Meanwhile: file changed from outside or by your background command: built.js"
    ]


@pytest.mark.parametrize(
    "command",
    [
        f"{sys.executable} - <<'EOF'\nopen('src/theirs.py', 'w').write('new')\nEOF",
        f"{sys.executable} -c \"import pathlib; (pathlib.Path('src') / 'theirs.py').unlink()\"",
        "echo 'echo new > src/theirs.py' > ../fix.sh; sh ../fix.sh",
        "sh <<'EOF' && git add src/theirs.py\necho new > src/theirs.py\nEOF",
        r"printf 'tidy:\n\t@echo new > src/theirs.py\n' > Makefile; make tidy",
        "for f in src/*.py; do echo new > $f; done",
        "find . -name 'their*' -exec sed -i s/one/new/ {} +",
        "git ls-files | xargs sed -i s/one/new/",
        "format() { echo new > s$(echo rc)/theirs.py; }; format",
        "sh -c 'echo built > out$RANDOM.txt'",
    ],
)
def test_its_own_scripts_and_formatters_are_no_news_and_hold_nothing(agent, git, command):
    agent.read("src/theirs.py")
    told = [agent.run(command), agent.run("git add -A && git commit -m All"), agent.prompt()]
    assert told == ["", "", ""]
    assert shell("git log -1 --format=%s", git.path)["output"] == "All\n"
