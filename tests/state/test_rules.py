import random

import pytest

from ambient_awareness import Config, events
from ambient_awareness.testing import Simulation


@pytest.mark.parametrize(("middle", "raised"), [(90, 1), (98, 2)])
def test_a_value_that_wobbles_for_a_day_is_raised_once_for_each_severity(sim, middle, raised):
    chance = random.Random(3)
    sim.emit(events.SystemLoad(cpu=5, ram=91))
    sim.advance(60)
    for _ in range(2880):
        sim.emit(events.SystemLoad(cpu=5, ram=middle + chance.uniform(-2, 2)))
        sim.advance(30)
    assert list(sim.state.alerts) == ["ram"]
    assert sim.counts["alert_raised"] == raised


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({}, {"cpu", "disk:/data", "vram:0"}),
        ({"cpu": {"enabled": False}, "disk": {"above": 50}}, {"disk:/", "disk:/data", "vram:0"}),
        ({"disk:/data": {"above": 96}, "vram": {"ticks": 3}}, {"cpu"}),
        ({"idle": {"metric": "gpu", "below": 5}}, {"cpu", "disk:/data", "vram:0", "idle:0"}),
    ],
)
def test_rules_are_changed_and_added_in_the_config(rules, expected):
    sim = Simulation({"rules": rules})
    sim.emit(events.SystemLoad(cpu=99, ram=10, disks={"/": 60, "/data": 95}))
    sim.emit(events.GpuLoad(index=0, util=0, vram_used_gb=23.5, vram_total_gb=24))
    sim.advance(60)
    assert set(sim.state.alerts) == expected


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"cpu": {"abvoe": 5}}, "'rules.cpu' has the unknown key 'abvoe' .did you mean 'above'"),
        ({"dsik": {"above": 5}}, "needs a 'metric'.*did you mean 'disk'"),
        ({"x": {"metric": "rma", "above": 5}}, "unknown metric"),
        ({"cpu": {"above": 5, "clear_at": 9}}, "clear_at"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(rules, message):
    with pytest.raises(ValueError, match=message):
        Config(rules=rules)


@pytest.mark.slow
def test_a_thousand_problems_stay_within_the_limits_critical_first(sim, line):
    for number in range(1000):
        severity = "critical" if number % 100 == 99 else "warning"
        sim.emit(events.Problem(key=f"p{number}", text=f"{severity} {number}", severity=severity))
    started = []
    sim.on_event = lambda event: (
        event.kind == "investigation_started" and started.append(event.severity)
    )
    sim.advance(3599)
    assert started == ["critical"] * 10 + ["warning"] * 3
    assert sim.briefing().data["tokens"] <= 550
    assert line(sim.briefing(), "Alerts").startswith("[critical]")


def test_an_unmounted_disk_clears_and_one_that_does_not_answer_stays(sim):
    for disks, unread in (({"/a": 99, "/b": 99}, []), ({}, ["/b"])):
        sim.emit(
            events.SystemLoad(
                cpu=1, ram=1, disks={"/": 5} | disks, unread_disks=unread, source="system"
            )
        )
        sim.advance(60)
    assert list(sim.state.alerts) == ["disk:/b"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_problem_with_pain_is_one_trouble_for_a_remedy(order):
    sim = Simulation(remedies=[{"name": "fix", "cooldown": 30}])
    for event in [events.Problem(key="db", text="down"), events.Pain(service="db")][::order]:
        sim.emit(event)
        sim.emit(events.RemedyFinished(key="db"))
        sim.advance(30)
    sim.emit(events.ProblemCleared(key="db"))
    sim.advance(600)
    assert (sim.counts["remedy_started"], sim.state.remediations.succeeded, sim.state.alerts) == (
        1,
        1,
        {},
    )


def test_a_remedy_keeps_its_slot_until_it_returns():
    sim = Simulation(remedies=[{"name": "fix"}])
    for key in "abcde":
        sim.emit(events.Problem(key=key, text="down"))
    sim.emit(events.ProblemCleared(key="a"))
    assert sim.counts["remedy_started"] == 4
    sim.emit(events.RemedyFinished(key="a"))
    assert sim.counts["remedy_started"] == 5


@pytest.mark.parametrize(("rules", "expected"), [({}, []), ({"vram": {"above": 93}}, ["vram:0"])])
def test_level_memory_is_a_problem_only_by_a_level_that_the_config_sets(rules, expected):
    sim = Simulation({"rules": rules})
    sim.emit(events.GpuLoad(index=0, vram_used_gb=96, vram_total_gb=100, vram_growing=False))
    sim.advance(60)
    assert list(sim.state.alerts) == expected


def test_a_hosts_own_rule_called_inodes_takes_nothing_from_the_built_in_one():
    sim = Simulation({"rules": {"inodes": {"metric": "cpu", "above": 50}}})
    sim.emit(events.SystemLoad(cpu=99, ram=1, inodes={"/": 99}))
    sim.advance(60)
    assert sim.state.alerts["inodes"].severity == "warning"
