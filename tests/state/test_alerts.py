import cProfile
import pstats

import pytest

from ambient_awareness import events
from ambient_awareness.state.alerts.problems import MAX_PROBLEMS
from ambient_awareness.testing import Simulation


def problem(key, severity="warning"):
    return events.Problem(key=key, text=f"{key} is broken", severity=severity)


def investigating(sim):
    return [key for key, alert in sim.state.alerts.items() if alert.state == "investigating"]


def test_two_run_at_once_and_critical_goes_first(sim):
    for event in (problem("a"), problem("b"), problem("c"), problem("d", "critical")):
        sim.emit(event)
    assert investigating(sim) == ["a", "b"]
    sim.emit(events.InvestigationFinished(key="a"))
    assert investigating(sim) == ["b", "d"]


def test_the_hourly_limit_holds_one_back_and_says_so(sim):
    for number in range(21):
        sim.emit(problem(f"p{number}", "critical"))
        sim.emit(events.InvestigationFinished(key=f"p{number}"))
    assert sim.counts["investigation_started"] == 20
    assert "1 held back by the hourly investigation limit" in sim.briefing().text
    sim.advance(3600)
    assert sim.counts["investigation_started"] == 21


def test_a_late_answer_counts_only_for_its_own_alert(sim):
    sim.emit(problem("db"))
    sim.emit(problem("db", "critical"))
    sim.emit(events.InvestigationFinished(key="db", alert=1, recommendation="old"))
    assert sim.counts["alert_resolved"] == 0
    sim.advance(70)
    sim.emit(events.InvestigationFinished(key="db", alert=2, recommendation="new"))
    assert sim.briefing().data["alerts"][0]["recommendation"] == "new"
    assert "Interrupts: [high] advice on 'db is broken': new" in sim.briefing().text


def test_a_rise_in_severity_starts_the_ticks_again(sim):
    sim.emit(problem("db"))
    sim.advance(60)
    sim.emit(problem("db", "critical"))
    sim.advance(89)
    assert sim.counts["alert_escalated"] == 0
    sim.advance(1)
    assert sim.counts["alert_escalated"] == 1


def test_warnings_leave_part_of_the_hour_to_critical_problems(sim):
    for number in range(30):
        sim.emit(problem(f"p{number}"))
        sim.emit(events.InvestigationFinished(key=f"p{number}"))
    assert sim.counts["investigation_started"] == 15
    assert "15 held back by the hourly investigation limit" in sim.briefing().text
    sim.emit(problem("data loss", "critical"))
    assert investigating(sim) == ["data loss"]


def test_clearing_an_advised_problem_resolves_no_second_time(sim):
    sim.emit(problem("db"))
    sim.emit(events.InvestigationFinished(key="db", recommendation="wait"))
    sim.emit(events.ProblemCleared(key="db"))
    assert sim.counts["alert_resolved"] == 1
    assert "cleared: db is broken" in sim.briefing().text


def test_with_advice_resolves_off_an_advised_alert_escalates():
    sim = Simulation({"advice_resolves": False})
    sim.emit(problem("db"))
    sim.emit(events.InvestigationFinished(key="db", recommendation="wait"))
    sim.advance(90)
    assert (sim.counts["alert_resolved"], sim.counts["alert_escalated"]) == (0, 1)


def test_services_backends_tasks_and_remediations_are_problems(sim):
    sim.emit(events.ServiceHealth(name="vision", status="critical"))
    sim.emit(events.BackendHealth(name="llm", ok=False))
    sim.emit(events.Task(name="train", status="running", stall_after=45))
    sim.emit(events.Remediation(name="fix", outcome="failed"))
    sim.advance(60)
    assert set(sim.state.alerts) == {
        "service:vision",
        "backend:llm",
        "task:train",
        "remediation:fix",
    }
    sim.emit(events.ServiceHealth(name="vision", status="healthy"))
    sim.emit(events.BackendHealth(name="llm", ok=True))
    sim.emit(events.Task(name="train", status="passed"))
    assert "backend llm is back up" in sim.briefing().text
    sim.advance(3540)
    assert sim.briefing().data["health"] == "HEALTHY"


def test_health_needs_evidence_and_is_never_better_than_the_host_says(sim):
    assert sim.briefing().data["health"] == "UNKNOWN"
    sim.emit(events.Orchestrator(status="critical"))
    sim.emit(problem("db"))
    assert sim.briefing().data["health"] == "CRITICAL"


@pytest.mark.slow
def test_a_flood_of_warnings_does_not_bury_a_critical_problem(sim, line):
    for number in range(MAX_PROBLEMS + 5):
        sim.emit(problem(f"p{number}"))
    sim.emit(problem("fire", "critical"))
    assert len(sim.state.alerts) == MAX_PROBLEMS
    alerts = line(sim.briefing(), "Alerts")
    assert alerts.startswith("[critical] fire is broken")
    assert "too many problems to track" in alerts


def test_the_end_of_a_problem_is_told_under_a_silence_to_those_who_heard_of_it():
    sim = Simulation()
    sim.emit(events.Problem(key="db", text="db is down"))
    sim.advance(120)
    sim.emit(events.AlertSilenced(key="*", seconds=600))
    sim.emit(events.Problem(key="fan", text="the fan is loud"))
    for key in ("db", "fan"):
        sim.emit(events.ProblemCleared(key=key))
    text = sim.briefing().text
    assert "cleared: db is down" in text
    assert "escalated" not in text.partition("Since last chat")[2]
    assert "fan" not in text


@pytest.mark.parametrize("worsens", [False, True])
def test_a_problem_that_outlasts_its_advice_by_ten_minutes_escalates(sim, worsens):
    def advise():
        sim.emit(events.InvestigationFinished(key="redis", recommendation="Start it again."))

    sim.emit(problem("redis"))
    advise()
    sim.advance(599)
    assert (sim.counts["alert_raised"], sim.counts["alert_resolved"]) == (1, 1)
    sim.advance(1)
    assert sim.counts["alert_raised"] == 2
    if worsens:
        sim.emit(problem("redis", "critical"))
    advise()
    assert "advised on 'redis is broken'" in sim.briefing().text
    sim.advance(90)
    assert (sim.counts["alert_resolved"], sim.counts["alert_escalated"]) == (1, 1)
    sim.advance(3600)
    assert (sim.counts["alert_raised"], sim.counts["alert_escalated"]) == (2 + worsens, 1)


def test_one_users_problem_is_decided_without_a_look_at_the_others():
    """Counted in calls, which do not depend on the machine."""

    def calls_among(users):
        sim = Simulation(remedies=[{"name": "retry"}])
        for number in range(users):
            sim.emit(events.Problem(key="card", text="declined", user=f"user {number}"))
        running = next(fix for fix in sim.state.fixes.values() if fix.stage == "running")
        with cProfile.Profile() as profile:
            sim.emit(events.Problem(key="card", text="declined", user="ann"))
            sim.emit(events.RemedyFinished(key="card", user=running.user))
            sim.briefing("ann")
        assert sim.counts["remedy_started"] == 5
        return pstats.Stats(profile).total_calls

    few = calls_among(20)
    assert calls_among(200) < 1.2 * few


def test_a_critical_remedy_goes_before_other_users_that_wait():
    sim = Simulation(remedies=[{"name": "retry"}])
    for number in range(30):
        severity = "critical" if number == 17 else "warning"
        sim.emit(events.Problem(key="card", text="no", severity=severity, user=f"user {number}"))
    sim.emit(events.RemedyFinished(key="card", user="user 0"))
    assert [fix.stage for fix in sim.state.fixes.of("user 17").values()] == ["running"]
    for _ in range(29):
        running = next(fix for fix in sim.state.fixes.values() if fix.stage == "running")
        sim.emit(events.RemedyFinished(key="card", user=running.user))
    assert sim.counts["remedy_started"] == 30
