import pytest

from ambient_awareness import events

SHARED = events.Task(name="build", status="running", detail="nightly")
OWN = events.Task(name="build", status="running", detail="her branch", user="ana")


@pytest.mark.parametrize("tasks", [(SHARED, OWN), (OWN, SHARED)])
def test_tasks_of_one_name_and_instant_are_listed_the_same_whichever_came_first(sim, line, tasks):
    for task in tasks:
        sim.emit(task)
    listed = line(sim.briefing("ana"), "Tasks")
    assert listed == "build running (nightly); build running (her branch)"
