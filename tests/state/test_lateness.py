import json

import pytest

from ambient_awareness import events
from ambient_awareness.actors.runtime import mailbox
from ambient_awareness.scenarios import replay
from ambient_awareness.state.alerts.problems import MAX_PROBLEMS
from ambient_awareness.testing import ManualClock, Simulation

PROBLEM = {"kind": "problem", "key": "db", "text": "db is down"}
CLEARED = {"kind": "problem_cleared", "key": "db"}
MEETING = {"kind": "commitment", "id": "m", "title": "Review", "starts_at": 2e9}


def both(kind, first, second, **fields):
    return {"kind": kind} | fields | first, {"kind": kind} | fields | second


PAIRS = [
    both("task", {"status": "passed"}, {"status": "failed"}, name="tests"),
    both("task", {"status": "running"}, {"status": "failed"}, name="tests"),
    both("goal", {"progress": 0.2}, {"progress": 0.9}, name="ship"),
    both("fact", {"text": "3 items"}, {"text": None}, name="Cart"),
    both("fact", {"text": "3 items"}, {"text": "4 items"}, name="Cart"),
    both("note", {"text": "delayed"}, {"text": "shipped"}, key="order"),
    both("agent_activity", {"activity": "building"}, {"activity": None}, agent="atlas"),
    both("service_health", {"status": "healthy"}, {"status": "critical"}, name="api"),
    both("backend_health", {"ok": True}, {"ok": False}, name="llm"),
    both("scheduler", {"active": 1}, {"active": 7}, iteration=1),
    both("system_load", {"cpu": 5}, {"cpu": 70}, ram=10),
    both("gpu_load", {"util": 5}, {"util": 70}, index=0),
    both("inner_life", {"focus": "tea"}, {"focus": "cake"}),
    both("process_health", {"status": "running"}, {"status": "gone"}, name="nginx"),
    both("heartbeat", {"timezone": "Asia/Tokyo"}, {"timezone": "Europe/Malta"}),
    both("interrupt", {"text": "go"}, {"text": "stay"}, id="i"),
    ({"kind": "interrupt", "id": "i", "text": "go"}, {"kind": "interrupt_cleared", "id": "i"}),
    ({"kind": "interrupt_cleared", "id": "i"}, {"kind": "interrupt", "id": "i", "text": "go"}),
    (MEETING, {"kind": "commitment_cancelled", "id": "m"}),
    (MEETING | {"starts_at": 2.1e9}, MEETING),
    (PROBLEM, CLEARED),
    (CLEARED, PROBLEM),
    (PROBLEM | {"severity": "critical"}, PROBLEM),
    ({"kind": "alert_acknowledged", "key": "db"}, PROBLEM),
    both("alert_silenced", {"seconds": 9000}, {"seconds": 0}, key="*"),
]


ALWAYS_SHARED = ("scheduler", "system_load", "gpu_load", "process_health")
CASES = [(*pair, {}) for pair in PAIRS]
CASES += [(*pair, {"user": "default"}) for pair in PAIRS if pair[0]["kind"] not in ALWAYS_SHARED]


@pytest.mark.parametrize(("old", "new", "user"), CASES, ids=[each[0]["kind"] for each in CASES])
def test_an_old_word_that_arrives_after_a_new_one_changes_nothing(old, new, user):
    sim = Simulation()
    sim.emit(new | user | {"at": sim.now - 5})
    before = vars(sim.state)
    sim.emit(old | user | {"at": sim.now - 600})
    assert vars(sim.state) | {"late_events": 0} == before


def test_one_users_word_does_not_outdate_anothers():
    sim = Simulation()
    sim.emit(CLEARED | {"user": "ann"})
    sim.emit(PROBLEM | {"user": "bob", "at": sim.now - 600})
    assert "db is down" in sim.briefing("bob").text


def test_a_late_clearing_does_not_undo_a_problem_that_was_reported_again():
    sim = Simulation()
    sim.emit(PROBLEM)
    sim.advance(60)
    sim.emit(PROBLEM)
    sim.advance(7200)
    sim.emit(CLEARED | {"at": sim.now - 7230})
    assert sim.state.alerts["db"].standing


def test_a_clearing_is_remembered_for_an_hour_and_within_a_cap():
    sim = Simulation()
    for number in range(2 * MAX_PROBLEMS):
        sim.emit(CLEARED | {"key": str(number)})
    sim.advance(3570)
    assert len(sim.state.last_words) == MAX_PROBLEMS
    sim.advance(30)
    assert not sim.state.last_words


def test_a_date_in_whole_seconds_may_mean_any_instant_of_that_second():
    sim = Simulation()
    sim.advance(0.7)
    sim.emit(PROBLEM)
    sim.emit(CLEARED | {"at": int(sim.now)})
    assert not sim.state.alerts


def test_a_late_event_is_counted_heard_and_replayed_as_late(make, tmp_path):
    clock, heard = ManualClock(), []
    with make(clock=clock, record=tmp_path / "r.jsonl") as aware:
        aware.subscribe(events.Task, heard.append)
        aware.emit(events.Task(name="tests", status="failed"))
        aware.emit(late := events.Task(name="tests", status="passed", at=clock.now() - 600))
        assert aware.flush()
        assert (aware.status()["late"], heard[-1], type(heard[-1].at)) == (1, late, float)
        assert "Tasks: tests failed" in (text := aware.briefing().text)
    assert replay(tmp_path / "r.jsonl").briefing().text == text


def test_an_undated_event_counts_though_the_clock_slipped_back(make, tmp_path):
    clock = ManualClock()
    with make(clock=clock, record=tmp_path / "r.jsonl") as aware:
        aware.emit(PROBLEM)
        aware.flush()
        clock._now -= 0.25
        aware.emit(CLEARED)
        aware.flush()
        assert not aware.state.alerts
    assert not replay(tmp_path / "r.jsonl").simulation.state.alerts


def test_a_recording_of_the_first_release_folds_in_file_order(tmp_path):
    lines = [
        {"scenario": 1, "recorded": True, "start": "2026-01-01T12:00:00+00:00"},
        {"snapshot": {"now": 1767268800.0}},
        {"at": 700, "kind": "task", "name": "tests", "status": "failed"},
        {"at": 100, "seen": 701, "kind": "task", "name": "tests", "status": "passed"},
    ]
    (path := tmp_path / "r.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert "Tasks: tests passed" in replay(path).briefing().text


def test_a_late_report_does_not_take_the_place_of_one_that_waits(make, monkeypatch):
    monkeypatch.setattr(mailbox, "MERGE_FROM", 0)
    aware = make(clock=(clock := ManualClock()))
    aware.emit(events.SystemLoad(cpu=70, ram=10))
    aware.emit(events.SystemLoad(cpu=5, ram=10, at=clock.now() - 600))
    assert aware.start().state.load.cpu == 70


@pytest.mark.parametrize(
    ("key", "report"),
    [
        ("service:api", {"kind": "service_health", "status": "critical"}),
        ("backend:api", {"kind": "backend_health", "ok": False}),
        ("process:api", {"kind": "process_health", "status": "gone"}),
    ],
)
def test_a_clearing_from_before_the_latest_report_leaves_its_problem(key, report, aware, clock):
    now = clock.now()
    for age in (500, 5):
        aware.emit(report | {"name": "api", "at": now - age})
    aware.emit(CLEARED | {"key": key, "at": now - 100})
    aware.flush()
    assert aware.state.alerts[key].standing and aware.status()["late"] == 1


def test_a_hosts_subclass_of_a_shared_sample_may_name_a_user(sim):
    class Queues(events.Scheduler):
        user: str

    sim.emit(Queues(iteration=2, active=7, user="ann", at=sim.now - 5))
    sim.emit(Queues(iteration=1, active=1, user="ann", at=sim.now - 600))
    assert (sim.state.scheduler.active, sim.state.late_events) == (7, 1)
