"""An update from hints agrees with a full pass, and seldom needs one."""

import os
import random
import shutil
import threading
import time
from contextlib import closing

import psutil
import pytest

from ambient_awareness.actors.sources.git import GitSource, repository
from ambient_awareness.actors.sources.git.children import Children
from ambient_awareness.actors.sources.git.recheck import NeedsFullPass
from ambient_awareness.actors.sources.git.repository import Repository
from ambient_awareness.actors.sources.watching import Watcher
from ambient_awareness.actors.sources.worktree.errors import Unreadable
from ambient_awareness.actors.sources.worktree.index import read_index
from ambient_awareness.actors.sources.worktree.layout import discover
from ambient_awareness.actors.sources.worktree.lookup import IndexLookup
from tests.actors.sources.polling import poll


def opened(folder):
    return Repository(discover(os.fsencode(folder.path)), Children())


def hints(known, *names):
    return {os.path.join(known.layout.root, os.fsencode(name)) for name in names}


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@pytest.mark.usefixtures("each_reader")
def test_everyday_edits_need_no_full_pass(repo):
    repo.commit(".gitignore", text="*.o\nbuild/\n")
    original = (repo.path / "a").read_text()
    known = opened(repo)
    before = known.status()
    written = ("a", "src/new", "src/x.o", "build/out", "fresh/deep/file", "objects/y.o")
    repo.write(*written)
    remove(repo.path / "src/deep/d")
    status = known.update(hints(known, *written, "src/deep/d", ".git/index.lock"))
    assert (status.modified, status.untracked) == ({b"a", b"src/deep/d"}, {b"src/new", b"fresh/"})
    assert (before.modified, before.untracked) == (set(), set())

    repo.write("a", text=original)
    remove(repo.path / "fresh/deep/file")
    status = known.update(hints(known, "a", "fresh/deep/file"))
    assert status == opened(repo).status()
    assert (status.modified, status.untracked) == ({b"src/deep/d"}, {b"src/new"})


@pytest.mark.parametrize("name", ["src/.gitignore", ".gitattributes", "src", ".git/HEAD", ""])
def test_a_change_that_may_reach_further_asks_for_a_full_pass(repo, name):
    known = opened(repo)
    known.status()
    with pytest.raises(NeedsFullPass):
        known.update(hints(known, name))


def test_a_new_index_is_noticed_before_its_hint_comes(repo):
    known = opened(repo)
    known.status()
    repo.write("new")
    repo.git("add", "new")
    with pytest.raises(NeedsFullPass):
        known.update(hints(known, "new"))


@pytest.mark.slow
@pytest.mark.usefixtures("each_reader")
@pytest.mark.parametrize("seed", range(3))
def test_any_update_agrees_with_a_full_pass(repo, seed):
    repo.commit(".gitignore", text="*.o\n")
    repo.commit("src/c", "b", text="same\n")
    repo.write("planned")
    repo.git("add", "--intent-to-add", "planned")
    names = ["a", "b", "b/x", "src", "src/c", "src/n", "src/deep", "src/deep/d", "src.x", "planned"]
    names += ["u", "u/v", "u/v/w", "u/x.o", "u/.gitignore", "src/.gitignore"]
    chance, known, fresh = random.Random(seed), opened(repo), opened(repo)
    known.status()
    for _ in range(60):
        name = chance.choice(names)
        path = repo.path / name
        if any(each.is_file() or each.is_symlink() for each in path.parents):
            continue
        remove(path)
        match chance.choice(["write", "write", "link", "folder", "remove"]):
            case "write":
                repo.write(name, text=chance.choice(["same\n", "v\nn\n", "other"]))
            case "link" if path.parent.exists():
                path.symlink_to("src")
            case "folder":
                path.mkdir(parents=True)
        try:
            status = known.update(hints(known, name))
        except NeedsFullPass:
            status = known.status()
        assert status == fresh.status(), name


@pytest.mark.parametrize("version", ["2", "3", "4"])
@pytest.mark.parametrize(("algorithm", "size"), [("sha1", 20), ("sha256", 32)])
def test_every_path_is_found_in_the_bytes_of_an_index(folder, version, algorithm, size):
    folder.init(f"--object-format={algorithm}")
    folder.commit(*(f"p{number % 7}/{'n' * (number % 11)}{number}" for number in range(150)))
    if version != "2":
        folder.git("update-index", "--skip-worktree", "p1/n1")
    folder.git("update-index", "--index-version", version)
    git_dir = os.fsencode(folder.path / ".git")
    whole, lookup = read_index(git_dir, size), IndexLookup(git_dir, size)
    for path, entry in whole.under():
        assert (lookup.entry(path), lookup.entry(path + b"!")) == (entry, None)
        assert not lookup.has_folder(path + b"/")
    assert all(lookup.has_folder(name) for name in whole.folders if name)


@pytest.mark.skipif(not psutil.LINUX, reason="notifications need inotify")
def test_a_watched_edit_is_reported_with_no_full_pass(repo, monkeypatch):
    source = GitSource("git", 30, repo.path, 5000, Watcher(repo.path))
    woken = threading.Event()
    with closing(source):
        poll(source, wake=woken.set)
        monkeypatch.delattr(Repository, "status")
        assert poll(source, "periodic", wake=woken.set) == []
        repo.write("src/c")
        assert woken.wait(20)
        (event,) = poll(source, "woken")
    assert event.checkout.modified.listed == ("src/c",)


def test_with_no_watcher_the_timer_finds_a_change(repo):
    source = repo.source()
    poll(source)
    repo.write("a")
    assert poll(source, "periodic")[0].checkout.modified.listed == ("a",)


def test_a_failing_repository_keeps_failing_until_it_is_read(repo):
    with closing(GitSource("git", 30, repo.path, 5000, Watcher(repo.path))) as source:
        poll(source)
        repo.write(".git/index", text="DIRC")
        for reason in ("forced", "periodic"):
            with pytest.raises(Unreadable):
                poll(source, reason)


def test_interrupting_the_source_ends_a_slow_git(repo, tmp_path, monkeypatch):
    slow, pid = tmp_path / "bin/git", tmp_path / "pid"
    repo.write(slow, text=f"#!/bin/sh\necho $$ > '{pid}'\nexec sleep 60\n")
    slow.chmod(0o755)
    monkeypatch.setenv("PATH", f"{slow.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(repository, "LARGE_INDEX_BYTES", -1)
    source = repo.source()

    def interrupt_once_started():
        while not (pid.exists() and pid.read_text()):
            time.sleep(0.005)
        source.interrupt()

    threading.Thread(target=interrupt_once_started, daemon=True).start()
    with pytest.raises(Unreadable, match="stopped"):
        poll(source)
    assert not psutil.pid_exists(int(pid.read_text()))


@pytest.mark.parametrize("file", ["config", "included"])
def test_a_filter_configured_between_passes_does_not_run(repo, tmp_path, monkeypatch, file):
    monkeypatch.setattr(repository, "LARGE_INDEX_BYTES", -1)
    repo.commit(".gitattributes", text="a filter=late\n")
    if file == "included":
        repo.git("config", "include.path", file)
    known = opened(repo)
    known.status()
    repo.git("config", "--file", f".git/{file}", "filter.late.clean", f"touch '{tmp_path}/ran'")
    repo.write("a")
    assert known.status().modified == {b"a"}
    assert not (tmp_path / "ran").exists()
