"""A sparse or split index is read exactly. The `untouched` fixture sees that nothing is written."""

import os
import shutil
import tempfile

import pytest

from ambient_awareness.actors.sources.git import repository
from ambient_awareness.actors.sources.git.children import Children
from ambient_awareness.actors.sources.git.recheck import NeedsFullPass
from ambient_awareness.actors.sources.worktree.errors import Unreadable
from ambient_awareness.actors.sources.worktree.layout import discover
from tests.actors.sources.real_git import Folder

OUTSIDE = ("out/e", "out/sub/f", "out/sub/g", "out.x/h", "out0/i", "src/far/j")
CONE = ("sparse-checkout", "set", "--cone", "--sparse-index", "src/deep")


def is_sparse(repo):
    index = repo.path / repo.git("rev-parse", "--git-path", "index").strip()
    return b"sdir\0\0\0\0" in index.read_bytes()


def narrow(repo):
    repo.git(*CONE)
    assert is_sparse(repo)
    return repo


def disturb(repo):
    """With a staged change, the index stands for trees that are not stored yet."""
    repo.write("src/deep/d", "added")
    repo.git("add", "src/deep/d", "added")
    repo.write("a", "new")
    return repo


def opened(repo):
    return repository.Repository(discover(os.fsencode(repo.path)), Children())


def before_git_status(monkeypatch, action):
    """Once, just as the source is about to start `git status`."""
    run, pending = Children.run, [action]

    def late(self, command, *arguments, **options):
        if "status" in command and pending:
            pending.pop()()
        return run(self, command, *arguments, **options)

    monkeypatch.setattr(Children, "run", late)


@pytest.fixture
def wide(repo):
    repo.commit(*OUTSIDE)
    return repo


@pytest.fixture
def through_git(monkeypatch):
    monkeypatch.setattr(repository, "LARGE_INDEX_BYTES", -1)


@pytest.mark.usefixtures("each_reader")
class TestBothReaders:
    @pytest.mark.parametrize("hashing", ["sha1", "sha256"])
    @pytest.mark.parametrize("version", ["3", "4"])
    def test_a_staged_change(self, folder, hashing, version):
        folder.init(f"--object-format={hashing}").commit(*OUTSIDE)
        folder.git("update-index", "--index-version", version)
        disturb(narrow(folder)).git("add", "--intent-to-add", "new")
        assert folder.assert_seen_as_git_sees_it().staged.listed == ("added", "src/deep/d")

    @pytest.mark.parametrize("where", ["--local", "--worktree", "--global", "include"])
    @pytest.mark.parametrize("sparse", [True, False])
    def test_the_setting_disagrees_with_the_index(self, wide, sparse, where):
        wide.git("sparse-checkout", "set", f"--{'' if sparse else 'no-'}sparse-index", "src/deep")
        disturb(wide).git("config", "--worktree", "--unset", "index.sparse")
        if where == "include":
            wide.git("config", "include.path", "more")
            where = "--file=.git/more"
        wide.git("config", where, "index.sparse", str(not sparse))
        assert is_sparse(wide) == sparse
        wide.assert_seen_as_git_sees_it()

    @pytest.mark.parametrize(
        "setting",
        [
            *("core.sparseCheckout=false", "core.sparseCheckoutCone=false", "index.threads=4"),
            *("sparse.expectFilesOutsideOfPatterns=true", "core.untrackedCache=true"),
        ],
    )
    def test_other_settings(self, wide, setting):
        narrow(wide).git("config", "--worktree", *setting.split("="))
        disturb(wide).write("out/e", "out/new")
        wide.assert_seen_as_git_sees_it()

    @pytest.mark.parametrize(
        "name", ["out/e", "out/sub/f", "out/sub/new", "out/fresh/new", "out", "out/sub", "out/e/x"]
    )
    def test_a_file_appears_outside_the_cone(self, wide, name):
        known = opened(disturb(narrow(wide)))
        before = known.status()
        wide.write(name)
        after = known.status()
        wide.assert_seen_as_git_sees_it()
        assert before != after == opened(wide).status()

    def test_a_file_that_came_back_unchanged_is_not_modified(self, wide):
        text = (wide.path / "out/sub/f").read_text()
        disturb(narrow(wide)).write("out/sub/f", text=text)
        assert wide.assert_seen_as_git_sees_it().modified.listed == ("a",)

    def test_ignore_rules_that_are_not_checked_out_apply(self, wide):
        wide.commit("out/.gitignore", text="*.log\n")
        disturb(narrow(wide)).write("out/x.log", "out/sub/y.log", "out/fresh/z.log", "out/new")
        assert wide.assert_seen_as_git_sees_it().untracked.listed == ("new", "out/new")

    def test_attributes_that_are_not_checked_out_apply(self, wide):
        wide.commit(".gitattributes", text="a text\n")
        wide.commit("a", text="one\n")
        wide.git("sparse-checkout", "set", "--no-cone", "/b")
        wide.write("a", text="one\r\n")
        wide.git("add", "--sparse", "a")
        wide.write("a", text="one\r\n", at=1e9)
        assert wide.assert_seen_as_git_sees_it().modified.count == 0

    @pytest.mark.parametrize("command", ["reset --soft HEAD~", "checkout --orphan fresh"])
    def test_changes_are_staged_outside_the_cone(self, wide, command):
        wide.git("rm", "out0/i", "out/e")
        wide.commit("out/sub/f", "out/e/now a folder", "other/k")
        known = opened(narrow(wide))
        assert not known.status().staged
        wide.git(*command.split())
        assert b"out/sub/f" in known.status().staged
        wide.assert_seen_as_git_sees_it()

    def test_a_file_is_staged_to_become_a_collapsed_folder(self, wide):
        """Git's own status aborts on this index."""
        wide.git("rm", "a")
        wide.write("a/x")
        wide.git("add", "a")
        wide.git("commit", "-m", "A folder")
        narrow(wide).git("reset", "--soft", "HEAD~")
        assert wide.seen().staged.listed == ("a", "a/x")

    def test_a_conflict_outside_the_cone(self, wide):
        wide.git("switch", "-c", "topic")
        wide.commit("out/sub/f", "out0/i")
        wide.git("switch", "main")
        wide.commit("out/sub/f")
        narrow(wide).git("merge", "topic", check=False)
        assert wide.assert_seen_as_git_sees_it().conflicted.listed == ("out/sub/f",)

    def test_a_linked_worktree(self, wide):
        wide.git("worktree", "add", "../side")
        disturb(narrow(wide.beside("side"))).assert_seen_as_git_sees_it()
        wide.assert_seen_as_git_sees_it()

    @pytest.mark.slow
    def test_a_sparse_submodule(self, wide):
        outer = wide.beside("outer").init()
        outer.git("submodule", "add", str(wide.path), "inner")
        outer.git("commit", "-m", "Add it")
        inner = narrow(Folder(outer.path / "inner"))
        assert outer.assert_seen_as_git_sees_it().modified.count == 0
        disturb(inner)
        assert outer.assert_seen_as_git_sees_it().modified.listed == ("inner",)

    @pytest.mark.parametrize("marked", [False, True])
    def test_a_submodule_outside_the_cone(self, wide, marked):
        wide.git("submodule", "add", str(wide.beside("library").init().path), "out/inner")
        wide.git("commit", "-m", "Add it")
        disturb(narrow(wide)).write("out/inner/a")
        if marked:
            wide.git("update-index", "--skip-worktree", "out/inner")
        assert "out/inner" in wide.assert_seen_as_git_sees_it().modified.listed

    @pytest.mark.parametrize("missing", ["blob:none", "tree:0"])
    def test_a_partial_clone_that_lacks_what_is_outside(self, wide, missing):
        wide.git("config", "uploadpack.allowFilter", "true")
        clone = wide.beside("clone")
        clone.git("clone", f"--filter={missing}", "--sparse", wide.path.as_uri(), ".")
        disturb(narrow(clone)).git("remote", "set-url", "origin", "../gone")
        clone.assert_seen_as_git_sees_it()

    def test_the_trees_of_a_collapsed_folder_are_needed_only_once_it_is_on_disk(self, wide):
        tree = wide.git("rev-parse", "HEAD:out/sub").strip()
        expected = disturb(narrow(wide)).assert_seen_as_git_sees_it()
        (wide.path / ".git/objects" / tree[:2] / tree[2:]).unlink()
        seen = wide.seen()
        assert (seen.staged, seen.modified) == (expected.staged, expected.modified)
        wide.write("out/sub/f")
        with pytest.raises(Unreadable, match="is missing"):
            wide.seen()

    @pytest.mark.parametrize("sparse", [True, False])
    def test_a_split_index(self, wide, sparse):
        wide.git("config", "splitIndex.maxPercentChange", "100")
        wide.git("config", "core.untrackedCache", "true")
        if sparse:
            narrow(wide)
        wide.git("update-index", "--split-index", check=not sparse)
        wide.git("status")
        disturb(wide).git("rm", "b")
        for shared in wide.path.glob(".git/sharedindex.*"):
            os.utime(shared, (1e9, 1e9))
        wide.assert_seen_as_git_sees_it()

    def test_an_edit_that_keeps_size_and_time_is_found(self, wide):
        narrow(wide).git("config", "core.trustctime", "false")
        wide.write("a", text="one", at=1e9)
        wide.git("commit", "-am", "One")
        wide.write("a", text="two", at=1e9)
        os.utime(wide.path / ".git/index", (1e9, 1e9))
        assert wide.assert_seen_as_git_sees_it().modified.listed == ("a",)

    def test_only_an_edit_outside_the_cone_needs_a_full_pass(self, wide):
        known = opened(disturb(narrow(wide)))
        root = known.layout.root
        known.status()
        wide.write("src/c", "src/deep/new")
        assert known.update({root + b"/src/c", root + b"/src/deep/new"}) == opened(wide).status()
        wide.write("out/e")
        for hint in (b"/out", b"/out/e"):
            known.status()
            with pytest.raises(NeedsFullPass):
                known.update({root + hint})


def large(repo, monkeypatch):
    repo.commit(*(f"src/deep/{'long' * 50}{number}" for number in range(400)))
    assert (repo.path / ".git/index").stat().st_size > repository.LARGE_INDEX_BYTES


def reftable(repo, monkeypatch):
    repo.needs_git(2, 48)
    repo.git("refs", "migrate", "--ref-format=reftable")


def replaced_commit(repo, monkeypatch):
    repo.commit("out/e")
    repo.git("replace", "HEAD", "HEAD~")


def far_from_upstream(repo, monkeypatch):
    monkeypatch.setattr(repository, "LONG_WALK", 1)
    repo.git("switch", "-c", "topic", "--track", "main")
    repo.commit("a")


def encoded_file(repo, monkeypatch):
    repo.commit(".gitattributes", text="wide working-tree-encoding=UTF-16LE\n")
    repo.commit("wide", text="h\0i\0")
    repo.write("wide", text="h\0i\0", at=4e9)  # Its time never vouches for it.


@pytest.mark.parametrize(
    "reason", [large, reftable, replaced_commit, far_from_upstream, encoded_file]
)
def test_with_another_reason_to_ask_git(wide, reason, monkeypatch):
    reason(wide, monkeypatch)
    disturb(narrow(wide)).assert_seen_as_git_sees_it()
    wide.write("out/sub/f", "out/new")
    wide.assert_seen_as_git_sees_it()


@pytest.mark.usefixtures("through_git")
class TestThroughGit:
    def test_the_index_becomes_sparse_just_as_git_starts(self, wide, monkeypatch):
        index, sparse, full = (wide.path / ".git" / name for name in ("index", "sparse", "full"))
        shutil.copy(index, full)
        disturb(narrow(wide))
        index.rename(sparse)
        full.rename(index)
        objects = set(wide.path.glob(".git/objects/*/*"))
        before_git_status(monkeypatch, lambda: (wide.git("version"), sparse.replace(index)))
        wide.seen()
        assert set(wide.path.glob(".git/objects/*/*")) == objects

    def test_head_moves_just_as_git_starts(self, wide, monkeypatch):
        wide.commit("out/sub/f")
        narrow(wide)
        before_git_status(monkeypatch, lambda: wide.git("update-ref", "HEAD", "HEAD~"))
        assert wide.assert_seen_as_git_sees_it().staged.listed == ("out/sub/f",)

    def test_a_system_with_no_files_in_memory_leaves_no_copy(self, wide, monkeypatch):
        monkeypatch.delattr(os, "memfd_create", raising=False)
        monkeypatch.setattr(tempfile, "tempdir", str(scratch := wide.beside("scratch").path))
        disturb(narrow(wide)).assert_seen_as_git_sees_it()
        assert not list(scratch.iterdir())

    def test_the_copy_of_an_index_still_vouches_for_files(self, wide):
        wide.commit(".gitattributes", text="a filter=upper\n")
        wide.git("config", "filter.upper.clean", "tr a-z A-Z")
        wide.write("a", text="lower\n", at=1e9)
        wide.git("commit", "-am", "Filtered")
        assert narrow(wide).assert_seen_as_git_sees_it().modified.count == 0
