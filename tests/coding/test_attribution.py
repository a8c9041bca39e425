"""Who changed it: what an agent is told after its own tools, and after somebody else's work."""

import subprocess
import sys
import time

import pytest

from ambient_awareness import Awareness
from ambient_awareness.events import Task
from ambient_awareness.service.local_pass import BUSY
from tests.coding.conftest import rows


@pytest.mark.slow
def test_fifty_calls_with_only_its_own_edits_add_nothing_nor_does_the_next_prompt(agent):
    told = [agent.edit(f"f{n % 7}.py", str(n)) if n % 5 else agent.read() for n in range(50)]
    assert ("".join(told), agent.prompt()) == ("", "")


def test_its_edits_are_news_to_another_conversation(other, agent, news):
    assert agent.edit("a.txt") == ""
    assert news(other.read()) == "file changed by another agent (codex): a.txt"


def test_an_outside_edit_is_told_once_at_the_next_call(agent, git, news, line):
    (git.path / "b.txt").write_text("by the user")
    told = agent.edit("a.txt")
    assert news(told) == "file changed from outside: b.txt"
    assert "untracked b.txt" in line(told, "Git")
    assert (agent.read(), agent.prompt()) == ("", "")


@pytest.mark.parametrize("is_first", [True, False])
def test_the_users_edit_to_the_same_file_is_told(agent, git, news, is_first):
    told = "" if is_first else agent.edit("a.txt")
    (git.path / "a.txt").write_text("by the user")
    assert told == ""
    told = agent.edit("a.txt") if is_first else agent.read()
    assert rows(told)[0] == "Changed from outside, in a file that you have edited: a.txt"


def test_an_edit_that_failed_claims_nothing(agent, git, news):
    def edit():
        (git.path / "a.txt").write_text("by the user")
        return {"failed": True}

    assert news(agent.use(edit, edits=["a.txt"])) == "file changed from outside: a.txt"


@pytest.mark.parametrize(
    "command",
    [
        "echo two >> a.txt",
        "sed -i 's/one/two/' a.txt",
        "mkdir src && cp a.txt src && cd src && mv a.txt b.txt",
        "cat > 'b c.txt' <<'EOF'\nit's; rm x\nEOF",
        "rm a.txt",
        "touch b && git add -A && git commit -m \"$(cat <<'EOF'\nAdd b\nEOF\n)\"",
        "git switch -c topic && git rm -q a.txt && git commit -m Gone && git switch main",
        "echo two > a.txt; git stash",
        "bash -c 'git checkout -b topic'",
        "sed -i 's/o.*/two/' *.txt",
        "rm -f *.txt",
        "echo hi # It's a comment\ntouch b",
        "timeout 20 git switch -c topic && env A=1 touch b",
        'echo "$(touch b)" `touch c`',
    ],
)
def test_what_a_command_names_is_its_own(agent, command):
    assert (agent.run(command), agent.read(), agent.prompt()) == ("", "", "")


def test_its_own_switch_of_branch_and_the_files_that_it_brings_are_no_news(agent, git):
    agent.run("git switch -c topic && echo two > a.txt && git commit -am Two")
    assert (agent.run("git switch main"), agent.prompt()) == ("", "")


def test_what_a_command_may_have_done_is_said_to_be_unsure(agent, news):
    told = agent.run(f"{sys.executable} -c \"open('a' + '.txt', 'w')\"")
    assert news(told) == "file changed while your command ran: a.txt"
    told = agent.run("echo 'git switch -c topic' | sh")
    assert news(told) == "while your command ran, switched to branch topic"


def test_a_change_from_before_a_command_is_not_put_down_to_it(agent, git, news):
    (git.path / "a.txt").write_text("by the user")
    git("switch", "-c", "topic")
    assert news(agent.run("sh /dev/null")) == (
        "from outside, switched to branch topic; file changed from outside: a.txt"
    )


def test_with_no_word_of_its_start_a_command_may_have_come_after_the_change(agent, git, news):
    (git.path / "a.txt").write_text("by the user")
    told = agent.run("sh /dev/null", is_announced=False)
    assert news(told) == "file changed before or while your command ran: a.txt"


@pytest.mark.parametrize(
    "command", ["cat a.txt | grep -c o", "git status", "git add a.txt", "grep -c '>' a.txt"]
)
def test_a_file_that_a_command_only_reads_is_not_its_own(agent, git, news, command):
    told = agent.run(command, meanwhile=lambda: (git.path / "a.txt").write_text("by the user"))
    assert "changed from outside" in told.lower()


def test_a_change_that_is_seen_only_after_the_hook_is_still_its_own(agent, git, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(agent.aware.engine.loop, "catch_up", lambda *_, **__: False)
        assert agent.run("git switch -c topic && echo two > a.txt") == ""
    assert (agent.read(), agent.prompt()) == ("", "")
    assert "Git: topic" in agent.aware.briefing().text


def test_tools_that_run_side_by_side_do_not_tell_of_each_other(agent):
    inner = []
    outer = agent.edit("a.txt", meanwhile=lambda: inner.append(agent.edit("b.txt")))
    assert (inner, outer) == ([""], "")


def test_a_change_to_git_with_no_news_is_not_lost_among_its_own(agent, git, line):
    agent.edit("a.txt")
    git("add", "a.txt")
    assert agent.edit("b.txt") == ""
    assert "staged a.txt" in line(agent.prompt(), "Git")


def test_conflict_markers_that_it_staged_are_told(agent, news):
    agent.run("git switch -c topic && echo two > a.txt && git commit -am Two && git switch main")
    assert agent.run("echo three > a.txt && git commit -am Three && git merge topic") == ""
    assert news(agent.run("git add a.txt")) == "conflict markers staged: a.txt"


@pytest.mark.parametrize("is_own", [False, True])
def test_a_dev_server_that_dies_is_told_unless_it_killed_that(new_agent, git, news, line, is_own):
    code = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", code], cwd=git.path, **pipes) as server:
        server.stdout.readline()
        agent = new_agent()
        port = line(agent.prompt(), "Listening").split()[0]
        command = f"kill {server.pid}" if is_own else "true"
        told = agent.use(lambda: server.kill() or server.wait(), command=command)
    assert told == "" if is_own else news(told) == f"python stopped listening on {port}"


@pytest.mark.slow
def test_its_own_test_run_is_on_record_and_no_news_to_it(agent, new_agent, line):
    agent.edit("test_a.py", "def test_it(): assert 'printed' == 0\ndef test_other(): pass\n")
    assert agent.run(f"{sys.executable} -m pytest -p no:cacheprovider 2>&1 | tail -20") == ""
    assert agent.prompt() == ""
    tests = line(new_agent().prompt(), "Tests")
    assert tests.startswith("1 failed, 1 passed") and tests.endswith("test_a.py::test_it")
    assert "printed" not in repr((agent.aware.state, agent.session))


@pytest.mark.slow
def test_a_run_in_a_folder_of_the_tests_is_not_a_pass_of_all(agent, git, line):
    (git.path / "tests/unit").mkdir(parents=True)
    agent.edit("tests/unit/test_a.py", "def test_it(): pass\n")
    agent.run(f"cd tests/unit && {sys.executable} -m pytest")
    assert line(agent.aware.briefing(), "Tests").endswith("(pytest, only some tests)")


@pytest.mark.slow
def test_one_summary_is_not_taken_for_the_result_of_two_folders(agent, git, line):
    for name in "ab":
        (git.path / name).mkdir()
        agent.edit(f"{name}/pytest.ini", "")
        agent.edit(f"{name}/test_{name}.py", f"def test_it(): assert '{name}' == 'b'\n")
    run = f"{sys.executable} -m pytest"
    agent.run(f"cd a && {run} && cd ../b && {run}")
    tests = line(agent.aware.briefing(), "Tests")
    assert "(pytest in a)" in tests and "passed" not in tests


@pytest.mark.slow
def test_an_edit_with_no_word_of_its_end_is_in_doubt_at_first_and_then_not(agent, git, news, until):
    agent.hook("before", tool={"id": "patch", "edits": ["a.txt", "b.txt"]})
    (git.path / "a.txt").write_text("by the agent")
    until(lambda: time.time() > agent.session["claims"][-1]["start"] + 3.1)
    (git.path / "b.txt").write_text("by the user")
    told = news(agent.prompt())
    assert "file changed from outside: b.txt" in told and f"file changed {UNENDED}: a.txt" in told


@pytest.mark.parametrize("command", ["ambient run --name=lint -- make", "ambient brief"])
def test_another_task_that_ends_during_its_own_is_told(agent, watching, news, command):
    def work():
        if "lint" in command:
            watching.emit(Task(name="lint", status="failed"))
        watching.emit(Task(name="ci", status="failed"))

    assert news(agent.use(work, command=command)) == "ci failed"


@pytest.mark.parametrize("name", ["a.txt", "new/b.txt"])
@pytest.mark.parametrize("command", ["git switch -c topic", "git checkout nope", "git reset"])
def test_an_edit_during_its_git_command_is_not_taken_for_gits(agent, git, news, command, name):
    (git.path / "new").mkdir()
    told = agent.run(command, meanwhile=lambda: (git.path / name).write_text("by the user"))
    assert news(told) == f"file changed from outside: {name}"


@pytest.mark.parametrize("command", ["git stash pop", "git restore -s stash a.txt"])
def test_changes_that_its_git_command_leaves_are_its_own(agent, command):
    agent.run("echo two > a.txt; git stash")
    assert (agent.run(command), agent.prompt()) == ("", "")


def test_listing_branches_does_not_claim_a_switch(agent, git, news):
    told = agent.run("git branch -a", meanwhile=lambda: git("switch", "-c", "topic"))
    assert news(told) == "from outside, switched to branch topic"


@pytest.mark.parametrize(
    "command",
    [
        "F=a.txt; echo two > $F",
        'cd "$(git rev-parse --show-toplevel)" && echo two > a.txt',
        """echo "$(sh -c 'F=a.txt; echo "two" > $F')" """,
    ],
)
def test_a_write_to_a_path_that_the_shell_works_out_is_its_own(agent, command):
    assert agent.run(command) == ""


@pytest.mark.parametrize(
    ("command", "is_own"),
    [("ruff check", False), ("black --check", False), ("npx prettier -w", True), ("black", True)],
)
def test_a_formatter_claims_a_file_only_when_it_writes(agent, git, command, is_own):
    told = agent.use(lambda: (git.path / "a.txt").write_text("new"), command=f"{command} a.txt")
    assert (told == "") == is_own


UNENDED = "around a tool call of yours that reported no end"


@pytest.mark.slow
def test_a_refused_command_does_not_hide_the_users_commit(agent, git, news):
    agent.hook("before", tool={"id": "refused", "command": "git commit -am Mine"})
    git("commit", "--allow-empty", "-m", "Theirs")
    assert news(agent.prompt()) == f"{UNENDED}, new commit on main: Theirs"


def test_what_was_kept_back_for_a_tool_that_never_ends_is_told_once(agent, git):
    agent.hook("before", tool={"id": "refused", "edits": ["a.txt"]})
    (git.path / "a.txt").write_text("by the user")
    assert agent.read() == ""
    assert f"{UNENDED}: a.txt" in agent.prompt()
    assert (agent.read(), agent.prompt()) == ("", "")


def test_with_no_word_of_its_start_a_git_command_does_not_claim_a_commit(agent, git, news):
    git("commit", "--allow-empty", "-m", "Theirs")
    told = agent.run("git commit -m Mine", is_announced=False)  # It has nothing to commit.
    assert news(told) == "before or while your command ran, new commit on main: Theirs"


@pytest.mark.parametrize(
    "command",
    [
        "ambient emit note 'text=It is mine'; ambient emit task name=lint status=failed",
        """ambient emit '[{"kind": "note", "text": "It is mine"}, {"name": "lint"}]'""",
    ],
)
def test_its_own_emit_claims_only_what_it_sent(agent, watching, news, command):
    def work():
        for text in ("It is mine", "Deploys are frozen"):
            watching.emit({"kind": "note", "text": text})
        for name in ("lint", "ci"):
            watching.emit(Task(name=name, status="failed"))

    assert news(agent.use(work, command=command)) == "ci failed; Deploys are frozen"


def test_a_removal_and_a_renamed_branch_are_told_as_what_they_are(agent, git, news):
    (git.path / "a.txt").unlink()
    assert news(agent.read()) == "file changed from outside: a.txt (removed)"
    git("branch", "-m", "trunk")
    assert news(agent.read()) == "from outside, branch main renamed to trunk"
    git("switch", "-c", "main")
    agent.read()
    git("switch", "trunk")
    assert news(agent.read()) == "from outside, switched to branch trunk"
    assert agent.run("git branch -m final") == ""


@pytest.mark.slow
def test_its_test_counts_outlast_a_pass_that_has_no_store(agent, git, line):
    agent.edit("test_a.py", "def test_it(): assert 0\ndef test_other(): pass\n")
    agent.run(f"{sys.executable} -m pytest")
    with Awareness(git.path, config={"sources": ["tests"]}) as agent.aware:
        agent.aware.emit(BUSY)
        assert line(agent.hook("start"), "Tests").startswith("1 failed, 1 passed")
