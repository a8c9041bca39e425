"""A watcher says what was touched, and watches no more than it must."""

import os
import shutil
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest

from ambient_awareness.actors.runtime import file_systems
from ambient_awareness.actors.sources.files import FilesSource
from ambient_awareness.actors.sources.watching import (
    Watcher,
    batch,
    inotify,
    watches,
)
from ambient_awareness.actors.storage.parts import SIGNATURE, Parts
from tests.actors.sources.polling import poll
from tests.actors.sources.real_git import Folder
from tests.actors.sources.watching.listening import listening

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
EVERYTHING = "everything"


class Ear:
    def __init__(self, folder, own, until):
        self._folder, self._until, self._marks = folder, until, 0
        self.watcher = Watcher(folder.path, own)
        self.hints = listening(self.watcher)

    def heard(self):
        """All since the last call. Notifications keep their order, so a last write ends them."""
        self._marks += 1
        mark, heard = f"mark{self._marks}", set()
        self._folder.write(mark)

        def arrived():
            paths = self.hints.take()
            names = (os.path.relpath(os.fsdecode(path), self._folder.path) for path in paths or ())
            heard.update({EVERYTHING} if paths is None else names)
            return heard & {mark, EVERYTHING}

        self._until(arrived)
        if EVERYTHING in heard:
            self.heard()
            return EVERYTHING
        return {name for name in heard if not name.startswith("mark")}


@pytest.fixture
def listen(until):
    ears = []

    def listen(folder, own=()):
        ears.append(Ear(folder, own, until))
        return ears[-1]

    yield listen
    for ear in ears:
        ear.hints.close()


def watched():
    """The inodes that this process watches."""
    inodes = set()
    for file in Path("/proc/self/fdinfo").iterdir():
        with suppress(FileNotFoundError):  # It may be closed at any moment.
            rows = (row.split() for row in file.read_text().splitlines())
            inodes |= {int(row[2][4:], 16) for row in rows if row[:1] == ["inotify"]}
    return inodes


@pytest.fixture
def is_watched(back_end):
    """`watchfiles` has one stream for a tree, so there it is whether the folder is listened to."""

    def is_watched(path):
        if back_end.name == "watchfiles":
            return any(bytes(path) in each.numbers for each in back_end.opened)
        return path.stat().st_ino in watched()

    return is_watched


def test_writes_removals_and_odd_names_are_hinted(repo, listen, back_end):
    ear, odd = listen(repo), "café\n"
    repo.write("src/deep/d", odd)
    (repo.path / "a").unlink()
    (repo.path / "b").chmod(0o755)
    assert ear.heard() == {"src/deep/d", odd, "a", "b"}
    assert ear.watcher.note == back_end.note


@pytest.mark.slow
def test_a_name_that_is_not_utf_8_is_covered_and_watching_goes_on(repo, listen, back_end):
    ear, odd = listen(repo), os.fsdecode(b"caf\xe9")
    repo.write(odd)
    assert ear.heard() == ({odd} if back_end.name == "inotify" else EVERYTHING)
    repo.write("src/deep/d")
    assert ear.heard() == {"src/deep/d"}


@pytest.mark.slow
def test_new_and_moved_folders_are_followed(repo, listen):
    ear = listen(repo)
    repo.write("new/er/file")
    (repo.path / "src").rename(repo.path / "lib")
    assert ear.heard() == {"new", "src", "lib"}
    repo.write("new/er/file", "lib/deep/d")
    assert ear.heard() == {"new/er/file", "lib/deep/d"}


def test_a_folder_that_is_moved_out_is_no_longer_watched(repo, listen, is_watched):
    ear = listen(repo)
    outside = (repo.path / "src").rename(repo.path.parent / "outside")
    ear.heard()
    assert not is_watched(outside / "deep")


def test_ignored_folders_links_and_objects_are_not_watched(repo, listen, is_watched):
    repo.write(".gitignore", text="build/\n")
    repo.write("build/x", "../outside/x")
    (repo.path / "link").symlink_to("../outside")
    ear = listen(repo)
    repo.write("build/x", "../outside/x", ".git/objects/x")
    assert ear.heard() == set()
    assert is_watched(repo.path / "src/deep")
    assert not any(is_watched(repo.path / name) for name in ("build", "link", ".git/objects"))


@pytest.mark.slow
@pytest.mark.parametrize("rules", [".gitignore", "src/.gitignore", ".git/info/exclude"])
def test_watches_follow_the_ignore_rules(repo, listen, is_watched, rules):
    repo.git("rm", "--cached", "src/deep/d")
    ear = listen(repo)
    for text, expected in (("deep/\n", False), ("", True)):
        repo.write(rules, text=text)
        assert ear.heard()
        assert is_watched(repo.path / "src/deep") is expected


def test_a_workspace_that_is_an_ignored_folder_is_watched(repo, listen):
    repo.write(".gitignore", text="src/\n")
    ear = listen(Folder(repo.path / "src"))
    repo.write("src/deep/d", "a")
    assert ear.heard() == {"deep/d", "../a"}


@pytest.mark.slow
def test_refs_and_the_index_are_hinted_and_reading_is_not(repo, listen):
    repo.git("update-index", "--split-index")
    ear = listen(repo)
    repo.git("--no-optional-locks", "status")
    assert ear.heard() == set()
    repo.git("switch", "-c", "topic/one")
    assert ear.heard() >= {".git/HEAD", ".git/refs/heads/topic"}
    repo.commit("a")
    assert ear.heard() >= {".git/index", ".git/refs/heads/topic/one"}


@pytest.mark.slow
def test_the_git_folders_of_worktrees_and_submodules_are_watched(repo, listen):
    repo.git("worktree", "add", "../side")
    side = repo.beside("side")
    side.git("submodule", "add", str(repo.beside("library").init().path), "inner")
    ear = listen(side)
    side.git("commit", "-m", "Add it")
    Folder(side.path / "inner").git("switch", "--detach")
    assert ear.heard() >= {
        "../work/.git/refs/heads/side",
        "../work/.git/worktrees/side/modules/inner/HEAD",
    }


@pytest.mark.slow
def test_a_workspace_may_be_deleted_recreated_and_made_a_repository(folder, listen, until):
    inner = Folder(folder.path / "in/side")
    ear = listen(inner)
    shutil.rmtree(folder.path)
    until(lambda: ear.hints.take() is None)
    inner.path.mkdir(parents=True)
    assert ear.heard() == EVERYTHING
    inner.init()
    assert ear.heard() == EVERYTHING
    inner.git("switch", "-c", "topic")
    assert ".git/HEAD" in ear.heard()


def test_the_librarys_own_files_give_no_hints(repo, listen):
    ear = listen(repo, [repo.path / "store", repo.path / "run.jsonl"])
    repo.write("store/state.db", "run.jsonl", "run.0001.jsonl", "run.mine.jsonl")
    assert ear.heard() == {"run.mine.jsonl"}


@pytest.mark.parametrize("name", ["run.jsonl", "run.jsonl.gz", "run", ".run", "r (1).v2.jsönl"])
def test_the_parts_of_a_recording_are_neither_heard_nor_listed(folder, listen, name):
    own = [folder.path / name]
    ear = listen(folder, own)
    with closing(Parts(own[0], keep=5, limit=1000)) as parts:
        parts.append([SIGNATURE])
        parts.rotate()
    assert len(list(folder.path.iterdir())) == 2
    assert poll(FilesSource("files", 30, folder.path, 100, own=own))[0].files == 0
    assert ear.heard() == set()


@pytest.mark.slow
def test_too_many_hints_become_everything(folder, listen, monkeypatch):
    monkeypatch.setattr("ambient_awareness.actors.sources.watching.watcher.MAX_HINTS", 5)
    ear = listen(folder)
    folder.write(*"abcdef")
    assert ear.heard() == EVERYTHING


@pytest.mark.slow
def test_an_overflowing_queue_means_everything(folder, listen, back_end, monkeypatch):
    read, lost = back_end.kind.read, [(-1, inotify.OVERFLOW, b"")]
    monkeypatch.setattr(back_end.kind, "read", lambda it: read(it) + [lost.pop() for _ in lost])
    assert listen(folder).heard() == EVERYTHING


@pytest.mark.parametrize("cap", ["MAX_WATCHES", "MAX_NAMES"])
def test_past_a_cap_it_polls_says_so_and_holds_no_watches(
    folder, listen, is_watched, monkeypatch, cap
):
    monkeypatch.setattr(watches, cap, 5)
    folder.write(*(f"{name}/file" for name in "abcdef"))
    ear = listen(folder)
    assert ear.watcher.note.startswith("polling: more than 5 ")
    assert ear.hints.take() is None
    assert not is_watched(folder.path)


def test_on_other_systems_it_polls_and_says_so(folder, listen, monkeypatch):
    monkeypatch.setattr(sys, "platform", "freebsd14")
    ear = listen(folder)
    assert ear.hints.take() is None
    assert ear.watcher.note == "polling: file notifications need Linux, macOS or Windows"


def test_a_network_file_system_is_both_watched_and_polled(folder, listen, monkeypatch):
    device = folder.path.stat().st_dev
    row = f"1 1 {os.major(device)}:{os.minor(device)} / /home rw - nfs4 server:/home rw\n"
    folder.write("../mountinfo", text=row)
    monkeypatch.setattr(file_systems, "MOUNTS", folder.path.parent / "mountinfo")
    ear = listen(folder)
    folder.write("a")
    assert ear.heard() == {"a"}
    assert ear.watcher.note.startswith("polling: nfs4 ")


def test_the_last_to_close_releases_the_thread_and_the_watches(folder, until):
    watcher, threads = Watcher(folder.path), set(threading.enumerate())
    first, second = listening(watcher), listening(watcher)
    first.close()
    folder.write("a")
    until(second.take)
    second.close()
    until(lambda: set(threading.enumerate()) <= threads)
    until(lambda: folder.path.stat().st_ino not in watched())


def test_a_batch_waits_for_quiet_and_longer_while_git_holds_the_index():
    held = batch.Batch(paths={b"a"})
    held.heard(0)
    assert (held.is_ripe(0.04), held.is_ripe(0.05)) == (False, True)
    held.heard(0.24)
    assert held.is_ripe(0.25)
    held.locks.add(b"index.lock")
    assert (held.is_ripe(0.5), held.is_ripe(0.6)) == (False, True)


@pytest.mark.slow
def test_dropping_an_older_stash_is_heard(repo, listen):
    ear = listen(repo)
    for _ in range(2):
        repo.write("a")
        repo.git("stash")
    ear.heard()
    repo.git("reflog", "delete", "stash@{1}")
    assert ".git/logs/refs/stash" in ear.heard()


@pytest.mark.slow
def test_another_worktree_is_heard_to_come_and_switch_but_not_to_stage(repo, listen):
    ear, side = listen(repo), repo.beside("side")
    repo.git("worktree", "add", "--detach", str(side.path))
    assert ".git/worktrees" in ear.heard()
    side.write("a")
    side.git("add", "a")
    assert ear.heard() == set()
    side.git("switch", "-c", "topic")
    assert ".git/worktrees/side/HEAD" in ear.heard()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rebase-merge/msgnum", "sequencer/todo"])
def test_a_step_of_an_operation_is_heard(repo, listen, name):
    ear = listen(repo)
    repo.write(f".git/{name}")
    ear.heard()
    repo.write(f".git/{name}")
    assert ear.heard() == {f".git/{name}"}
