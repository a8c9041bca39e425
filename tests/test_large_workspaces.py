"""A workspace of more files than one report reads: its listing, history, store and layout."""

import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from ambient_awareness import Awareness
from ambient_awareness.actors.sources.files import reporting, source
from ambient_awareness.state.workspace.file_history import changed_after

FILES = {"sources": ["files"]}


@pytest.fixture
def tree(tmp_path):
    top = tmp_path / "tree"
    for number in range(6000):
        path = top / f"p{number // 1000}" / f"m{number // 100}" / f"f{number}.py"
        if number % 100 == 0:
            path.parent.mkdir(parents=True)
        path.write_text(f"{number}\n")
    return top


def settled(aware, until):
    until(lambda: aware.status()["sources"]["files"]["state"] == "ok")
    aware.tick()
    (workspace,) = aware.state.workspaces.values()
    return workspace


def news(aware):
    aware.tick()
    return aware.briefing().data["since_last_chat"]


@pytest.mark.slow
def test_every_file_is_listed_and_every_change_is_known(tree, until, monkeypatch):
    monkeypatch.setattr(source, "FIRST_LOOK", 500)
    with Awareness(tree, config=FILES) as aware:
        files = settled(aware, until).files
        assert (files.files, len(files.entries), files.truncated) == (6000, 6000, False)
        assert news(aware) == []
        before = time.time()
        shutil.rmtree(tree / "p0")
        shutil.rmtree(tree / "p1")
        (tree / "p5/m59/f5999.py").write_text("edited")
        (piece,) = news(aware)
        assert piece.startswith("2001 files changed: ")
        answer = aware.state.world.changed_since(before - 0.02)
        assert (sum(each.removed for each in answer.files), answer.complete) == (2000, True)
        assert len(aware.state.world.changed_since(0).files) == 6000


@pytest.mark.slow
@pytest.mark.parametrize("watch_files", [True, False])
def test_files_beyond_the_first_read_come_to_be_compared_by_content(
    tree, until, monkeypatch, watch_files
):
    monkeypatch.setattr(reporting, "READ_AT_ONCE", 2500)
    with Awareness(tree, config=FILES | {"watch_files": watch_files}) as aware:
        until(lambda: all(each[2] for each in settled(aware, until).files.entries.values()))
        (tree / "p5/m59/f5999.py").write_text("5999\n")
        assert news(aware) == []


@pytest.mark.slow
def test_an_edit_writes_a_few_rows_and_a_restart_finds_the_rest(tree, tmp_path, until):
    def rows():
        with closing(sqlite3.connect(tmp_path / "store/ambient.db")) as database:
            return set(database.execute("SELECT * FROM state"))

    with Awareness(tree, config=FILES, store=tmp_path / "store") as aware:
        until(lambda: all(each[2] for each in settled(aware, until).files.entries.values()))
        before = rows()
        (tree / "p0/m0/f0.py").write_text("edited")
        aware.tick()
        assert 0 < sum(len(row[2]) for row in rows() - before) < 5000
        kept = settled(aware, until)
    (tree / "p0/m0/f1.py").unlink()
    with Awareness(tree, config=FILES, store=tmp_path / "store") as aware:
        found = settled(aware, until)
        assert news(aware) == ["2 files changed: p0/m0/f1.py (removed), p0/m0/f0.py"]
        assert dict(found.files.entries) == dict(kept.files.entries.without("p0/m0/f1.py"))
        assert found.files.folders == kept.files.folders


def test_a_file_that_changes_again_and_again_counts_once(git):
    with Awareness(git.path, config=FILES) as aware:
        for round in range(3):
            for number in range(100):
                (git.path / f"f{number}").write_text("x" * (round + 1))
            aware.tick()
        (piece,) = news(aware)
    assert piece.startswith("100 files changed: ")


def test_a_switch_and_back_changes_nothing_for_one_who_did_not_see_it(git, tmp_path):
    git("switch", "-c", "wide")
    for number in range(100):
        (git.path / f"f{number}").write_text("text")
    (git.path / "a.txt").write_text("other")
    git("add", ".")
    git("commit", "-m", "Many")
    git("switch", "main")
    with Awareness(git.path, config=FILES) as aware:
        (stamp := tmp_path / "stamp").touch()  # The clock of files lags the system's.
        began = stamp.stat().st_mtime - 0.001
        git("switch", "wide")
        aware.tick()
        assert len(changed_after(aware.state.workspaces[str(git.path)], began)) == 101
        aware.engage("hello", user="saw it")
        git("switch", "main")
        assert news(aware) == []
        assert "101 files changed" in aware.briefing("saw it").text


def test_a_change_is_dated_by_when_it_was_made_and_not_by_when_it_was_seen(git, tmp_path, until):
    options = {"config": FILES, "store": tmp_path / "store"}
    (git.path / "removed").write_text("text")
    Awareness(git.path, **options).start().stop()
    (git.path / "removed").unlink()
    (git.path / "a.txt").write_text("edited")
    between = time.time()
    (old := tmp_path / "old").write_text("text")
    os.utime(old, (1, 1))
    until(lambda: time.time() > between + 0.05)
    (git.path / "sub").mkdir(exist_ok=True)
    Awareness(git.path, **options).start().stop()
    later = time.time()
    until(lambda: time.time() > later + 0.05)
    old.rename(git.path / "sub/moved")
    with Awareness(git.path, **options) as aware:
        workspace = aware.state.workspaces[str(git.path)]
    assert changed_after(workspace, later) == ("sub/moved",)
    assert "a.txt" not in changed_after(workspace, between)


@pytest.mark.parametrize(
    "name",
    [".a.txt.swp", "4913", "a.txt~", "#a.txt#", ".#a.txt", ".DS_Store", "__pycache__/a.pyc"],
)
def test_litter_is_news_in_no_profile(git, name):
    with Awareness(git.path, config=FILES) as aware:
        (git.path / name).parent.mkdir(exist_ok=True)
        (git.path / name).write_text("text")
        assert news(aware) == []
        assert name not in aware.briefing().text


def test_a_nested_worktree_is_not_part_of_the_outer_one(git):
    with Awareness(git.path, config=FILES) as aware:
        git("worktree", "add", "trees/inner")
        aware.tick()
        (git.path / "trees/inner/a.txt").write_text("edited")
        assert news(aware) == []


def test_names_that_are_stored_otherwise_are_no_news_after_a_restart(git, tmp_path):
    for name in (os.fsdecode(b"caf\xe9"), "token=abc123"):
        (git.path / name).mkdir()
        (git.path / name / name).write_text("text")
    found = []
    for _ in range(2):
        with Awareness(git.path, config=FILES, store=tmp_path / "store") as aware:
            assert news(aware) == []
            found.append(aware.state.world.to_json())
    assert found[0] == found[1]


def test_a_restart_tells_edits_but_not_saves_or_names_that_share_a_mask(git, tmp_path):
    options = {"config": FILES, "store": tmp_path / "store"}
    for name, text in {"token=abc123": "one", "token=xyz789": "other", "saved": "same"}.items():
        (git.path / name).write_text(text)
        os.utime(git.path / name, (1000, 1000))
    Awareness(git.path, **options).start(20).stop()
    (git.path / "saved").write_text("same")
    (git.path / "a.txt").write_text("edited")
    with Awareness(git.path, **options) as aware:
        assert news(aware) == ["file changed: a.txt"]
