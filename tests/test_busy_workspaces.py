"""Something writes in the workspace all the time: the work stays small, and nothing is missed."""

import sqlite3
import sys
from contextlib import closing

import orjson
import pytest

from ambient_awareness import Awareness, events
from ambient_awareness.actors.sources.git.repository import Repository
from ambient_awareness.actors.sources.watching import throttle
from ambient_awareness.actors.storage import store, writer
from ambient_awareness.actors.storage.rows import Rows
from ambient_awareness.state.snapshot import differences, dump_part
from ambient_awareness.state.workspace import file_history

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
CONFIG = {"sources": ["git", "files"]}


def workspace(aware):
    (only,) = aware.state.workspaces.values()
    return only


def caught_up(aware):
    assert aware.engine.catch_up(20)
    return workspace(aware)


def write(folder, names):
    folder.mkdir(exist_ok=True, parents=True)
    for name in names:
        (folder / f"{name}.o").write_text("text")


def grow(log):
    with log.open("a") as file:
        file.write("x")


def test_a_held_log_delays_no_edit_is_not_out_of_date_and_reaches_a_hook(git, until, monkeypatch):
    monkeypatch.setattr(throttle, "HOLD_S", 600)
    monkeypatch.setattr(throttle, "CALM_S", 600)
    with Awareness(git.path, config=CONFIG) as aware:
        for _ in range(throttle.GROWING_BATCHES):
            grow(git.path / "log")
            caught_up(aware)
        grow(git.path / "log")
        (git.path / "a.txt").write_text("edited")
        until(lambda: workspace(aware).files.entries["a.txt"][1] == 6)
        until(lambda: "1 modified" in aware.briefing().text)
        assert workspace(aware).files.entries["log"][1] == throttle.GROWING_BATCHES
        assert "out of date" not in aware.briefing().text
        assert caught_up(aware).files.entries["log"][1] == throttle.GROWING_BATCHES + 1


@pytest.mark.slow
def test_a_large_file_that_was_put_back_is_not_left_clean_after_its_next_change(
    git, until, monkeypatch
):
    def put(byte):
        with (git.path / "large").open("r+b") as file:
            file.write(byte)

    monkeypatch.setattr(throttle, "READ_BYTES_PER_S", 1)
    monkeypatch.setattr(throttle, "LONGEST_HOLD_S", 600)
    (git.path / "large").write_bytes(bytes(5 << 20))
    git("add", "large")
    git("commit", "-m", "Add a large file")
    with Awareness(git.path, config=CONFIG) as aware:
        (source,) = (each for each in aware.engine.assembly.builtin if each.name == "git")
        for byte in (b"a", b"b", b"c", b"\0"):
            put(byte)
            caught_up(aware)
            assert source._is_shown_modified(bytes(git.path / "large")) == (byte != b"\0")
        assert "clean" in aware.briefing().text
        put(b"d")
        until(lambda: "1 modified" in aware.briefing().text)


@pytest.mark.slow
def test_the_end_of_a_build_is_read_unasked_and_its_new_folders_are_watched(git, until):
    with Awareness(git.path, config=CONFIG) as aware:
        for part in range(8):
            write(git.path / f"out/{part}", range(3))
            caught_up(aware)
        write(git.path / "out/last", range(3))
        until(lambda: "out/last/2.o" in workspace(aware).files.entries)
        write(git.path / "out/last", ["more"])
        until(lambda: "out/last/more.o" in workspace(aware).files.entries)


def test_many_files_in_an_untracked_folder_take_no_full_git_pass(git, monkeypatch):
    write(git.path / "out", ["first"])
    with Awareness(git.path, config=CONFIG) as aware:
        aware.tick()
        passes, status = [], Repository.status
        monkeypatch.setattr(Repository, "status", lambda self: passes.append(1) or status(self))
        (git.path / ".git/index.lock").touch()  # It makes one batch of them.
        write(git.path / "out", range(300))
        assert caught_up(aware).files.entries["out/299.o"]
        assert passes == []


def test_a_line_of_a_log_changes_few_bytes_of_rows_after_many_other_changes(git, tmp_path):
    with Awareness(git.path, config=CONFIG, store=tmp_path / "store") as aware:
        write(git.path, range(600))
        for _ in range(2):
            grow(git.path / "log")
            caught_up(aware)
        before = aware.state
        grow(git.path / "log")
        kept = caught_up(aware)
        rows = [
            dump_part(field, value)
            for field, _, value in differences(before, aware.state)
            if field != "news" and type(value) is not object
        ]
        assert len(orjson.dumps(rows)) < 4000
    with closing(sqlite3.connect(tmp_path / "store/ambient.db")) as database:
        found = workspace(Rows(database, (), pytest.fail))
    assert len(kept.history) == 601
    assert found.history == kept.history
    assert list(found.originals.items()) == list(kept.originals.items()) != []
    assert found.git == kept.git


def test_changes_to_files_are_stored_with_the_next_other_change(git, tmp_path, until, monkeypatch):
    def stored():
        with closing(sqlite3.connect(tmp_path / "store/ambient.db")) as database:
            return str(database.execute("SELECT * FROM state").fetchall())

    monkeypatch.setattr(store, "_READ_AGAIN_WAITS", 600)
    monkeypatch.setattr(writer, "_GATHER", 0)
    writes, write_store = [], store.Store.write
    monkeypatch.setattr(store.Store, "write", lambda self: writes.append(1) or write_store(self))
    with Awareness(git.path, config=CONFIG, store=tmp_path / "store") as aware:
        aware.tick()
        writes.clear()
        for number in range(10):
            write(git.path, [f"new{number}"])
            caught_up(aware)
        assert len(writes) <= 1
        aware.emit(events.Note(text="hello"))
        until(lambda: "new9.o" in stored())


def test_the_news_of_one_more_file_takes_no_look_at_the_others(git, monkeypatch):
    with Awareness(git.path, config=CONFIG) as aware:
        for text in ("one", "two"):
            for number in range(100):
                (git.path / f"{number}.o").write_text(text)
            caught_up(aware)
        assert "100 files changed" in aware.briefing().text
        looks, same = [], file_history.same_content
        monkeypatch.setattr(
            file_history, "same_content", lambda *two: looks.append(1) or same(*two)
        )
        (git.path / "7.o").unlink()
        caught_up(aware)
        assert "99 files changed" in aware.briefing().text
        assert len(looks) < 5
