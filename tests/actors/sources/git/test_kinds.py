"""The rarer kinds of repository are read as git reads them, or the reason is given."""

import os
import shutil
import sys

import pytest

from ambient_awareness.actors.sources.worktree.errors import Unreadable
from tests.actors.sources.real_git import Folder

ODD_NAMES = [
    *("-dash", "*", "[a]", ":(glob)x", "back\\slash", "tab\t", "trailing ", "a b -> c", "? x"),
    *("é", "e\u0301", "A", "a.", "a-", "a0", ".gitx", "x" * 255, "/".join(["long" * 50] * 6)),
]


def disturb(repo):
    repo.write("a", "src/c", "added")
    repo.git("add", "a", "added")
    repo.write("a", "new", "src/fresh/file")
    (repo.path / "b").unlink()


def clone_of(repo, *options):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit("a", "other/e")
    clone = repo.beside("clone")
    clone.git("clone", *options, repo.path.as_uri(), ".")
    return clone


@pytest.mark.usefixtures("each_reader")
class TestBothReaders:
    @pytest.mark.parametrize("hashing", ["sha1", "sha256"])
    @pytest.mark.parametrize("version", [2, 3, 4])
    def test_every_index_version_with_every_hash(self, folder, version, hashing):
        disturb(folder.init(f"--object-format={hashing}"))
        if version > 2:  # Git writes version 3 only for an entry that needs its flags.
            folder.git("add", "--intent-to-add", "new")
        folder.git("update-index", f"--index-version={version}")
        assert (folder.path / ".git/index").read_bytes()[7] == version
        folder.assert_seen_as_git_sees_it()

    @pytest.mark.parametrize(
        "setting",
        [
            *("feature.manyFiles=true", "index.skipHash=true", "index.threads=4"),
            *("core.untrackedCache=true", "core.checkStat=minimal", "core.ignoreStat=true"),
            *("core.ignoreCase=true", "core.symlinks=false", "core.splitIndex=true"),
        ],
    )
    def test_settings_that_change_the_index(self, repo, setting):
        repo.git("config", *setting.split("="))
        disturb(repo)
        repo.git("status")
        repo.write("later", "src/deep/d")
        repo.assert_seen_as_git_sees_it()

    @pytest.mark.parametrize(
        "patterns", [("--cone", "src"), ("--sparse-index", "src"), ("--no-cone", "/*", "!/other/")]
    )
    def test_a_sparse_checkout_misses_nothing_and_shows_what_came_back(self, repo, patterns):
        repo.commit("other/e", "other/f")
        repo.git("sparse-checkout", "set", *patterns)
        assert repo.assert_seen_as_git_sees_it().modified.count == 0
        disturb(repo)
        repo.write("other/e", "other/new")
        repo.assert_seen_as_git_sees_it()

    @pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none", "--shared"])
    def test_clones_that_lack_objects(self, repo, option):
        disturb(clone := clone_of(repo, option))
        clone.assert_seen_as_git_sees_it()

    def test_a_shallow_clone_that_is_deepened(self, repo):
        clone = clone_of(repo, "--depth=1")
        assert len(clone.assert_seen_as_git_sees_it().commits) == 1
        clone.git("fetch", "--unshallow")
        assert len(clone.assert_seen_as_git_sees_it().commits) == 2

    def test_a_git_folder_kept_elsewhere(self, folder):
        disturb(folder.init("--separate-git-dir=../kept"))
        folder.assert_seen_as_git_sees_it()

    def test_a_worktree_of_a_bare_repository(self, repo):
        clone_of(repo, "--bare").git("worktree", "add", "../side")
        disturb(side := repo.beside("side"))
        side.assert_seen_as_git_sees_it()

    def test_a_worktree_with_its_own_config(self, repo):
        repo.git("config", "extensions.worktreeConfig", "true")
        repo.git("worktree", "add", "../side")
        side = repo.beside("side")
        side.git("config", "--worktree", "core.fileMode", "false")
        (side.path / "a").chmod(0o755)
        assert side.assert_seen_as_git_sees_it().modified.count == 0

    def test_commit_graphs_and_several_packs(self, repo):
        for _ in range(2):
            repo.commit("a")
            repo.git("repack", "-d")
        repo.git("multi-pack-index", "write")
        repo.git("commit-graph", "write", "--reachable")
        disturb(repo)
        repo.assert_seen_as_git_sees_it()

    @pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse or merge such names")
    @pytest.mark.parametrize("version", ["2", "4"])
    def test_odd_names_in_every_list(self, repo, version):
        names = [*ODD_NAMES, "new\nline", os.fsdecode(b"\xff/\xfe")]
        repo.git("update-index", "--index-version", version)
        repo.write(*names)
        for command in (["add", "."], ["commit", "-m", "Odd"]):
            repo.assert_seen_as_git_sees_it()
            repo.git(*command)
        repo.write(*names)
        assert repo.assert_seen_as_git_sees_it().modified.count == len(names)

    def test_every_kind_of_conflict(self, repo):
        repo.git("switch", "-c", "topic")
        repo.git("rm", "a")
        repo.git("mv", "src/c", "theirs")
        repo.commit("b", "both", "clash/inside")
        repo.git("switch", "main")
        repo.git("rm", "b")
        repo.git("mv", "src/c", "ours")
        repo.commit("a", "both", "clash")
        repo.git("merge", "topic", check=False)
        assert repo.assert_seen_as_git_sees_it().conflicted.count >= 6

    @pytest.mark.slow
    @pytest.mark.parametrize(
        "change", ["edit", "litter", "remove", "empty", "replace", "unstage", "stage a move"]
    )
    def test_nested_submodules(self, repo, change):
        library = repo.beside("library").init()
        library.git("submodule", "add", str(repo.beside("core").init().path), "core")
        library.git("commit", "-m", "Add core")
        repo.git("submodule", "add", str(library.path), "lib")
        repo.git("submodule", "update", "--init", "--recursive")
        repo.git("commit", "-m", "Add lib")
        if change in ("edit", "litter"):
            repo.write("lib/core/a" if change == "edit" else "lib/core/new")
        elif change == "empty":
            repo.git("submodule", "deinit", "lib")
        elif change == "unstage":
            repo.git("rm", "--cached", "lib")
        elif change == "stage a move":
            Folder(repo.path / "lib").commit("a")
            repo.git("add", "lib")
        else:
            shutil.rmtree(repo.path / "lib")
            repo.write(*["lib"] * (change == "replace"))
        repo.assert_seen_as_git_sees_it()

    def test_a_repository_with_no_index(self, repo):
        (repo.path / ".git/index").unlink()
        repo.assert_seen_as_git_sees_it()

    def test_an_orphan_branch(self, repo):
        repo.git("checkout", "--orphan", "fresh")
        assert repo.assert_seen_as_git_sees_it().staged.count == 4


def reftable(repo):
    repo.needs_git(2, 48)
    repo.git("refs", "migrate", "--ref-format=reftable")


def replaced_commit(repo):
    repo.commit("a")
    repo.git("replace", "--graft", "HEAD")


def encoded_file(repo):
    repo.commit(".gitattributes", text="wide working-tree-encoding=UTF-16LE\n")
    repo.commit("wide", text="h\0i\0")
    repo.write("wide", text="h\0i\0", at=1e9)


@pytest.mark.parametrize("build", [reftable, replaced_commit, encoded_file])
def test_what_only_git_can_read_is_exact_with_it_and_explained_without(repo, build, request):
    build(repo)
    disturb(repo)
    repo.assert_seen_as_git_sees_it()
    request.getfixturevalue("no_git")
    with pytest.raises(Unreadable, match="git is not installed"):
        repo.seen()
