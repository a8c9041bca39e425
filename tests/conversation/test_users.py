"""What is one user's, and how much of it is kept."""

import pytest

from ambient_awareness import Section, events
from ambient_awareness.events.base import owned_by
from ambient_awareness.state.core.keeping import MAX_KEPT
from ambient_awareness.testing import Simulation


def test_user_id_is_user(sim):
    sim.emit(events.Note(text="for ann", user_id="ann"))
    sim.emit({"kind": "note", "text": "for seven", "user_id": 7})
    assert "for ann" in sim.briefing("ann").text and "for seven" in sim.briefing(7).text
    assert "for " not in sim.briefing("bob").text


def test_a_private_thing_and_a_shared_one_with_one_key_are_two(sim, line):
    for user, text in (("ann", "hers"), (None, "shared")):
        sim.emit(events.Note(key="k", text=text, **owned_by(user)))
        sim.emit(events.Problem(key="k", text=f"{text} fails", **owned_by(user)))
    sim.emit(events.ProblemCleared(key="k"))
    assert line(sim.briefing("ann"), "Alerts") == "hers fails (investigating)"
    assert {"hers", "shared"} <= set(sim.briefing("ann").data["since_last_chat"])


@pytest.mark.slow
def test_a_thousand_users_each_keep_what_they_own(sim):
    users = [f"user{n}" for n in range(1000)]
    for user in users:
        sim.emit(events.Goal(name=f"goal of {user}.", user=user))
        sim.emit(events.Task(name=f"task of {user}.", status="running", user=user))
        sim.emit(events.Commitment(title=f"date of {user}.", starts_at=sim.now + 900, user=user))
        sim.emit(events.Interrupt(id="i", text=f"call of {user}.", user=user))
    for user in users:
        assert sim.briefing(user, "customer").text.count(f" of {user}.") >= 4


@pytest.mark.parametrize(
    "make_one",
    [
        lambda n: {"kind": "goal", "name": f"g{n}"},
        lambda n: {"kind": "task", "name": f"t{n}", "status": "running"},
        lambda n: {"kind": "fact", "name": f"f{n}", "text": "yes"},
        lambda n: {"kind": "commitment", "title": f"c{n}", "starts_at": 2e9 + n},
        lambda n: {"kind": "interrupt", "id": f"i{n}", "text": "look"},
    ],
    ids=["goal", "task", "fact", "commitment", "interrupt"],
)
def test_whoever_loses_something_to_a_cap_is_told_and_nobody_else(sim, make_one):
    sim.emit(make_one(0) | {"user": "bob"})
    before = sim.briefing("bob", "customer").text
    for number in range(MAX_KEPT + 1):
        sim.emit(make_one(number) | {"user": "ann"})
    news = sim.briefing("ann", "customer").data["since_last_chat"]
    assert [each for each in news if "dropped" in each or "tracked" in each]
    assert sim.briefing("bob", "customer").text == before


def test_a_user_who_made_room_for_others_is_told():
    sim = Simulation({"max_users": 2})
    for user in ("ann", "bob", "cy"):
        sim.emit(events.Fact(name="Plan", text="gold", user=user))
        sim.advance(1)
    assert "was dropped" in sim.briefing("ann", "customer").text
    assert "Plan: gold" in sim.briefing("bob", "customer").text


class Mail(events.Event):
    user: str


class Post(events.Event):
    user_id: str


def unread(kind):
    def text(count, now):
        return f"{count} unread" if count else None

    return Section("Inbox", [kind], 0, lambda count, event: count + 1, text, per_user=True)


def test_a_section_for_each_user_is_theirs_and_is_erased(line):
    sim = Simulation(extensions=[unread(Mail)])
    for user in ("ann", "ann", "bob"):
        sim.emit(Mail(user=user))

    def inboxes():
        return [line(sim.briefing(user, "customer"), "Inbox") for user in ("ann", "bob", "cy")]

    assert inboxes() == ["2 unread", "1 unread", None]
    sim.emit(events.UserErased(user="ann"))
    assert inboxes() == [None, "1 unread", None]


class Fact(events.Event):
    claim: str
    ttl: float = 1
    public: bool = True


@pytest.mark.parametrize("name", ["Facts", "Services"])
def test_a_host_that_has_the_name_of_a_new_built_in_works_as_before(make, line, clock, name):
    section = Section(name, [Fact], "", lambda _, event: event.claim, lambda text, now: text)
    aware = make(config={"sections": [name.lower()]}, extensions=[section])
    aware.source(name.lower())(lambda: {"kind": "fact", "claim": "water is wet"})
    aware.start()
    clock.advance(30)
    aware.tick()
    assert line(aware.briefing(), name) == "water is wet"
    assert "water" not in aware.briefing(profile="customer").text
    assert aware.status()["faults"] == {}


def test_a_fact_that_is_named_as_a_secret_is_masked_before_it_is_kept(sim, line):
    sim.emit(events.Fact(name="password", text="hunter2"))
    assert "hunter2" not in repr(sim.state)
    told = sim.turn("hello", facts={"api_key": "hunter3"}).context
    assert line(told, "Facts") == "api_key: ***; password: ***"


def test_a_turn_that_outlasts_an_erasure_does_not_bring_the_user_back(make, tmp_path):
    with make(store=tmp_path / "store") as aware:
        aware.emit(events.Note(text="we open at 9", public=True))
        aware.flush()
        with aware.turn("Hello", user="carlos55") as turn:
            assert aware.erase("carlos55")
            turn.reply("Hello, Carlos")
    files = [each for each in (tmp_path / "store").rglob("*") if each.is_file()]
    assert files and not any(b"carlos" in each.read_bytes().lower() for each in files)


@pytest.mark.parametrize(
    ("profile", "first"), [("full", "V1 in 1h"), ("customer", "V1 in 1h (Thu 2026-03-05 15:00)")]
)
def test_commitments_that_are_not_listed_are_counted(sim, line, profile, first):
    for hour in range(1, 7):
        starts = sim.now + hour * 3600
        sim.emit(events.Commitment(id=str(hour), title=f"V{hour}", starts_at=starts, user="ann"))
    told = line(sim.briefing("ann", profile), "User")
    assert told.startswith(f"next: {first}, then V2") and told.endswith(" (+3 more)")
