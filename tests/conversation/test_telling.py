"""What a model is told of notes, advice, commitments and things that expire."""

from functools import reduce

import pytest

from ambient_awareness import Advice, Section, events
from ambient_awareness.events.core import Settings
from ambient_awareness.renderers.profiles import PROFILES
from ambient_awareness.state import State, fold
from ambient_awareness.testing import Simulation
from tests.properties.hearing import heard_in

LONG = "The pool is exhausted by a leaked connection. " * 5 + "Drain it, but do NOT restart."


def advise(sim, text, **fields):
    sim.emit(events.Problem(key="db", text="the database is down", severity="critical"))
    sim.emit(events.InvestigationFinished(key="db", recommendation=text, **fields))


def test_every_note_reaches_the_model_in_the_end(sim):
    notes = [f"Order {n} has left the warehouse and is on its way to the depot" for n in range(60)]
    for text in notes:
        sim.emit(events.Note(text=text))
    turns = [heard_in(sim.engage("hello"))[0] for _ in range(6)]
    assert len(turns[0]) < 60 and turns[-1] == []
    assert sorted(text for turn in turns for text in turn) == sorted(notes)


@pytest.mark.parametrize("profile", ["full", "ops"])
def test_advice_interrupts_and_notes_use_the_room_that_there_is(profile):
    for emit in (
        lambda sim: advise(sim, LONG),
        lambda sim: sim.emit(events.Note(text=LONG)),
        lambda sim: sim.emit(events.Interrupt(id="i", text=LONG)),
    ):
        emit(sim := Simulation())
        assert LONG in sim.briefing(profile=profile).text


def test_advice_that_does_not_resolve_leaves_the_alert_to_escalate(aware, until, clock):
    limits = []

    @aware.investigator()
    def give_up(investigation):
        limits.append(investigation.advice_limit)
        return Advice("A human must look.", resolves=False)

    aware.emit(events.Problem(key="db", text="down"))
    until(lambda: "A human must look." in aware.briefing().text)
    assert "resolved" not in aware.briefing().text and limits[0] >= 160
    for _ in range(3):
        clock.advance(30)
        aware.tick()
    assert aware.state.alerts["db"].state == "escalated"


@pytest.mark.parametrize("profile", ["full", "coding", "ops"])
def test_a_resolved_problem_that_stands_is_said_to_stand(sim, profile):
    advise(sim, "Restart it.")
    rows = sim.briefing(profile=profile).text.split("\n")
    said = [row for row in rows if "resolved" in row]
    assert all("still stands" in row for row in said) and bool(said) == (profile == "full")
    assert any(row.startswith("Alerts: ") for row in rows)


def test_no_advice_or_error_of_a_source_passes_an_allow_list(sim):
    advise(sim, "ssh root@db1")
    sim.emit(events.SourceFailed(name="billing", error="10.0.0.3 refused"))
    assert "ssh root" in sim.briefing().text and "10.0.0.3" in sim.briefing().text
    told = sim.turn("hello", sections=["user", "interrupts", "notes"]).context
    assert "ssh" not in told and "10.0.0.3" not in told


def test_a_customer_is_shown_only_their_own_and_what_is_public(sim):
    sim.emit(events.Note(text="Old sale", public=True))
    sim.engage("hello", user="ann", profile="customer")
    advise(sim, "ssh root@db1")
    sim.emit(events.SystemLoad(cpu=99, ram=99))
    sim.emit(events.Note(text="Staff meeting"))
    briefing = sim.briefing("ann", "customer")
    assert "\n" not in briefing.text
    shown = repr(briefing.data) + briefing.telemetry
    assert [w for w in ("ssh", "database", "99", "Staff", "CRITICAL", "sale") if w in shown] == []
    sim.emit(events.Note(text="New sale", public=True))
    sim.emit(events.Goal(name="Refund", progress=0.5, user="ann"))
    rows = sim.briefing("ann", "customer").text.split("\n")
    assert rows[1] == "Goals: Refund 50%" and "New sale" in rows[2]


def test_one_outage_appears_once_for_an_operator(sim):
    sim.emit(events.Problem(key="db", text="the database is down", severity="critical"))
    sim.advance(900)
    text = sim.briefing(profile="ops").text
    assert text.count("database") == 1 and "15m" in text and "pain" not in text.lower()


def test_old_news_has_its_age_in_plain_profiles(sim, line):
    sim.emit(events.Note(text="A-1 shipped"))
    sim.advance(3600)
    assert line(sim.briefing(profile="ops"), "Since last chat") == "A-1 shipped (1h ago)"
    assert line(sim.briefing(), "Since last chat") == "A-1 shipped"


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "fact", "name": "Driver", "text": "soon"},
        {"kind": "note", "text": "Driver soon"},
        {"kind": "interrupt", "id": "i", "text": "Driver soon"},
        {"kind": "goal", "name": "Driver", "status": "at_risk"},
        {"kind": "task", "name": "Driver", "status": "running"},
    ],
    ids=lambda fields: fields["kind"],
)
def test_what_has_a_ttl_goes_when_it_ends(sim, fields):
    sim.emit(fields | {"ttl": 10, "user": "ann"})
    sim.advance(9)
    assert "Driver" in sim.briefing("ann", "customer").text
    sim.advance(2)
    assert [p for p in PROFILES if "Driver" in sim.briefing("ann", p).text] == []


def test_a_live_loop_expires_between_ticks(aware, clock, until):
    aware.emit(events.Fact(name="Driver", text="soon", ttl=5))
    until(lambda: "Driver" in aware.briefing().text)
    clock.advance(6)
    until(lambda: "Driver" not in aware.briefing().text)


def test_an_expired_problem_is_not_told_as_cured(sim, line):
    sim.emit(events.Problem(key="db", text="slow queries", ttl=10))
    sim.advance(11)
    text = sim.briefing().text
    assert line(text, "Alerts") is None and "expired" in text and "cleared" not in text


def test_commitments_with_ids_both_stand_and_a_move_is_told(sim, line):
    for id, delay in (("a", 600), ("b", 21_600)):
        sim.emit(events.Commitment(title="Take insulin", starts_at=sim.now + delay, id=id))
    assert len(sim.state.commitments) == 2
    sim.emit(events.CommitmentCancelled(id="a"))
    assert [each.id for each in sim.state.commitments.values()] == ["b"]
    for delay in (600, 21_600):
        sim.emit(events.Commitment(title="Walk", starts_at=sim.now + delay))
    assert "moved" in line(sim.briefing(), "Since last chat")


class Decline(events.Event):
    pass


def test_only_an_age_that_grows_is_jitter():
    def age(at, now):
        return at and f"last decline {int(now - at) // 3600}h ago"

    sim = Simulation(extensions=[Section("Cards", [Decline], None, lambda _, e: e.at, age)])
    sim.emit(Decline())
    sim.advance(8 * 3600)
    mark = sim.turn("hello").mark
    sim.advance(3600)
    assert "Cards" not in sim.turn("hello", since=mark).context
    sim.emit(Decline())
    assert "Cards: last decline 0h ago" in sim.turn("hello", since=mark).context


def test_a_silence_does_not_tell_a_customer_that_the_problem_is_over(sim, line):
    sim.emit(events.Problem(key="site", text="checkout down", public=True))
    sim.silence("site", 600)
    assert line(sim.briefing("ann", "customer"), "Alerts") == "checkout down"


def test_a_customer_is_told_that_a_service_is_from_before_a_restart(make, clock, tmp_path, line):
    with make(store=tmp_path / "store") as aware:
        aware.emit(events.ServiceHealth(name="pay", status="healthy", user="ann"))
    clock.advance(3000)
    with make(store=tmp_path / "store") as aware:
        assert line(aware.briefing("ann", "customer"), "Possibly out of date") == "services (50m)"
        assert "\n" not in aware.briefing("bob", "customer").text


def test_a_stopped_loop_does_not_pass_what_has_expired_for_current(aware, clock):
    aware.emit(events.Note(text="Driver soon", ttl=60, user="ann"))
    aware.stop()
    clock.advance(3660)
    assert "not updated for at least 1h" in aware.briefing("ann", "customer").text


def test_what_is_public_outlasts_a_flood_of_what_is_not(sim):
    sim.engage("hello", user="ann", profile="customer")
    sim.emit(events.Fact(name="Hours", text="9-17", public=True))
    sim.emit(events.Note(text="Sale", public=True))
    for number in range(600):
        sim.emit(events.Fact(name=f"f{number}", text="internal"))
        sim.emit(events.Note(text="internal"))
    rows = sim.briefing("ann", "customer").text.split("\n")
    assert rows[1:] == ["Facts: Hours: 9-17", "Since last chat: Sale"]


def test_a_problem_and_the_advice_on_a_cleared_one_use_the_room_too(sim):
    sim.emit(events.Problem(key="card", text=LONG, user="ann"))
    assert LONG in sim.briefing("ann", "customer").text
    advise(sim, LONG)
    sim.emit(events.ProblemCleared(key="db"))
    assert f"{LONG})" in sim.briefing(profile="ops").text


def test_a_commitments_id_may_be_a_number():
    assert events.Commitment(title="Walk", starts_at=1, id=17).id == "17"
    assert events.CommitmentCancelled(id=17).id == "17"


def test_a_move_does_not_shift_the_news_numbers_of_a_recording_with_no_run():
    moves = [events.Commitment(title="Walk", starts_at=time, at=1) for time in (600, 900)]
    for run, number in ((None, 0), ("a", 1)):
        configured = events.Configured(settings=Settings(), run=run, at=1)
        assert reduce(fold, [configured, *moves], State()).news_number == number
