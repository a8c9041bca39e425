import pytest

from ambient_awareness import events
from ambient_awareness.testing import Simulation

SHARED = events.Task(name="build", status="running", detail="nightly")
OWN = events.Task(name="build", status="running", detail="her branch", user="ana")


@pytest.mark.parametrize("tasks", [(SHARED, OWN), (OWN, SHARED)])
def test_tasks_of_one_name_and_instant_are_listed_the_same_whichever_came_first(sim, line, tasks):
    for task in tasks:
        sim.emit(task)
    listed = line(sim.briefing("ana"), "Tasks")
    assert listed == "build running (nightly); build running (her branch)"


def test_work_whose_owner_may_have_died_shows_its_age():
    sim = Simulation({"tick_seconds": 60})
    sim.emit(events.Task(name="train", status="running"))
    sim.emit(events.AgentActivity(agent="atlas", activity="reading"))
    sim.advance(300)
    sim.emit(events.Task(name="train", status="running", detail="epoch 2"))
    assert "Tasks: train running (epoch 2) for 5m\n" in sim.briefing().text
    assert sim.briefing().text.endswith("atlas(reading)")
    with sim.turn("Hello") as turn:
        pass
    sim.advance(7 * 86_400)
    context = sim.turn("And now?", since=turn.mark).context
    assert "train running (epoch 2) for 7d, no word for 7d" in context
    assert "atlas(reading) as of 7d ago" in context
