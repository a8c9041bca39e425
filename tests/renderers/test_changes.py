import pytest

from ambient_awareness import Section, events
from ambient_awareness.testing import Simulation


@pytest.fixture
def changes(sim):
    """Takes the next turn of one conversation, and returns its lines after the header."""
    marks = [None]

    def changes(**arguments):
        with sim.turn("hello", since=marks[-1], **arguments) as turn:
            marks.append(turn.mark)
            return turn.context.split("\n")[1:]

    sim.emit(events.SystemLoad(cpu=34, ram=60, uptime_s=100))
    sim.emit(events.AgentActivity(agent="atlas", activity="writing"))
    assert len(changes()) == 2
    return changes


def test_jitter_is_no_change_but_drift_is(sim, changes):
    for ram, expected in (
        (64, []),
        (68, []),
        (72, ["System: HEALTHY | Up: 16m | CPU:36% RAM:72%"]),
    ):
        sim.advance(90)
        sim.emit(events.SystemLoad(cpu=36, ram=ram, uptime_s=1000))
        assert changes() == expected


def test_news_changed_lines_and_what_went_away_are_sent_once(sim, changes):
    sim.emit(events.AgentActivity(agent="atlas", activity=None))
    sim.emit(events.Goal(name="Ship", progress=0.5))
    assert changes() == [
        "Goals: 1 active, 1 on track",
        "Since last chat: goal 'Ship' now at 50%",
        "Gone: Agents",
    ]
    assert changes() == []


def test_lines_outside_a_turns_sections_are_neither_gone_nor_seen(sim, changes):
    sim.emit(events.AgentActivity(agent="atlas", activity="resting"))
    assert changes(sections=["system"]) == []
    assert changes() == ["Agents: 1 active: atlas(resting)"]


@pytest.mark.slow
def test_a_mark_works_in_another_process(sim, python):
    sim.emit(events.SystemLoad(cpu=34, ram=60))
    code = """
import sys
from ambient_awareness.testing import Simulation
sim = Simulation()
sim.emit({"kind": "system_load", "cpu": 35, "ram": 60})
print(sim.turn("hello", since=sys.argv[1]).context.count("\\n"))
"""
    assert python(code, sim.turn("hello").mark).stdout == "0\n"


@pytest.mark.parametrize(
    "damage", [lambda m: m[:-3], lambda m: "", lambda m: "\ud800~", lambda m: 7]
)
def test_an_unreadable_mark_gives_the_whole_briefing(damage):
    sim = Simulation()
    mark = sim.turn("hello", human=False).mark
    assert sim.turn("hello", since=damage(mark), human=False).context == sim.briefing().text


def test_filling_up_is_no_jitter_on_any_disk(sim, changes):
    for fullest in (91, 96):
        disks = {f"/m{number}": 10 for number in range(9)} | {"/z": fullest}
        sim.emit(events.SystemLoad(cpu=34, ram=60, disks=disks))
        assert changes() == [f"System: HEALTHY | CPU:34% RAM:60% Disk:{fullest}% (/z)"]


def test_a_list_that_was_shortened_is_sent_again():
    sim = Simulation({"max_tokens": 160})
    for number in range(9):
        sim.emit(events.Problem(key=str(number), text=f"problem {'abcdefghi'[number]} stands"))
    with sim.turn("hello") as first:
        assert "problem i" not in first.context.split("\n")[1]
    assert "problem i" in sim.turn("again", since=first.mark).context


def test_only_ages_are_jitter_in_a_hosts_line():
    sim = Simulation(
        extensions=[Section("Mine", [events.Pain], "", lambda _, e: e.service, lambda v, now: v)]
    )
    mark, sent = None, []
    for text in ("limit 30s, 4m ago", "limit 30s, 5m ago", "limit 2h, 5m ago"):
        sim.emit(events.Pain(service=text))
        turn = sim.turn("hello", since=mark)
        mark = turn.mark
        sent.append("Mine:" in turn.context)
    assert sent == [True, False, True]
