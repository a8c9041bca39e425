"""Both readers say what git says."""

import os
import shutil
import sys

import pytest

from tests.actors.sources.real_git import Folder

pytestmark = pytest.mark.usefixtures("each_reader")


def make_a_mess(repo):
    repo.write("a", "added", "src/c")
    repo.git("add", "a", "added")
    repo.write("a", "new", "fresh/deep/file")
    (repo.path / "b").unlink()
    (repo.path / "hollow").mkdir()


def test_an_empty_repository_has_a_branch_and_no_head(folder):
    folder.git("init", "-b", "trunk")
    seen = folder.assert_seen_as_git_sees_it()
    assert (seen.branch, seen.head) == ("trunk", None)


def test_everyday_changes_are_sorted_into_their_lists(repo):
    make_a_mess(repo)
    seen = repo.assert_seen_as_git_sees_it()
    assert seen.staged.listed == ("a", "added")
    assert seen.modified.listed == ("a", "b", "src/c")
    assert seen.untracked.listed == ("fresh/", "new")


def test_a_subfolder_shows_the_whole_repository(repo):
    make_a_mess(repo)
    assert Folder(repo.path / "src").assert_seen_as_git_sees_it().prefix == "src/"


@pytest.mark.parametrize(
    "command",
    [
        "update-index --index-version 4",
        "update-index --assume-unchanged b src/c",
        "update-index --skip-worktree b src/c",
        "add --intent-to-add new",
        "rm --cached src/deep/d",
        "gc",
        "switch --detach",
    ],
)
def test_the_state_is_read_after(repo, command):
    make_a_mess(repo)
    repo.git(*command.split())
    repo.assert_seen_as_git_sees_it()


def test_a_split_index_is_joined_with_its_shared_part(repo):
    many = [f"many/{number:03}" for number in range(200)]
    repo.commit(*many)
    repo.git("config", "splitIndex.maxPercentChange", "100")
    repo.git("update-index", "--split-index")
    repo.write(*many[:140])
    repo.git("add", "many")
    repo.git("rm", many[150], many[199])
    make_a_mess(repo)
    repo.assert_seen_as_git_sees_it()


def test_sha256_repositories_are_read(folder):
    folder.init("--object-format=sha256").git("gc")
    folder.commit("b")
    make_a_mess(folder)
    assert len(folder.assert_seen_as_git_sees_it().head) == 64


def test_files_folders_and_links_may_swap_places(repo):
    (repo.path / "a").unlink()
    repo.write("a/inside")
    (repo.path / "b").chmod(0o755)
    shutil.move(repo.path / "src", repo.path / "moved")
    (repo.path / "src").symlink_to("moved")
    repo.assert_seen_as_git_sees_it()


def test_ignore_rules_nest_and_negate(repo, tmp_path):
    rules = (
        "*.log\n/top\nbuild/\n!build/keep\nsrc/deep\n**/x/y\nz/**\n!z/k\n\\#n\nsp\\ \nt  \r\n[\n"
    )
    repo.commit(".gitignore", text=rules)
    repo.commit("src/.gitignore", text="!keep.log\n/[a-f]?.tmp\n")
    repo.write(".git/info/exclude", text="*.local\n!mine.swp\n")
    repo.write("../home/.config/git/ignore", text="*.swp\n")
    repo.write("keep.log", "src/keep.log", "top", "src/top", "build/keep", "src/build", "#n", "[")
    repo.write("src/deep/d", "src/deep/new", "q/x/y", "z/j", "z/k", "sp ", "sp", "t", "logs/a.log")
    repo.write("src/a1.tmp", "src/z1.tmp", "e.local", "mine.swp", "other.swp")
    repo.assert_seen_as_git_sees_it()


def test_conditional_includes_apply(repo):
    repo.write("../home/extra", text="[core]\nexcludesFile = ~/ignored\n")
    repo.write("../home/ignored", text="private\n")
    repo.git("config", "--global", f"includeIf.gitdir:{repo.path}/.path", "extra")
    repo.write("private")
    assert repo.assert_seen_as_git_sees_it().untracked.count == 0


@pytest.mark.parametrize("stored", ["one\ntwo\n", "one\r\ntwo\r\n"])
@pytest.mark.parametrize("autocrlf", ["false", "input"])
def test_line_ends_are_converted_before_comparing(repo, autocrlf, stored):
    names = ["x.text", "x.auto", "x.eol", "x.bin", "x.macro", "x.plain"]
    repo.commit(*names, text=stored)
    attributes = "*.text text\n*.auto text=auto\n*.eol eol=crlf\n*.bin binary\n"
    repo.commit(".gitattributes", text=attributes + "[attr]mine text\n*.macro mine\n")
    repo.git("config", "core.autocrlf", autocrlf)
    repo.write(*names, text="one\r\ntwo\r\n")
    (repo.path / ".git/index").unlink()
    repo.git("read-tree", "HEAD")  # leaves no sizes or times, so content must decide
    repo.assert_seen_as_git_sees_it()


def test_an_edit_that_keeps_size_and_time_is_found(repo):
    repo.git("config", "core.trustctime", "false")
    repo.write("a", text="one", at=1e9)
    repo.git("commit", "-am", "One")
    repo.write("a", text="two", at=1e9)
    os.utime(repo.path / ".git/index", (1e9, 1e9))
    assert repo.assert_seen_as_git_sees_it().modified.listed == ("a",)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_are_escaped(repo):
    repo.write(os.fsdecode(b"caf\xe9"), "two\nlines")
    assert repo.assert_seen_as_git_sees_it().untracked.listed == ("caf\\xe9", "two\nlines")


@pytest.mark.slow
def test_only_the_last_fifty_commits_are_kept(repo):
    for number in range(51):
        repo.git("commit", "--allow-empty", "-m", f"Step {number}\nwrapped\n\nBody")
    commits = repo.assert_seen_as_git_sees_it().commits
    assert (len(commits), commits[0].subject) == (50, "Step 50 wrapped")


@pytest.mark.parametrize("options", [(), ("--depth=1",), ("--filter=blob:none", "--sparse")])
def test_ahead_and_behind_count_across_merges(repo, options):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit("a")
    clone = repo.beside("clone")
    clone.git("clone", *options, repo.path.as_uri(), ".")
    clone.commit("ours", GIT_COMMITTER_DATE="2001-01-01T00:00:00Z")
    repo.commit("a")
    clone.git("pull", "--no-rebase", "--no-edit")
    repo.commit("b")
    clone.git("fetch")
    seen = clone.assert_seen_as_git_sees_it()
    assert (seen.ahead, seen.behind) == (2, 1)


def test_an_upstream_that_is_gone_gives_no_counts(repo):
    repo.git("switch", "-c", "topic", "--track", "main")
    assert repo.assert_seen_as_git_sees_it().ahead == 0
    repo.git("branch", "-D", "main")
    assert repo.assert_seen_as_git_sees_it().ahead is None


@pytest.mark.parametrize(
    "command", ["merge topic", "rebase topic", "cherry-pick topic", "revert topic"]
)
def test_an_operation_that_stopped_is_named_with_its_conflicts(repo, command):
    repo.git("switch", "-c", "topic")
    repo.commit("a")
    repo.git("switch", "main")
    repo.commit("a")
    repo.git(*command.split(), check=False)
    seen = repo.assert_seen_as_git_sees_it()
    assert (seen.operation, seen.conflicted.listed) == (command.split()[0], ("a",))


def test_a_linked_worktree_has_its_own_branch_and_index(repo):
    repo.git("worktree", "add", "../side")
    side = repo.beside("side")
    make_a_mess(side)
    side.git("bisect", "start")
    assert side.assert_seen_as_git_sees_it().operation == "bisect"
    assert repo.assert_seen_as_git_sees_it().operation is None


@pytest.mark.slow
@pytest.mark.parametrize("ignore", ["none", "untracked", "dirty", "all"])
def test_submodules_are_modified_as_their_setting_says(repo, ignore):
    library = repo.beside("library").init()
    for name in ("calm", "edited", "littered", "moved"):
        repo.git("submodule", "add", str(library.path), name)
        repo.git("config", "-f", ".gitmodules", f"submodule.{name}.ignore", ignore)
    repo.commit(".gitmodules", text=(repo.path / ".gitmodules").read_text())
    repo.write("edited/a", "littered/new")
    Folder(repo.path / "moved").commit("a")
    Folder(repo.path / "stranger").git("init")
    repo.assert_seen_as_git_sees_it()
