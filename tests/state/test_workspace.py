from functools import reduce

from ambient_awareness.events import Configured, FilesStatus, GitStatus
from ambient_awareness.events.core import Settings
from ambient_awareness.events.git import Checkout, Commit, Paths
from ambient_awareness.state import State, fold
from ambient_awareness.state.core.news import unheard
from ambient_awareness.state.core.news_log import Cursor


def git(history, branch="main", workspace="/api", **fields):
    """`history` has a letter for each commit, oldest first."""
    commits = [Commit(sha=each * 40, time=1, subject=f"Do {each}") for each in reversed(history)]
    head = commits[0].sha if commits else None
    checkout = Checkout(branch=branch, head=head, commits=commits, **fields)
    return GitStatus(workspace=workspace, checkout=checkout, at=100)


def files(*changed):
    return FilesStatus(workspace="/api", whole=False, changed=changed)


def news(*events):
    items, _ = unheard(reduce(fold, events, State()).news, (), Cursor(), lambda item: True)
    return [item.wording for item in items]


def test_the_first_read_is_not_news():
    assert news(git("abc"), files()) == []


def test_a_repeated_report_or_a_dirtier_tree_is_not_news():
    assert news(git("a"), git("a"), git("a", modified=Paths(listed=("x",), count=1))) == []


def test_a_commit_is_news_even_when_it_is_the_first():
    assert news(git(""), git("a")) == ["new commit on main: Do a"]


def test_commits_add_up():
    assert news(git("a"), git("ab"), git("abcd")) == ["3 new commits on main, the latest: Do d"]


def test_a_reset_or_an_amend_is_not_told_as_a_new_commit():
    assert news(git("ab"), git("a")) == ["main moved to aaaaaaa: Do a"]
    assert news(git("ab"), git("ac")) == ["main moved to ccccccc: Do c"]


def test_only_the_last_switch_is_told_and_not_the_commits_it_brings():
    assert news(git("a"), git("ab", "one"), git("ac", "two")) == ["switched to branch two"]
    assert news(git("a"), git("ab", "one")) == ["switched to branch one (at: Do b)"]
    assert news(git("ab"), git("a", None)) == ["HEAD detached at aaaaaaa"]


def test_the_steps_of_a_rebase_are_not_news():
    steps = [git(history, None, operation="rebase") for history in ("a", "ac", "acd")]
    assert news(git("ab"), *steps) == ["rebase begun"]


def test_changed_files_add_up_to_one_item():
    assert news(files(), files("a")) == ["file changed: a"]
    assert news(files("a"), files("b", "a"), files("c", "d")) == ["4 files changed: c, d, b, …"]


def test_each_workspace_has_its_own_news():
    configured = Configured(settings=Settings(), workspaces={"/api": "api", "/web": "web"})
    reports = [git(history, workspace=path) for history in ("a", "ab") for path in ("/api", "/web")]
    assert news(configured, *reports) == [
        "new commit in web on main: Do b",
        "new commit in api on main: Do b",
    ]


def test_configuring_again_keeps_what_was_read():
    configured = Configured(settings=Settings(), workspaces={"/api": ""})
    assert news(configured, git("a"), configured, git("ab")) == ["new commit on main: Do b"]
