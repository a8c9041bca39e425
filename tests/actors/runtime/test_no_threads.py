"""When the system has no thread to give, only what needed one waits or fails."""

import threading
from contextlib import contextmanager

import pykka
import pytest

from ambient_awareness import Section, events
from ambient_awareness.actors.runtime import guard
from ambient_awareness.scenarios import replay


@contextmanager
def no_threads(after=0):
    """As under `ulimit -u` or a container's limit on processes, which do not bind root."""
    start, left = threading.Thread.start, iter(range(after))

    def refuse(thread):
        if next(left, None) is None:
            raise RuntimeError("can't start new thread")
        start(thread)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threading.Thread, "start", refuse)
        yield


@pytest.mark.parametrize("key", ["investigated", "remedied"])
def test_a_problem_is_recorded_and_escalates(make, clock, tmp_path, key):
    file, heard = tmp_path / "day.jsonl", []
    aware = make(record=file, store=tmp_path / "store")
    aware.investigator()(lambda investigation: "advice")
    aware.remedy("remedied")(lambda: None)
    aware.job("tidy", idle=0, every=30)(lambda: None)
    aware.subscribe(events.Event, heard.append)
    aware.start()
    with no_threads():
        aware.emit(events.Problem(key=key, text="down"))
        clock.advance(90)
        assert aware.flush()
        assert replay(file).simulation.state.alerts[key].escalated
        aware.stop()
    errors = {each.kind: each.error for each in heard if getattr(each, "error", None)}
    expected = {"investigation_finished", "job_finished"}
    assert set(errors) == (expected | {"remedy_finished"} if key == "remedied" else expected)
    assert all("can't start new thread" in error for error in errors.values())
    assert key in make(store=tmp_path / "store").start().state.alerts


def test_a_source_and_a_subscriber_begin_once_there_are_threads(aware, clock):
    heard = []
    with no_threads():
        aware.subscribe(events.Note, heard.append)
        aware.source("late")(lambda: events.Note(text="polled"))
        aware.emit(events.Note(text="kept"))
        assert not aware.flush()
        assert len(aware.status()["faults"]) == 2
        assert aware.briefing().data["stale"] == ["late"]
    clock.advance(30)
    assert aware.flush()
    assert [each.text for each in heard] == ["kept", "polled"]
    assert aware.status()["faults"] == {}


def test_an_actor_that_fails_carries_on_without_a_new_thread(aware):
    with no_threads():
        aware.engine.loop._aggregator.ask(lambda: 1 / 0, 20)
        aware.emit(events.Note(text="still folded"))
        assert aware.flush() and "still folded" in aware.briefing().text


def test_a_hosts_memory_gets_what_waited(make):
    class Memory(list):
        remember, erase = list.append, print

        def recall(self, query, *, user, limit):
            return self

    aware = make(memory=Memory()).start()
    with no_threads():
        aware.engage("hello", user="ann")
        assert not aware.flush() and aware.recall("hello", user="ann") == []
    assert aware.flush() and [each.text for each in aware.recall("hello", user="ann")] == ["hello"]


@pytest.mark.parametrize("threads", range(6))
def test_a_start_that_runs_out_of_threads_raises_and_holds_nothing(make, tmp_path, until, threads):
    aware, before = make(store=tmp_path / "s", record=tmp_path / "r"), set(threading.enumerate())
    aware.emit(events.Note(text="waited"))
    with no_threads(after=threads), pytest.raises(RuntimeError, match="can't start new thread"):
        aware.start()
    until(lambda: set(threading.enumerate()) <= before)
    assert pykka.ActorRegistry.get_all() == []
    assert "waited" in aware.start().briefing().text


@pytest.mark.slow
def test_a_section_that_hangs_carries_on_when_it_returns(make, monkeypatch, until):
    release = threading.Event()
    section = Section("Slow", [events.Note], 0, lambda n, e: release.wait(), lambda n, now: n)
    aware = make(extensions=[section]).start()
    monkeypatch.setattr(guard, "LOOK_EVERY", 0.02)
    with no_threads():
        aware.emit(events.Note(text="x"))
        until(lambda: aware.status()["faults"])
        release.set()
        assert aware.flush() and "Slow: True" in aware.briefing().text
