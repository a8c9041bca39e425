"""A later format, in which `silences` and `Note.text` were once called something else."""

import sqlite3
from contextlib import closing

import pytest

from ambient_awareness import StoreError, events
from ambient_awareness.actors.storage import spool
from ambient_awareness.scenarios import ScenarioError, replay
from ambient_awareness.state import upcast


def renamed(old, new):
    return lambda data: {new if name == old else name: value for name, value in data.items()}


STEP = upcast.Step(state=renamed("hushed", "silences"), event=renamed("words", "text"))
LATER = [*upcast.STEPS, STEP]


@pytest.fixture
def old(make, tmp_path):
    """A store, its spool and a recording in today's format, with the earlier names."""
    with make(store=tmp_path / "store") as aware:
        aware.silence("db*", 3600)
    with make(store=tmp_path / "store", record=tmp_path / "day.jsonl") as aware:
        aware.emit(events.Note(text="recorded"))
    spool.leave(tmp_path / "store", [{"kind": "note", "text": "spooled"}])
    for path in (tmp_path / "day.jsonl", *spool.waiting(tmp_path / "store")):
        path.write_text(path.read_text().replace('"silences"', '"hushed"').replace("text", "words"))
    with closing(sqlite3.connect(tmp_path / "store/ambient.db")) as database, database:
        database.execute("UPDATE state SET field = 'hushed' WHERE field = 'silences'")
    return tmp_path


def test_one_step_serves_a_store_its_spool_and_a_recording(make, old, monkeypatch):
    monkeypatch.setattr(upcast, "STEPS", LATER)
    played = replay(old / "day.jsonl")
    assert list(played.simulation.state.silences) == ["db*"]
    assert played.briefing().data["since_last_chat"] == ["recorded"]
    with make(store=old / "store") as aware:
        assert list(aware.state.silences) == ["db*"]
        assert aware.briefing().data["since_last_chat"] == ["spooled", "recorded"]


def test_what_is_written_afterwards_passes_no_step_again(make, old, monkeypatch):
    monkeypatch.setattr(upcast, "STEPS", LATER)
    with make(store=old / "store", record=old / "new.jsonl") as aware:
        aware.emit(events.Note(text="new"))
    spool.leave(old / "store", [{"kind": "note", "text": "later"}])
    monkeypatch.setattr(upcast, "STEPS", [upcast.Step(pytest.fail, pytest.fail)] * len(LATER))
    for state in (
        replay(old / "new.jsonl").simulation.state,
        make(store=old / "store").start().state,
    ):
        assert list(state.silences) == ["db*"]


def test_a_newer_format_is_refused_and_left_as_it_is(make, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(upcast, "STEPS", LATER)
        make(store=tmp_path / "store", record=tmp_path / "day.jsonl").start().stop()
        spool.leave(tmp_path / "spooled", [{"kind": "note", "text": "x"}])
    with pytest.raises(StoreError, match="format 3, newer than this release's 2"):
        make(store=tmp_path / "store").start()
    with pytest.raises(ScenarioError, match=r"day.jsonl:1: it is in format 3"):
        replay(tmp_path / "day.jsonl")
    make(store=tmp_path / "spooled").start().stop()
    assert len(spool.waiting(tmp_path / "spooled")) == 1
