"""What the lines and the news say of real repositories, through both readers."""

import os
import re
import shutil

import pytest

from ambient_awareness.actors.sources.git import command, details, history, repository
from ambient_awareness.actors.sources.git.command import CommandReader
from ambient_awareness.renderers.git import changed_paths, commits_lines, git_lines
from ambient_awareness.renderers.profiles import PROFILES, Audience
from ambient_awareness.state import State
from tests.actors.sources.polling import poll
from tests.actors.sources.real_git import folded, git_data

CODING = Audience(None, PROFILES["coding"])
MARKERS = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic\n"


@pytest.fixture(params=["no git", "through git", "reftable"])
def repo(request, folder, monkeypatch):
    if request.param == "reftable":
        folder.needs_git(2, 45)
        return folder.init("--ref-format=reftable")
    if request.param == "no git":
        request.getfixturevalue("no_git")
    else:
        monkeypatch.setattr(repository, "LARGE_INDEX_BYTES", -1)
    return folder.init()


class Follower:
    """One source throughout, so that what it keeps between passes is put to the test."""

    def __init__(self, folder):
        self._source, self._state = folder.source(), State()
        self.state()

    def state(self):
        self._state = folded(self._state, poll(self._source))
        return self._state

    def line(self):
        return next(git_lines(self.state(), CODING)).text.removeprefix("Git: ")

    def top(self):
        return self.line().partition(" | ")[0]

    def commits(self):
        return re.sub(r"\b[0-9a-f]{7} ", "", next(commits_lines(self.state(), CODING)).text)

    def news(self):
        heard = self._state.news_number
        return [item.wording for item in self.state().news if item.number > heard]


@pytest.fixture
def seen(repo):
    return Follower(repo)


def short(repo, name):
    return repo.git("rev-parse", name)[:7]


def fork(repo):
    """`topic`, which is checked out, has three commits. The second conflicts with `main`."""
    repo.git("branch", "topic")
    repo.commit("a", message="Ours")
    repo.git("switch", "topic")
    for name in ("one", "a", "three"):
        repo.commit(name, message=f"Write {name}")


def clone_of(repo):
    clone = repo.beside("clone")
    clone.git("clone", str(repo.path), ".")
    return clone


def test_each_change_is_named_as_what_it_is(repo):
    repo.commit("web/package.json", "old", "gone", "replaced")
    repo.git("mv", "old", "src/moved")
    repo.git("rm", "gone")
    repo.write("a", "added", "intended", "notes", "web/package.json", ".a.swp", "uv.lock")
    repo.git("add", "a", "added")
    repo.git("add", "-N", "intended")
    repo.write("a")
    shutil.rmtree(repo.path / "src/deep")
    for name in ("b", "replaced"):
        (repo.path / name).unlink()
    (repo.path / "replaced").mkdir()
    assert "R  old -> src/moved" in repo.git("status", "--short")
    assert changed_paths(repo.assert_seen_as_git_sees_it()) == [
        "modified: web/package.json",
        "untracked: uv.lock",
        "staged, deleted: gone",
        "staged, renamed: old -> src/moved",
        "staged, new: added",
        "staged: a",
        "deleted: b",
        "deleted: replaced",
        "deleted: src/deep/d",
        "new: intended",
        "modified: a",
        "untracked: notes",
        "untracked: .a.swp",
    ]


def test_files_of_the_same_content_are_paired_by_name(repo):
    repo.commit("x/one", "x/two", text="same\n")
    repo.git("mv", "x/one", "src/one")
    repo.git("mv", "x/two", "two")
    repo.git("mv", "src/one", "src/deep/one")
    repo.write("copy", text="same\n")
    repo.git("add", "copy")
    assert repo.seen().details.renamed == (("x/one", "src/deep/one"), ("x/two", "two"))


def test_a_branch_is_measured_against_the_default_one(repo, seen):
    assert seen.line() == "main, no upstream | clean"
    repo.git("switch", "-c", "fresh")
    assert seen.top() == "fresh, no upstream, level with main"
    repo.git("switch", "main")
    fork(repo)
    repo.git("pack-refs", "--all")
    assert seen.top() == "topic, no upstream, 3 ahead of main, 1 behind"
    repo.git("branch", "-m", "main", "trunk")
    assert seen.top() == "topic, no upstream, 3 ahead of trunk, 1 behind"
    repo.git("branch", "-m", "trunk", "other")
    assert seen.top() == "topic, no upstream"


def test_the_commits_say_which_are_the_branchs_own(repo, seen):
    assert seen.commits() == "Commits: Begin (4 files)"
    repo.commit("a", "b", "src/c", message="Three")
    repo.git("switch", "-c", "topic")
    repo.commit("new", message="Own")
    assert seen.commits() == "Commits: Own (new); Three (a, b +1); Begin (4 files)"
    assert "1 ahead of main" in seen.top()


def test_the_default_branch_is_origins_and_the_nearer_copy_is_named(repo):
    repo.git("branch", "-m", "develop")
    clone = clone_of(repo)
    seen = Follower(clone)
    assert seen.top() == "develop, level with origin/develop"
    clone.git("branch", "main")
    clone.git("switch", "-c", "topic")
    clone.commit("own")
    assert seen.top() == "topic, no upstream, 1 ahead of develop"
    repo.commit("theirs")
    clone.git("fetch")
    assert seen.top() == "topic, no upstream, 1 ahead of origin/develop, 1 behind"
    clone.git("rebase", "origin/develop")
    assert seen.top() == "topic, no upstream, 1 ahead of origin/develop"
    clone.git("branch", "-f", "develop", "topic")
    clone.commit("more")
    assert seen.top() == "topic, no upstream, 1 ahead of develop"


def test_an_upstream_may_diverge_or_go(repo):
    repo.git("branch", "topic")
    clone = clone_of(repo)
    clone.git("switch", "topic")
    clone.commit("own")
    repo.git("switch", "topic")
    repo.commit("theirs")
    repo.git("switch", "main")
    clone.git("fetch")
    seen = Follower(clone)
    assert "have diverged" in clone.git("status")
    assert seen.top() == "topic, 1 ahead of origin/topic, 1 behind (diverged), 1 ahead of main"
    repo.git("branch", "-D", "topic")
    clone.git("fetch", "--prune")
    assert "upstream is gone" in clone.git("status")
    assert seen.top() == "topic, upstream origin/topic is gone, 1 ahead of main"


def test_a_branch_with_no_commits_says_so(repo, seen):
    repo.git("switch", "--orphan", "fresh")
    assert seen.line() == "fresh, no commits yet | clean"
    assert not list(commits_lines(seen.state(), CODING))


def test_the_distance_is_worked_out_only_when_a_ref_moves(repo, seen, monkeypatch):
    fork(repo)
    top = seen.top()
    monkeypatch.delattr(details, "ahead_behind")
    monkeypatch.delattr(CommandReader, "drift")
    repo.write("a")
    assert seen.top() == top


def test_a_long_walk_goes_to_git_or_is_not_counted(folder, monkeypatch, request):
    monkeypatch.setattr(repository, "LONG_WALK", 1)
    fork(folder.init())
    assert Follower(folder).top() == "topic, no upstream, 3 ahead of main, 1 behind"
    request.getfixturevalue("no_git")
    assert Follower(folder).top() == "topic, no upstream, distance from main not counted"


def test_a_stash_says_where_the_work_went(repo, seen):
    repo.write("a")
    repo.git("stash")
    assert seen.news() == ["uncommitted work moved to stash@{0} (on main)"]
    assert seen.line() == "main, no upstream | clean | 1 stash (on main)"
    repo.write("b")
    repo.git("stash", "push", "-m", "half: done")
    assert seen.line().endswith("| 2 stashes, the latest (on main: half: done)")
    repo.git("stash", "pop")
    assert seen.news() == ["stash (on main: half: done) popped into the working tree or dropped"]
    repo.git("stash")
    seen.state()
    repo.git("stash", "clear")
    assert seen.news() == ["2 stashes popped into the working tree or dropped"]
    assert seen.line() == "main, no upstream | clean"


def test_other_worktrees_are_named_from_each_side(repo, seen):
    side = repo.beside("side")
    repo.git("worktree", "add", "-b", "topic", str(side.path))
    assert seen.line().endswith(f"| other worktree {side.path.resolve()} (topic)")
    assert Follower(side).line().endswith(f"| other worktree {repo.path.resolve()} (main)")
    side.git("switch", "--detach")
    shutil.rmtree(side.path)
    assert seen.line().endswith("side (detached, missing)")


@pytest.mark.parametrize(("backend", "word"), [("--merge", "interactive "), ("--apply", "")])
def test_a_rebase_names_its_branch_target_and_step(repo, seen, backend, word):
    fork(repo)
    repo.git("rebase", backend, "main", check=False)
    assert f"{word}rebase in progress" in repo.git("status")
    start = f"detached at {short(repo, 'HEAD')}, {word}rebase of topic onto main in progress"
    assert seen.line() == f"{start} (step 2 of 3) | conflicted a"
    repo.write("a")
    repo.git("add", "a")
    assert seen.top() == f"{start} (step 2 of 3, all conflicts fixed, not continued)"


def test_a_rebase_may_stop_to_edit_with_work_put_aside(repo, seen):
    fork(repo)
    repo.write("b")
    onto = short(repo, "HEAD~2")
    editor = "sed -i.old 1s/pick/edit/"
    repo.git("rebase", "-i", "--autostash", "HEAD~2", GIT_SEQUENCE_EDITOR=editor)
    assert "currently editing a commit" in repo.git("status")
    assert seen.top().endswith(
        f"rebase of topic onto {onto} in progress "
        "(step 1 of 2, stopped to edit, uncommitted work is in its autostash)"
    )


def test_staged_markers_are_not_a_resolution(repo, seen):
    fork(repo)
    repo.git("merge", "main", check=False)
    assert seen.line().startswith("topic, merge of main in progress, no upstream")
    repo.git("add", "a")
    assert seen.news() == ["conflict markers staged: a"]
    assert seen.line().endswith("| conflict markers staged in a")
    assert "fixed" not in seen.line()
    repo.write("a")
    assert git_data(seen.state())["marked"] == ["a"]
    repo.git("add", "a")
    assert seen.news() == ["conflict markers no longer staged"]
    assert "All conflicts fixed" in repo.git("status")
    assert "merge of main in progress (all conflicts fixed, not committed)" in seen.line()


@pytest.mark.parametrize("is_fixed", [True, False])
def test_markers_that_go_straight_into_a_commit_are_news(repo, seen, is_fixed):
    fork(repo)
    repo.git("merge", "main", check=False)
    seen.state()
    if is_fixed:
        repo.write("a")
    repo.git("commit", "-am", "Merge")
    told = "no conflicts left" if is_fixed else "conflict markers committed: a"
    assert [each for each in seen.news() if "conflict" in each] == [told]


def test_merged_commits_that_are_too_old_to_be_listed_are_counted(repo, seen, monkeypatch):
    for module in (history, command):
        monkeypatch.setattr(module, "COMMITS_KEPT", 3)
    repo.git("switch", "-c", "old")
    for name in "xyz":
        repo.commit(name, GIT_COMMITTER_DATE="2020-01-01T00:00:00Z")
    repo.git("switch", "main")
    repo.commit("a")
    seen.state()
    repo.git("merge", "old", "-m", "Merge")
    assert seen.news() == ["4 new commits on main, the latest: Merge"]


def test_markers_that_were_committed_before_are_no_conflict(repo):
    repo.commit("sample", text=MARKERS)
    repo.write("sample", text=MARKERS + "more\n")
    repo.write("heading", text="Heading\n=======\n")
    repo.write("binary", text="\0\n" + MARKERS)
    repo.write("windows", text=MARKERS.replace("\n", "\r\n"))
    repo.git("add", ".")
    assert repo.seen().marked.listed == ("windows",)


def test_a_series_of_picks_is_in_progress_between_two_of_them(repo, seen):
    fork(repo)
    repo.git("switch", "main")
    repo.git("cherry-pick", "main..topic", check=False)
    picked = short(repo, "topic~")
    assert seen.top() == f"main, cherry-pick of {picked} in progress (1 more to go), no upstream"
    repo.write("a")
    repo.git("commit", "-am", "Picked")
    assert "Cherry-pick currently in progress" in repo.git("status")
    assert seen.news() == ["new commit on main: Picked", "no conflicts left"]
    assert seen.top() == "main, cherry-pick in progress (1 more to go), no upstream"


def test_a_revert_names_its_commit(repo, seen):
    repo.commit("a")
    repo.commit("a")
    repo.git("revert", "HEAD~", check=False)
    assert seen.top() == f"main, revert of {short(repo, 'HEAD~')} in progress, no upstream"


def test_applying_patches_is_an_operation(repo, seen):
    fork(repo)
    patches = repo.git("format-patch", "main", "-o", str(repo.path.parent / "patches")).split()
    repo.git("switch", "main")
    repo.git("am", *patches, check=False)
    assert "git am begun" in seen.news()
    assert seen.top() == "main, git am in progress (step 2 of 3), no upstream"


def test_a_bisect_names_where_it_started(repo, seen):
    fork(repo)
    repo.git("bisect", "start", "HEAD", "HEAD~3")
    assert seen.top().endswith(", bisect in progress (started from topic)")


def test_a_detached_head_is_at_or_from_what_was_checked_out(repo, seen):
    repo.git("tag", "-a", "-m", "One", "v1")
    repo.commit("a")
    repo.git("checkout", "v1")
    assert "HEAD detached at v1" in repo.git("status")
    assert seen.top() == "detached at v1, 1 behind main"
    repo.commit("b")
    assert "HEAD detached from v1" in repo.git("status")
    assert seen.top() == f"detached at {short(repo, 'HEAD')} from v1, 1 ahead of main, 1 behind"
    repo.git("checkout", "main~")
    assert seen.top() == f"detached at {short(repo, 'HEAD')}, 1 behind main"


def test_a_sparse_checkout_gives_its_share(repo, seen):
    repo.commit("docs/one", "docs/two", "docs/three")
    repo.git("sparse-checkout", "set", "--cone", "src")
    (percent,) = re.findall(r"(\d+)% of tracked", repo.git("status"))
    assert seen.top() == f"main, no upstream, sparse checkout ({percent}% of files)"
    repo.git("sparse-checkout", "set", "--sparse-index", "src")
    assert seen.top() == "main, no upstream, sparse checkout"


@pytest.mark.parametrize("damage", ["pipe", "noise"])
def test_a_damaged_file_costs_only_its_own_fact(folder, untouched, damage):
    fork(folder.init())
    folder.git("rebase", "main", check=False)
    names = ("rebase-merge/msgnum", "rebase-merge/onto", "logs/HEAD", "refs/stash", "MERGE_MSG")
    for path in (folder.path / ".git" / name for name in names):
        path.unlink(missing_ok=True)
        if damage == "pipe":
            os.mkfifo(path)
        else:
            path.write_bytes(bytes(range(256)))
    assert Follower(folder).line().endswith("rebase of topic in progress | conflicted a")


def shallow_clone_of(repo, depth=1):
    clone = repo.beside("clone")
    clone.git("clone", f"--depth={depth}", repo.path.as_uri(), ".")
    return clone


def test_a_shallow_clone_gives_only_the_counts_that_its_history_supports(repo):
    repo.commit("a")
    seen = Follower(clone := shallow_clone_of(repo))
    assert seen.top() == "main, level with origin/main"
    for _ in range(3):
        repo.commit("a")
    clone.git("fetch", "--depth=1")
    assert seen.top() == "main, distance from origin/main not counted"
    data = git_data(seen.state())
    assert (data["ahead"], data["behind"], data["upstream_gone"]) == (None, None, False)
    clone.git("switch", "-c", "topic", "origin/main", "--no-track")
    clone.git("remote", "rename", "origin", "far")
    assert seen.top() == "topic, no upstream, distance from main not counted"
    clone.git("fetch", "--unshallow", "far")
    assert seen.top() == "topic, no upstream, 3 ahead of main"


def test_a_shallow_clone_counts_what_came_after_its_cut(repo):
    repo.commit("a")
    seen = Follower(clone := shallow_clone_of(repo))
    repo.commit("a")
    clone.commit("b")
    clone.git("fetch")
    assert seen.top() == "main, 1 ahead of origin/main, 1 behind (diverged)"


def test_history_that_a_merge_brings_from_behind_the_cut_is_not_counted(repo):
    fork(repo)
    repo.git("switch", "main")
    seen = Follower(clone := shallow_clone_of(repo))
    repo.git("merge", "-s", "ours", "topic")
    clone.git("fetch")
    assert seen.top() == "main, distance from origin/main not counted"


def test_a_stash_of_another_worktree_is_marked_and_is_no_news(repo, seen):
    other = repo.beside("fix")
    repo.git("worktree", "add", str(other.path))
    repo.write("a")
    repo.git("stash")
    assert seen.news() == ["uncommitted work moved to stash@{0} (on main)"]
    other.write("a")
    other.git("stash")
    other.git("switch", "-c", "next")
    assert seen.news() == []
    assert "2 stashes (1 made in other worktrees), the latest (on fix) made in " in seen.line()
    assert [each["worktree"] for each in git_data(seen.state())["stashes"]] == [
        str(other.path),
        None,
    ]
    assert [each.worktree for each in other.seen().details.stashes] == [None, str(repo.path)]
    other.git("stash", "pop")
    assert seen.news() == []
    assert "| 1 stash (on main) |" in seen.line()


def test_a_stash_that_either_worktree_could_have_made_is_told_so(repo, seen):
    other = repo.beside("fix")
    repo.git("worktree", "add", "--detach", str(other.path))
    other.write("a")
    other.git("stash", GIT_COMMITTER_DATE="4000000000 +0000")
    repo.git("switch", "--detach", GIT_COMMITTER_DATE="4000000001 +0000")
    assert "| 1 stash made in worktree " in seen.line()
    repo.write("b")
    repo.git("stash", GIT_COMMITTER_DATE="4000000002 +0000")
    assert "the latest perhaps made in worktree " in seen.line()


def test_a_commit_that_comes_back_is_not_new(repo, seen):
    repo.commit("a", message="Shown")
    assert seen.news() == ["new commit on main: Shown"]
    back = [f"main moved to {short(repo, 'HEAD')}: Shown"]
    old = repo.path.rename(repo.path.with_name("old"))
    repo.path.mkdir()
    assert seen.news() == ["no longer a git repository"]
    repo.git("init")  # As a clone is, until it has fetched.
    assert seen.news() == ["now a git repository"]
    repo.git("pull", str(old), "main")
    assert seen.news() == back
    repo.git("reset", "--hard", "HEAD~")
    seen.state()
    repo.git("pull", str(old), "main")
    assert seen.news() == back
