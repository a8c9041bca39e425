"""An ordinary mistake in naming the user is refused, and never makes the event shared."""

import dataclasses
import json

import pytest

from ambient_awareness import Section, events
from ambient_awareness.scenarios import replay


class Result(events.Event):
    text: str
    user: str | None = None


class Post(events.Event):
    text: str
    user_id: str


class Order(events.Event):
    text: str
    userName: str


def latest(kind, **options):
    return Section("Lab", [kind], None, lambda _, e: e.text, lambda text, now: text, **options)


@pytest.fixture(params=["constructor", "dict", "decode"])
def send(request, make):
    aware = make(extensions=[latest(Result)]).start()

    def send(kind, **fields):
        given = {"kind": kind.kind, **fields}
        if request.param == "decode":
            return aware.emit(events.decode(json.dumps(given), [Result]))
        return aware.emit(given if request.param == "dict" else kind(**fields))

    return send


@pytest.mark.parametrize("kind", [events.Note, events.UserMessage, Result])
def test_a_null_user_is_refused_with_the_way_to_share(kind, send):
    with pytest.raises(events.InvalidEvent, match="for a shared event, leave the field out"):
        send(kind, text="quokka", user=None)


def test_so_is_a_null_user_id(send):
    with pytest.raises(events.InvalidEvent, match="'user_id' must name a user"):
        send(events.Note, text="quokka", user_id=None)


@pytest.mark.parametrize("kind", [events.Note, Result])
@pytest.mark.parametrize("key", ["owner", "username", "usr", "userId", "User", "user "])
def test_a_field_that_the_kind_lacks_is_refused(kind, key, send):
    with pytest.raises(events.InvalidEvent, match=f"there is no field {key!r}.*'user'") as refusal:
        send(kind, text="quokka", **{key: "ann"})
    assert "ann" not in str(refusal.value)


@pytest.mark.parametrize("key", ["user", "user_id"])
def test_a_user_on_a_kind_that_takes_none_is_refused(key, send):
    with pytest.raises(events.InvalidEvent, match="always shared"):
        send(events.Routines, enabled=1, total=2, **{key: "ann"})


def test_a_shared_event_can_be_copied_with_a_change():
    assert dataclasses.replace(events.Note(text="a"), text="b") == events.Note(text="b")


def test_a_scenario_with_such_fields_still_plays(tmp_path):
    lines = [
        {"kind": "note", "text": "quokka", "user": None},
        {"kind": "note", "text": "wombat", "why": "a remark", "expect": {"contains": ["quokka"]}},
    ]
    (file := tmp_path / "old.jsonl").write_text("\n".join(map(json.dumps, lines)))
    played = replay(file)
    assert (played.checked, played.failures) == (1, [])
    assert played.warnings == [f"{file}:2: note has no field 'why', which is ignored"]


@pytest.mark.parametrize("per_user", [None, True])
def test_a_section_keeps_a_private_event_to_its_user(per_user, make, line):
    aware = make(extensions=[latest(Result, per_user=per_user)]).start()
    aware.emit(Result(text="closed today"))
    aware.emit(Result(text="positive", user="ann"))
    assert aware.flush()
    assert [line(aware.briefing(each), "Lab") for each in ("ann", "bob")] == [
        "positive",
        "closed today",
    ]


def test_a_section_may_say_that_all_users_events_are_everyones(make, line):
    aware = make(extensions=[latest(Result, per_user=False)]).start()
    aware.emit(Result(text="3 orders", user="ann"))
    assert aware.flush() and line(aware.briefing("bob"), "Lab") == "3 orders"


@pytest.mark.parametrize(
    ("kind", "per_user"), [(Post, True), (Post, None), (Order, None), (events.Scheduler, True)]
)
def test_a_section_that_could_not_tell_users_apart_is_refused(kind, per_user):
    with pytest.raises(ValueError, match=f"{kind.__name__} has no field 'user'"):
        latest(kind, per_user=per_user)


def test_a_stored_line_that_only_private_events_can_have_made_is_hidden(make, tmp_path, line):
    class Test(events.Event):
        text: str
        user: str

    with make(store=tmp_path, extensions=[latest(Test, per_user=False)]) as aware:
        aware.emit(Test(text="positive", user="ann"))
    assert not line(make(store=tmp_path, extensions=[latest(Test)]).start().briefing("bob"), "Lab")


def test_clearing_an_interrupt_with_no_user_clears_only_the_shared_one(sim, line):
    sim.emit(events.Interrupt(id="hold", text="the shop is closed"))
    sim.emit(events.Interrupt(id="hold", text="card on hold", user="ann"))
    sim.advance(10)
    sim.emit(events.InterruptCleared(id="hold"))
    sim.emit(events.Interrupt(id="hold", text="parcel on hold", user="bob", at=sim.now - 5))
    assert [line(sim.briefing(each), "Interrupts") for each in ("ann", "bob", "cy")] == [
        "card on hold",
        "parcel on hold",
        None,
    ]


def test_an_unknown_kind_is_logged_once(aware, caplog):
    for _ in range(2):
        aware.emit({"kind": "problme", "key": "db"})
    assert caplog.messages == ["events of an unknown kind 'problme' are ignored"]
