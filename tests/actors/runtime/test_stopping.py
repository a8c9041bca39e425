"""What a stop has no time for is kept or counted, and `flush` says so."""

import threading

import pytest

from ambient_awareness import Section, events
from ambient_awareness.actors.memory import hosted
from ambient_awareness.actors.runtime import loop


class Sale(events.Event):
    pass


@pytest.fixture
def little_patience(monkeypatch):
    """For a stop that meets a hang. The test first waits for all that must be done by then."""
    monkeypatch.setattr(loop, "_STOP_WAIT", 0.05)


def counter(fold):
    return [Section("Sales", [Sale], 0, fold, lambda value, now: str(value))]


def test_a_backlog_is_counted_and_told_and_what_is_vital_is_folded(make, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_STOP_WAIT", 20)

    def slowly(value, event):
        threading.Event().wait(0.02)
        return value + 1

    aware = make(extensions=counter(slowly), store=tmp_path).start()
    for _ in range(1000):
        aware.emit(Sale())
    aware.emit(events.Problem(key="db", text="it is down", severity="critical"))
    with monkeypatch.context() as patch:
        patch.setattr(loop, "_BACKLOG_WAITS", 0.005)
        aware.stop()
    dropped = aware.status()["dropped"]
    assert not aware.flush()
    later = make(extensions=counter(slowly), store=tmp_path).start()
    assert later.state.custom["sales"] == 1000 - dropped < 1000
    assert f"{dropped} events dropped" in later.briefing().text
    assert "db" in later.state.alerts
    later.stop()
    assert later.flush()


@pytest.mark.slow
def test_what_waits_behind_a_hung_fold_is_counted(make, hang, monkeypatch, little_patience):
    monkeypatch.setattr(loop.Watchdog, "start", lambda self: None)
    reached = threading.Event()
    aware = make(extensions=counter(lambda *_: reached.set() or hang())).start(20)
    assert aware.flush(20)
    for _ in range(10):
        aware.emit(Sale())
    assert reached.wait(20)
    aware.stop()
    assert aware.status()["dropped"] == 10
    assert not aware.flush()


def test_a_subscribers_backlog_is_reported_and_kept_for_the_next_start(
    aware, until, little_patience
):
    release, heard = threading.Event(), []
    aware.subscribe(events.Note, lambda note: (heard.append(note.text), release.wait()))
    for number in range(10):
        aware.emit(events.Note(text=str(number)))
    until(lambda: heard and [*aware.engine.wiring.subscriptions.undelivered().values()] == [9])
    aware.stop()
    release.set()
    assert not aware.flush()
    assert "of note (9)" in aware.status()["faults"]["stop"]
    assert aware.start().flush()
    assert heard == list("0123456789")


def test_what_the_store_could_not_take_is_counted(make, tmp_path, monkeypatch):
    def no_room(*arguments):
        raise OSError("no room")

    aware = make(store=tmp_path).start()
    assert aware.flush()
    monkeypatch.setattr("ambient_awareness.actors.storage.store.write_rows", no_room)
    aware.emit(events.Note(text="paid"))
    aware.stop()
    assert aware.status()["dropped"] == 1
    assert not aware.flush()


@pytest.mark.slow
def test_what_a_hosts_memory_has_not_taken_is_counted(
    make, hang, until, monkeypatch, little_patience
):
    monkeypatch.setattr(hosted, "PATIENCE", 600)  # It is slow, and never counts as hung.

    class Slow:
        remember = recall = erase = staticmethod(hang)

    aware = make(memory=Slow()).start()
    for _ in range(5):
        aware.emit(events.UserMessage(text="hello", user="ann"))
    until(lambda: aware.engine.memory._hosted.unfinished == 5)
    assert not aware.flush(0.2)
    aware.stop()
    assert aware.status()["dropped"] == 5
    assert not aware.flush()
