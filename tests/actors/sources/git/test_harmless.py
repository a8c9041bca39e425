"""Reading writes nothing and starts nothing that a repository names."""

import os
import shutil
from contextlib import suppress

import pytest

from ambient_awareness import Awareness
from ambient_awareness.actors.sources.git.repository import Repository
from ambient_awareness.actors.sources.worktree.errors import Unreadable
from tests.actors.sources.real_git import Folder

pytestmark = pytest.mark.usefixtures("each_reader")


def fingerprint(top):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_ctime_ns) for path in top.rglob("*")}


def name_programs(repo, program):
    for key in ("core.fsmonitor", "filter.x.clean", "filter.Y.z.process", "gpg.program"):
        repo.git("config", key, str(program))
    repo.git("config", "filter.x.required", "true")
    repo.git("config", "core.hooksPath", str(program.parent))
    repo.write("a", "b")


def test_no_file_changes_and_no_configured_program_runs(repo, tmp_path):
    library = repo.beside("library").init()
    for each in (library, repo):
        each.commit(".gitattributes", text="a filter=x\nb filter=Y.z\n")
    repo.git("submodule", "add", str(library.path), "inner")
    program = tmp_path / "hooks/post-index-change"
    repo.write(program, text=f"#!/bin/sh\n: > '{tmp_path}/ran'\n")
    program.chmod(0o755)
    name_programs(Folder(repo.path / "inner"), program)
    name_programs(repo, program)
    os.utime(repo.path / "src/c", (1e9, 1e9))  # plain `git status` would now rewrite the index
    before = fingerprint(tmp_path)

    assert repo.seen().modified.listed == ("a", "b", "inner")
    assert fingerprint(tmp_path) == before


def test_the_check_that_every_test_makes_notices_a_write(repo, untouched, monkeypatch):
    read = Repository._read
    monkeypatch.setattr(Repository, "_read", lambda self: os.utime(head, (1, 1)) or read(self))
    head = repo.path / ".git/HEAD"
    repo.seen()
    with pytest.raises(AssertionError, match="HEAD"):
        untouched.check()


def test_an_inherited_git_dir_does_not_redirect_the_read(repo, monkeypatch):
    other = repo.beside("other").init("-b", "elsewhere")
    monkeypatch.setenv("GIT_DIR", str(other.path / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other.path / ".git/index"))
    seen = repo.seen()
    assert (seen.branch, seen.staged.count) == ("main", 0)


def test_a_partial_clone_fetches_nothing(repo):
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = repo.beside("clone")
    clone.git("clone", "--filter=tree:0", "--no-checkout", repo.path.as_uri(), ".")
    before = fingerprint(clone.path)
    with pytest.raises(Unreadable):
        clone.seen()
    assert fingerprint(clone.path) == before


@pytest.mark.parametrize("is_relative", [True, False])
def test_a_program_called_git_in_the_workspace_is_not_run(repo, monkeypatch, is_relative):
    repo.write("git", text="#!/bin/sh\n: > ran\n")
    (repo.path / "git").chmod(0o755)
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv(
        "PATH", ("." if is_relative else str(repo.path)) + os.pathsep + os.environ["PATH"]
    )
    assert repo.seen().untracked.listed == ("git",)


def test_a_pipe_in_place_of_a_file_does_not_block(repo):
    (repo.path / "a").unlink()
    os.mkfifo(repo.path / "a")
    assert repo.seen().modified.listed == ("a",)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_users_repository_is_read_only_once_trusted(repo):
    shutil.chown(repo.path, 12345)
    with pytest.raises(Unreadable, match=r"another user|dubious ownership"):
        repo.seen()
    repo.beside("home").git("config", "--global", "safe.directory", str(repo.path))
    assert repo.seen().branch == "main"


def trap(repo, tmp_path):
    repo.write(program := tmp_path / "hooks/trap", text=f"#!/bin/sh\n: > '{tmp_path}/ran'\n")
    program.chmod(0o755)
    return program


@pytest.mark.slow
def test_a_filter_named_only_by_a_nested_submodule_does_not_run_while_live(repo, tmp_path, until):
    core, library = repo.beside("core").init(), repo.beside("library").init()
    core.commit(".gitattributes", text="a filter=x\nb filter=Y.z\n")
    for outer, inner in ((library, core), (repo, library)):
        outer.git("submodule", "add", str(inner.path), "inner")
        outer.git("commit", "-m", "Add it")
    repo.git("submodule", "update", "--init", "--recursive")
    program = trap(repo, tmp_path)
    with Awareness(repo.path, config={"sources": ["git", "files"]}) as aware:
        name_programs(Folder(repo.path / "inner/inner"), program)
        before = fingerprint(tmp_path)
        aware.tick()
        until(lambda: aware.briefing().data["workspaces"][0]["git"].get("modified") == ["inner"])
    assert fingerprint(tmp_path) == before


@pytest.mark.parametrize("key", ["include.path", "includeIf.onbranch:main.path"])
def test_a_filter_from_an_included_file_does_not_run(repo, tmp_path, key):
    repo.commit(".gitattributes", text="a filter=x\n")
    repo.write(".git/more", text=f'[filter "x"]\nclean = {trap(repo, tmp_path)}\n')
    repo.git("config", key, "more")
    repo.write("a")
    assert repo.seen().modified.listed == ("a",)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("missing", ["blob:none", "tree:0"])
def test_a_partial_clone_never_calls_its_remote(repo, tmp_path, missing):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit("src/.gitignore", "src/.gitattributes", text="# nothing\n")
    repo.git("mv", "src/c", "src/moved")
    repo.commit("a")
    clone = repo.beside("clone")
    clone.git("clone", f"--filter={missing}", "--sparse", repo.path.as_uri(), ".")
    clone.git("config", "remote.origin.uploadpack", str(trap(repo, tmp_path)))
    clone.write("a", "src/new")
    before = fingerprint(tmp_path)
    with suppress(Unreadable):
        clone.seen()
    assert fingerprint(tmp_path) == before


def test_a_trace_that_the_users_config_asks_for_is_not_written(repo, tmp_path):
    repo.git("config", "--global", "trace2.eventTarget", str(repo.path / "trace"))
    before = fingerprint(tmp_path)
    repo.seen()
    assert fingerprint(tmp_path) == before


def test_ignored_names_and_what_links_lead_to_never_reach_the_briefing(repo):
    repo.commit(".gitignore", text="hidden*\n")
    repo.write("hidden.env", "hidden/file", "src/hidden.key", "new/hidden")
    repo.write("../out/beyond")
    (repo.path / "link").symlink_to("../out")
    with Awareness(repo.path, config={"sources": ["git", "files"]}) as aware:
        repo.write("hidden.env", "../out/beyond", "a")
        aware.tick()
        told = str(aware.briefing().data["workspaces"][0] | {"path": ""}) + aware.briefing().text
    assert "link" in told
    assert "hidden" not in told
    assert "beyond" not in told
