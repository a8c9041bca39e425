import pytest

from ambient_awareness import events
from ambient_awareness.events.base import owned_by
from ambient_awareness.state.core.keeping import MAX_KEPT
from ambient_awareness.state.core.news import MAX_SHARED
from ambient_awareness.testing import Simulation


def news(sim, user="default"):
    return sim.briefing(user).data["since_last_chat"]


def test_items_on_one_subject_merge(sim):
    for progress in (0.1, 0.5):
        sim.emit(events.Goal(name="Ship", progress=progress))
        sim.emit(events.Note(text=f"at {progress}", key="k"))
    for name in "abc":
        sim.emit(events.Remediation(name=name, outcome="succeeded"))
    assert news(sim) == ["at 0.5", "goal 'Ship' now at 50%", "3 remediation auto-fixes"]


def test_samples_and_repeated_reports_are_not_news(sim):
    reports = [events.Goal(name="Ship", progress=0.5), events.Task(name="tests", status="failed")]
    for event in reports:
        sim.emit(event)
    sim.engage("hello")
    for event in (
        *reports,
        events.SystemLoad(cpu=1, ram=1),
        events.BackendHealth(name="x", ok=True),
    ):
        sim.emit(event)
    assert news(sim) == []


def test_a_full_log_counts_exactly_what_each_user_missed(sim):
    sim.emit(events.Note(text="vital", priority="critical"))
    for number in range(3000):
        if number == 1234:
            sim.emit(events.UserMessage(text="hello", user="ana"))
        sim.emit(events.Note(text=f"note {number}"))
    assert len(sim.state.news) <= MAX_SHARED
    for user, total in (("ana", 3000 - 1234), ("new", 3001)):
        *told, more = news(sim, user)
        assert len(told) + int(more.split()[0]) == total
    assert news(sim, "new")[0] == "vital"


def test_a_flood_on_one_subject_pushes_out_nothing(sim):
    sim.emit(events.Note(text="quiet", priority="low"))
    for number in range(2000):
        sim.emit(events.Goal(name="Ship", progress=number % 2))
    assert news(sim) == ["goal 'Ship' now at 100%", "quiet"]


def test_what_names_a_user_shows_to_nobody_else(sim):
    for event in (
        events.Goal(name="SECRET", user="ana", status="at_risk"),
        events.Task(name="SECRET", user="ana", status="running", stall_after=1),
        events.Note(text="SECRET", user="ana"),
        events.Interrupt(id="i", text="SECRET", user="ana"),
        events.Heartbeat(user="ana", device_class="SECRET", place="SECRET"),
        events.Commitment(title="SECRET", user="ana", starts_at=sim.now + 9999),
        events.UserMessage(text="SECRET", user="ana", turn="t"),
    ):
        sim.emit(event)
    sim.advance(150)
    assert "In pain: task:SECRET" in sim.briefing("ana").text
    other = sim.briefing("ben")
    assert "SECRET" not in repr(other.data) + other.telemetry
    assert other.data["health"] == "UNKNOWN"


def test_the_longest_silent_user_goes_first():
    sim = Simulation({"max_users": 2})
    for user in ("ana", "ben", "ana", "cy"):
        sim.engage("hello", user=user)
        sim.advance(1)
    assert set(sim.state.users) == {"ana", "cy"}


def test_too_many_goals_are_admitted_to(sim, line):
    for number in range(MAX_KEPT + 1):
        sim.emit(events.Goal(name=f"g{number}"))
    assert line(sim.briefing(), "Goals") == "256 active, 256 on track; older ones not tracked"


@pytest.mark.parametrize("user", [None, "default"])
def test_a_repeated_interrupt_does_not_nag(sim, user):
    heard = []
    for pause in (0, 30, 30, 3600):
        sim.advance(pause)
        sim.emit(events.Interrupt(id="i", text="look up", **owned_by(user)))
        heard.append("look up" in sim.engage("hello"))
    assert heard == [True, False, False, True]


def test_clearing_one_users_interrupt_leaves_anothers(sim):
    for user in ("ana", "ben"):
        sim.emit(events.Interrupt(id="i", text="look up", **owned_by(user)))
    sim.emit(events.InterruptCleared(id="i", user="ana"))
    assert ["look up" in sim.briefing(user).text for user in ("ana", "ben")] == [False, True]


def test_a_later_run_with_the_same_outcome_is_news(sim):
    for _ in range(2):
        sim.emit(events.Task(name="tests", status="failed"))
        assert "Since last chat: tests failed" in sim.engage("hello")
        sim.advance(600)


def test_an_old_place_shows_its_age_and_coordinates_are_no_name(sim, line):
    sim.emit(events.Heartbeat(place="35.91223, 14.50421"))
    sim.advance(7200)
    sim.emit(events.Heartbeat(device_class="laptop"))
    assert (
        line(sim.briefing(), "User") == "laptop, last seen 0s ago | an unnamed place (as of 2h ago)"
    )


def test_tomorrows_commitment_does_not_replace_todays(sim, line):
    for seconds in (1800, 86_400):
        sim.emit(events.Commitment(title="standup", starts_at=sim.now + seconds))
    assert line(sim.briefing(), "User") == "next: standup in 30m (+1 more)"
