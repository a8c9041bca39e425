"""A section's own source, problems and samples."""

import asyncio
from dataclasses import dataclass, replace

import pytest

from ambient_awareness import Section, events
from ambient_awareness.scenarios import replay
from ambient_awareness.testing import Simulation


class Depths(events.Event):
    queues: dict[str, int]


def too_deep(queues):
    for name, depth in queues.items():
        if depth > 10:
            severity = "critical" if depth > 100 else "warning"
            yield events.Problem(key=f"queue:{name}", text=f"{name} is deep", severity=severity)


def queues(initial=None, **options):
    def line(value, now):
        return ", ".join(f"{name} {depth}" for name, depth in value.items())

    return Section("Queues", [Depths], initial or {}, lambda v, e: e.queues, line, **options)


def standing(aware):
    return {each["key"]: each["severity"] for each in aware.briefing().data["alerts"]}


def test_its_source_is_polled_at_its_own_pace(make, clock, line):
    depths = iter(range(9))
    section = queues(source=lambda: Depths(queues={"mail": next(depths)}), every=10)
    aware = make(extensions=[section]).start()
    clock.advance(29)
    assert line(aware.briefing(), "Queues") == "mail 2"
    assert aware.status()["sources"]["queues"]["state"] == "ok"


def test_its_problems_are_raised_and_cleared_with_its_value():
    sim = Simulation(extensions=[queues(problems=too_deep)])
    sim.emit(events.Problem(key="queue:other", text="the host's own"))
    for depths, expected in (
        ({"mail": 11, "sms": 11}, {"queue:mail": "warning", "queue:sms": "warning"}),
        ({"mail": 12, "sms": 101}, {"queue:mail": "warning", "queue:sms": "critical"}),
        ({"mail": 12}, {"queue:mail": "warning"}),
        ({}, {}),
    ):
        sim.emit(Depths(queues=depths))
        assert standing(sim) == expected | {"queue:other": "warning"}
    assert (sim.counts["alert_raised"], sim.counts["alert_resolved"]) == (4, 2)


def test_a_problem_reaches_an_investigator_and_the_recording_masked(make, tmp_path, until):
    secret = events.Problem(key="db", text="cannot reach https://me:hunter2@db/")
    section, asked = queues(problems=lambda value: secret if value else None), []
    with make(extensions=[section], record=tmp_path / "day.jsonl") as aware:
        aware.investigator()(asked.append)
        aware.emit(Depths(queues={"mail": 1}))
        assert until(lambda: asked)[0].alert.text == "cannot reach https://***@db/"
    assert (
        replay(tmp_path / "day.jsonl", extensions=[section]).briefing().text
        == aware.briefing().text
    )


@pytest.mark.parametrize("result", [lambda: 1 / 0, lambda: ["down"]])
def test_its_problems_stand_when_they_cannot_be_judged(make, line, result):
    aware = make(extensions=[queues(problems=lambda v: result() if v.get("odd") else too_deep(v))])
    aware.start().emit(Depths(queues={"mail": 11}))
    aware.emit(Depths(queues={"odd": 1}))
    assert aware.flush() and list(standing(aware)) == ["queue:mail"]
    assert "possibly out of date" in line(aware.briefing(), "Queues")
    assert list(aware.status()["faults"]) == ["section Queues (problems)"]


def test_its_initial_value_may_be_a_problem(make):
    assert standing(make(extensions=[queues({"mail": 11}, problems=too_deep)]).start())


@pytest.mark.parametrize("later", [[], [queues()]])
def test_a_problem_outlives_a_restart_but_not_what_checks_it(make, tmp_path, later):
    options = {"store": tmp_path, "extensions": [queues(problems=too_deep)]}
    with make(**options) as aware:
        aware.emit(Depths(queues={"mail": 11, "sms": 11}))
    with make(**options) as aware:
        aware.emit(Depths(queues={"mail": 11}))
    assert (list(standing(aware)), aware.state.alerts_raised) == (["queue:mail"], 2)
    with make(store=tmp_path, extensions=later) as aware:
        assert not standing(aware)
    assert list(standing(make(**options).start())) == ["queue:mail"]


def test_a_sample_is_out_of_date_after_a_silence(line):
    section = Section("Queues", [Depths, events.Tick], 0, lambda n, e: n, print, sample=True)
    sim = Simulation(extensions=[section])
    sim.emit(Depths(queues={}))
    sim.advance(299)
    assert not sim.briefing().data["stale"]
    sim.advance(1)
    assert line(sim.briefing(), "Possibly out of date") == "queues (5m)"


@pytest.mark.parametrize(("was_sample", "age"), [(True, "2m"), (False, "not read yet")])
def test_a_sample_is_out_of_date_after_a_restart(make, clock, tmp_path, line, was_sample, age):
    with make(store=tmp_path, extensions=[queues(sample=was_sample)]) as aware:
        aware.emit(Depths(queues={"mail": 1}))
    clock.advance(120)
    aware = make(store=tmp_path, extensions=[queues(sample=True)]).start()
    assert line(aware.briefing(), "Possibly out of date") == f"queues ({age})"
    aware.emit(Depths(queues={"mail": 1}))
    assert aware.flush() and not aware.briefing().data["stale"]


@pytest.mark.parametrize(
    "options",
    [
        {"source": 1},
        {"problems": "x"},
        {"every": 0},
        {"every": "5"},
        {"priority": None},
        {"types": [3]},
        {"sample": "no"},
        {"news": asyncio.sleep},
    ],
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(
        (TypeError, ValueError), match=f"section Queues: {next(iter(options))} must"
    ):
        queues(**options)


def test_a_sample_that_never_comes_is_out_of_date_too(line):
    sim = Simulation(extensions=[queues(sample=True)])
    sim.advance(299)
    assert not sim.briefing().data["stale"]
    sim.advance(1)
    assert line(sim.briefing(), "Possibly out of date") == "queues (not read yet)"


def test_a_problem_stands_while_any_section_returns_it():
    always = Section("Other", [], {"mail": 11}, max, print, problems=too_deep)
    sim = Simulation(extensions=[always, queues({"mail": 11}, problems=too_deep)])
    sim.emit(Depths(queues={}))
    assert list(standing(sim)) == ["queue:mail"]


def test_a_value_that_is_lost_is_no_cure(make, tmp_path):
    def section(**options):
        def problems(value):
            return value and events.Problem(key="deep", text="too deep")

        return Section("Own", [], None, max, print, problems=problems, **options)

    before = replace(section(types=[Seen]), events=[Depths], fold=lambda value, event: Seen())
    with make(store=tmp_path, extensions=[before]) as aware:
        aware.emit(Depths(queues={}))
    told = make(store=tmp_path, extensions=[section()]).start().briefing().text
    assert "no longer checked: too deep" in told and "section Own cannot be read" in told


@dataclass
class Seen:
    count: int = 1
