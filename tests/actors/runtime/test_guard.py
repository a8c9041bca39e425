"""A section, a line or a subject that raises or hangs costs only itself."""

import threading
from typing import Any
from unittest import mock
from uuid import UUID

import pytest

from ambient_awareness import Awareness, Section, events
from ambient_awareness.actors.runtime import guard
from ambient_awareness.conversation import reading as context
from ambient_awareness.renderers import page, presence, system
from ambient_awareness.scenarios import replay
from ambient_awareness.state.workspace import tasks


class Ticket(events.Event):
    title: str


def tickets(**changes):
    arguments = {
        "fold": lambda titles, event: (*titles, event.title),
        "line": lambda titles, now: ", ".join(titles),
        "news": lambda titles, event: f"new: {event.title}",
        "reports": lambda titles: [Ticket(title=each) for each in titles],
    }
    return Section("Tickets", [Ticket], (), **arguments | changes)


def quick_looks():
    """Only while a test waits for a hang, as on a busy machine a sound call may take this long."""
    return mock.patch.object(guard, "LOOK_EVERY", 0.05)


def hanging_on_bad(name, release):
    """The section, with one function that waits whenever it is given the title "bad"."""
    real = getattr(tickets(), name)

    def hangs(*given):
        if "bad" in repr(given):
            release.wait()
        return real(*given)

    return tickets(**{name: hangs})


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("fold", "good (possibly out of date: an event could not be folded)"),
        ("line", "unavailable"),
        ("news", "good, bad, later"),
        ("reports", "good, bad, later"),
    ],
)
def test_a_function_that_hangs_is_left_out_until_it_returns(
    make, tmp_path, line, until, name, shown
):
    release, file, heard = threading.Event(), tmp_path / "day.jsonl", []
    section = hanging_on_bad(name, release)
    aware = make(extensions=[section], record=file).start()
    aware.subscribe(Ticket, heard.append)
    try:
        with quick_looks():
            for title in ("good", "bad", "later"):
                aware.emit(Ticket(title=title))
            until(lambda: aware.status()["faults"])
        aware.emit(events.Problem(key="db", text="down"))
        assert aware.flush(20)
        assert [each.title for each in heard] == ["good", "bad", "later"]
        assert line(aware.briefing(), "Tickets") == shown
        assert line(aware.briefing(), "Alerts") == "down"
        assert aware.status()["faults"] == {f"section Tickets ({name})": "has not returned"}
        assert replay(file, extensions=[section]).briefing().data == aware.briefing().data
    finally:
        release.set()
    until(lambda: not aware.state.sections["tickets"].stuck)
    aware.emit(Ticket(title="last"))
    assert aware.flush()
    assert line(aware.briefing(), "Tickets").endswith(", last")
    assert aware.briefing().data["since_last_chat"].count("new: last") == 1
    assert aware.status()["faults"] == {}
    until(lambda: [each.name for each in threading.enumerate()].count("ambient aggregator") == 1)


@pytest.mark.slow
def test_a_line_that_always_hangs_holds_up_neither_the_host_nor_the_next_run(
    make, tmp_path, hang, line
):
    with quick_looks(), make(extensions=[tickets(line=hang)], store=tmp_path / "store") as aware:
        assert aware.flush(20) and line(aware.briefing(), "Tickets") == "unavailable"
    aware = make(extensions=[tickets()], store=tmp_path / "store").start()
    aware.emit(Ticket(title="mended"))
    assert aware.flush() and line(aware.briefing(), "Tickets") == "mended"


@pytest.mark.parametrize("name", ["fold", "line", "news", "reports"])
def test_a_sections_fault_leaves_the_status_once_it_works(make, name):
    real, broken = getattr(tickets(), name), [True]
    aware = make(
        extensions=[tickets(**{name: lambda *given: (broken[-1] and 1 / 0) or real(*given)})]
    )
    aware.start().emit(Ticket(title="one"))
    assert aware.flush() and list(aware.status()["faults"]) == [f"section Tickets ({name})"]
    broken.append(False)
    aware.emit(Ticket(title="two"))
    assert aware.flush() and aware.status()["faults"] == {}


def test_a_subscribers_fault_leaves_the_status_once_it_works_or_is_gone(aware):
    aware.subscribe(events.Note, lambda note: 1 / int(note.text))
    unsubscribe = aware.subscribe(events.Note, lambda note: 1 / 0)
    for text, faults in (("0", 2), ("1", 1)):
        aware.emit(events.Note(text=text))
        assert aware.flush() and len(aware.status()["faults"]) == faults
    unsubscribe()
    assert aware.status()["faults"] == {}


@pytest.mark.parametrize("bad", [object(), "\ud800"])
def test_a_value_that_cannot_be_saved_stops_no_other_writing(make, tmp_path, bad):
    section = tickets(fold=lambda _, event: (bad,) if event.title == "bad" else (), line=print)
    with make(extensions=[section], store=tmp_path / "store") as aware:
        for title, faults in (("bad", True), ("good", False)):
            aware.emit(Ticket(title=title))
            assert aware.flush()
            assert ("section Tickets (store)" in aware.status()["faults"]) is faults


@pytest.mark.parametrize(
    ("module", "function", "label"),
    [
        (system, "_load", "System"),
        (presence, "_place", "User"),
        (page, "interrupts_line", "Interrupts"),
        (page, "news_line", "Since last chat"),
        (context, "stale_line", "Possibly out of date"),
    ],
)
def test_a_built_in_line_that_raises_is_unavailable_and_the_rest_is_current(
    aware, monkeypatch, line, module, function, label
):
    with monkeypatch.context() as patch:
        patch.setattr(module, function, lambda *given: 1 / 0)
        aware.emit(events.SystemLoad(cpu=1, ram=1))
        aware.emit(events.Interrupt(id="i", text="look"))
        aware.emit(events.Problem(key="db", text="down"))
        assert aware.flush()
        told = aware.engage("hello")
        assert (line(told, label), line(told, "Alerts")) == ("unavailable", "down")
        assert [name.split()[0] for name in aware.status()["faults"]] == ["line"]
        assert aware.flush()
    aware.tick()
    assert "unavailable" not in aware.briefing().text and aware.status()["faults"] == {}
    assert ("look" in aware.briefing().text) is (label == "Interrupts")
    assert ("alert: down" in aware.briefing().text) is (label == "Since last chat")


def test_a_subject_that_raises_keeps_no_other_from_the_tick(aware, clock, monkeypatch, line):
    aware.emit(events.Task(name="build", status="running", stall_after=1))
    aware.emit(events.Problem(key="db", text="down"))
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "duration", lambda seconds: 1 / 0)
        clock.advance(90)
    assert line(aware.briefing(), "Alerts") == "down (escalated)"
    assert "3 events only partly taken in" in aware.briefing().text
    assert list(aware.status()["faults"]) == ["fold of tick"]
    clock.advance(30)
    assert aware.status()["faults"] == {}


@pytest.mark.parametrize("user", [0, 42, UUID(int=7)])
def test_a_hosts_event_may_name_its_user_by_a_number(make, tmp_path, user):
    class Ticket(events.Event):
        title: str
        user: int | UUID

    section = Section("Tickets", [Ticket], 0, lambda n, e: 0, print, lambda n, e: e.title)
    options = {"extensions": [section], "store": tmp_path / "store"}
    with make(**options) as aware:
        aware.emit(Ticket(title="yours", user=user))
        assert aware.flush()
    with make(**options, record=tmp_path / "day.jsonl") as aware:
        aware.emit(Ticket(title="also yours", user=user))
        assert aware.flush() and aware.status()["faults"] == {}
    for each in (aware, replay(tmp_path / "day.jsonl", extensions=[section])):
        assert each.briefing(str(user)).data["since_last_chat"] == ["also yours", "yours"]
        assert "yours" not in each.briefing().text


def test_a_hosts_fields_may_have_the_names_of_a_recordings_own(make, clock, tmp_path):
    class Trained(events.Event):
        epoch: int
        seen: int
        expect: str

    section = Section("Run", [Trained], None, lambda _, e: e, lambda e, now: e and repr(e))
    with make(extensions=[section], record=tmp_path / "day.jsonl") as aware:
        aware.emit(Trained(epoch=3, seen=50_000, expect="a lower loss", at=clock.now() - 60))
    assert (
        replay(tmp_path / "day.jsonl", extensions=[section]).briefing().text
        == aware.briefing().text
    )
    assert replay(tmp_path / "day.jsonl").simulation.now == clock.now()


def test_an_event_that_json_cannot_hold_costs_the_recording_no_other(make, tmp_path):
    class Odd(events.Event):
        thing: Any

    heard, section = [], Section("Odd", [Odd], 0, lambda n, e: n + 1, lambda n, now: str(n))
    with make(extensions=[section], record=tmp_path / "day.jsonl") as aware:
        for event in (events.Note(text="before"), Odd(thing=object()), events.Note(text="after")):
            aware.emit(event)
        assert aware.flush() and list(aware.status()["faults"]) == ["recording of odd"]
    played = replay(tmp_path / "day.jsonl", extensions=[section], on_event=heard.append)
    assert [each.text for each in heard if each.kind == "note"] == ["before", "after"]
    assert played.briefing().text == aware.briefing().text
    assert "up to 1 events" in played.warnings[0]


def test_a_subclass_may_override_the_briefing():
    class Own(Awareness):
        def briefing(self, user="default"):
            return super().briefing("ann")

    with Own(config={"sources": []}) as aware:
        aware.emit(events.Note(text="for Ann", user="ann"))
        assert aware.flush() and "for Ann" in aware.briefing().text


def test_the_json_lists_the_reports_behind_the_processes_line(sim):
    sim.emit(events.ProcessHealth(name="worker", status="running"))
    sim.emit(events.ProcessLoad(cpu={"cc1": 99}))
    reports = sim.briefing().data["sections"]["processes"]["reports"]
    assert [each["kind"] for each in reports] == ["process_health", "process_load"]


@pytest.mark.slow
def test_slow_calls_add_up_to_a_hang_and_a_second_one_earns_a_rest(make, until):
    def slow(titles, event):
        threading.Event().wait(0.12)  # Less than a hang, which is four looks.
        return titles

    aware = make(extensions=[tickets(fold=slow)]).start()
    with quick_looks():
        for _ in range(500):
            aware.emit(Ticket(title="x"))
        assert aware.flush(20)
        assert "events skipped by the section tickets" in aware.briefing().text
        until(lambda: aware.emit(Ticket(title="x")) or "too slow" in str(aware.status()["faults"]))


def test_a_tick_does_not_vouch_for_a_value_that_missed_an_event(make, clock, line):
    def fold(count, event):
        return count if event.kind == "tick" else count + 1 // len(event.title)

    aware = make(extensions=[Section("Own", [Ticket, events.Tick], 0, fold, lambda n, _: "n")])
    aware.start().emit(Ticket(title=""))
    clock.advance(60)
    assert "possibly out of date" in line(aware.briefing(), "Own")
