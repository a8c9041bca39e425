"""Each change is heard once, also during the first read and after a kill."""

import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from ambient_awareness import Awareness
from ambient_awareness.actors.sources.files import source
from ambient_awareness.actors.storage import writer
from ambient_awareness.coding import answer
from tests.coding.conftest import Agent

CONFIG = {"sources": ["git", "files"]}


@pytest.fixture
def first_read(git, monkeypatch, until):
    """An agent that has only the first look, and a function that lets the listing go on."""
    for name in ("b.txt", "c.txt", "z.txt"):
        (git.path / name).write_text("one")
    git("add", ".")
    git("commit", "-m", "More")
    go, walk = threading.Event(), source.Walker.walk
    monkeypatch.setattr(source, "FIRST_LOOK", 2)
    monkeypatch.setattr(answer, "PATIENCE", 0.2)
    monkeypatch.setattr(
        source.Walker,
        "walk",
        lambda self, last=None, most=None: (most or go.wait()) and walk(self, last, most),
    )
    aware = Awareness(git.path, config=CONFIG).start(0)

    def workspace():
        return aware.state.workspaces[str(git.path)]

    def finish():
        go.set()
        until(lambda: not workspace().files.truncated)

    try:
        until(lambda: aware.state.workspaces and workspace().files and workspace().git)
        agent = Agent(aware, git.path)
        agent.prompt()
        yield agent, finish
    finally:
        go.set()
        aware.stop()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["z.txt", "new/y.txt"])
def test_an_edit_during_the_first_read_is_told_once(first_read, git, until, name):
    agent, finish = first_read
    (git.path / "new").mkdir()
    (git.path / name).write_text("by the user")
    until(lambda: "file changed" in agent.read())
    finish()
    assert "changed" not in agent.read() + agent.prompt()
    (git.path / name).write_text("and again")
    until(lambda: f"file changed from outside: {name}" in agent.read())


@pytest.mark.slow
def test_an_edit_before_the_first_listing_is_reported_is_not_lost(git, monkeypatch, until):
    enter, edited = source.Walker._enter, git.path / "a.txt"

    def edit_and_enter(self, listing, *rest):
        while edited.stat().st_mtime <= listing.started:  # A file's time lags the clock.
            edited.write_text("by the user")
        enter(self, listing, *rest)

    monkeypatch.setattr(source.Walker, "_enter", edit_and_enter)
    with Awareness(git.path, config=CONFIG) as aware:
        until(lambda: "file changed: a.txt" in aware.briefing().text)


@pytest.mark.slow
def test_its_own_edit_during_the_first_read_is_no_news(first_read):
    agent, finish = first_read
    told = agent.edit("z.txt") + agent.read()
    finish()
    assert "changed" not in told + agent.read() + agent.prompt()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after", "news"),
    [
        ("echo two > a.txt", "", None),
        ("rm a.txt", "", None),
        ("git switch -qc topic", "", None),
        ("", "echo two > a.txt", "file changed from outside: a.txt"),
        ("echo two > a.txt", "git restore a.txt", "file changed from outside: a.txt"),
    ],
)
def test_a_kill_neither_repeats_nor_loses_a_change(
    git, tmp_path, monkeypatch, line, before, after, news
):
    monkeypatch.setattr(writer, "_GATHER", 600)  # Only what a hook has waited for is stored.
    monkeypatch.setattr(answer, "PATIENCE", 20)
    store, left = tmp_path / "store", tmp_path / "left"
    left.mkdir(0o700)
    with Awareness(git.path, config=CONFIG, store=store) as aware:
        agent = Agent(aware, git.path)
        agent.prompt()
        if before:  # Without one, it is killed right after its first answer.
            aware.flush()
        subprocess.run(["bash", "-c", before], cwd=git.path, check=True)
        assert bool(agent.read()) == bool(before)
        with (
            closing(sqlite3.connect(store / "ambient.db")) as stored,
            closing(sqlite3.connect(left / "ambient.db")) as copy,
        ):
            stored.backup(copy)
    subprocess.run(["bash", "-c", after], cwd=git.path, check=True)
    with Awareness(git.path, config=CONFIG, store=left) as agent.aware:
        told = agent.read()
        assert line(told, "Meanwhile") == news if news else told == ""
        assert agent.prompt() == ""
