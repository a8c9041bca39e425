"""Memory among replicas. What one does alone is in `test_memory.py`."""

import threading

import pytest

from ambient_awareness import events
from tests.rigs.postgres import Line, contents, sql

pytestmark = pytest.mark.slow


@pytest.fixture
def start(make, database):
    """The first leads."""

    def start(config=None, **arguments):
        config = {"tick_seconds": 300, "jobs": ["facts"]} | (config or {})
        aware = make(store=database, config=config, **arguments).start()
        assert aware.flush()
        return aware

    return start


def test_a_turn_begun_on_one_replica_ends_on_another(start):
    one, other = start(), start()
    one.emit(events.UserMessage(text="my zebra", user="ann", turn="1"))
    assert one.flush()
    assert [each.reply for each in other.recall("zebra", user="ann")] == [None]
    other.emit(events.TurnCommitted(read=0, turn="1", user="ann", reply="stripes"))
    assert other.flush()
    assert [each.text for each in one.recall("stripes", user="ann")] == ["my zebra"]


def test_any_replica_erases_and_the_line_counts_for_all(start, database):
    one, other = start(), start()
    for aware, user in ((one, "annabel"), (other, "annabel"), (one, "bob")):
        aware.engage(f"zebra of {user}", user=user)
        assert aware.flush()
    assert one.state.memory.layers == {"exchanges": 3}
    assert other.erase("annabel")
    assert other.state.memory.layers == {"exchange": 1}
    assert not one.recall("zebra", user="annabel") and "annabel" not in contents(database)


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_job_does_not_bring_back_a_user_whom_another_replica_erased(
    start, database, clock, until, comes_back
):
    def complete(prompt):
        erased.append(other.erase("annabel"))
        if comes_back:
            other.emit(events.UserMessage(text="hi", user="annabel", source="job:greeter"))
            other.flush()
        return "Keeps a quokka"

    erased = []
    one, other = start(complete=complete), start(complete=complete)
    one.engage("hello", user="annabel")
    assert one.flush()
    clock.advance(2100)
    until(lambda: erased and not one.state.jobs["facts"].running)
    assert erased == [True] and one.flush()
    assert "quokka" not in contents(database)
    assert ("annabel" in contents(database)) == comes_back


def test_the_calls_of_a_day_are_counted_across_leaders(start, clock, until, jobs_are_awaited):
    prompts, config = [], {"model_calls_per_day": 3}
    one, other = (start(config, complete=lambda p: prompts.append(p) or "NONE") for _ in range(2))
    for runs, leader in enumerate((one, other), 1):
        until(leader.engine.wiring.leads)
        for user in "ab":
            other.engage("hello", user=f"{user}{runs}")
        assert other.flush()
        clock.advance(2100)
        until(lambda: (job := other.state.jobs["facts"]).runs == runs and not job.running)  # noqa: B023
        assert len(prompts) == min(2 * runs, 3)
        leader.stop()


def test_a_job_cannot_write_once_another_leads(start, database, clock, until):
    asked, answer = threading.Event(), threading.Event()
    aware = start(complete=lambda _: (asked.set(), answer.wait(20)) and "Keeps a quokka")
    aware.engage("hello", user="ann")
    assert aware.flush()
    clock.advance(2100)
    assert asked.wait(20)
    sql(
        database,
        """INSERT INTO ambient_replicas VALUES ('other', 99, 1, now() + interval '1 hour');
        UPDATE ambient_head SET leader = 'other'""",
    )
    answer.set()
    until(lambda: not aware.engine.wiring.jobs.running)
    assert aware.flush() and "quokka" not in contents(database)


def test_recall_says_when_the_database_is_away(make, postgres, until):
    with Line(postgres) as line, make(store=line.new_store()) as aware:
        aware.engage("zebra", user="ann")
        assert aware.flush()
        line.open.clear()
        assert aware.recall("zebra", user="ann") == []
        assert "memory" in aware.status()["faults"]
        line.open.set()
        until(lambda: aware.recall("zebra", user="ann") and aware.flush())
        assert "memory" not in aware.status()["faults"]


class Heard:
    def __init__(self):
        self.entries, self.erased = [], []
        self.remember, self.erase = self.entries.append, self.erased.append

    def recall(self, query, *, user, limit):
        return []


def test_a_hosts_memory_hears_each_exchange_once(start, database, until):
    systems = Heard(), Heard(), Heard()
    one, other, third = (start(memory=each) for each in systems)
    one.emit(events.UserMessage(text="zebra", user="ann", turn="1"))
    assert one.flush()
    other.emit(events.TurnCommitted(read=0, turn="1", user="ann", reply="stripes"))
    assert other.flush() and one.flush() and third.flush()
    [asked], [answered], [] = (each.entries for each in systems)
    assert (asked.key, asked.reply, answered.reply) == (answered.key, None, "stripes")
    assert not sql(database, "SELECT * FROM ambient_memories")
    assert other.erase("ann") and one.flush() and third.flush()
    assert [each.erased for each in systems] == [["ann"], ["ann"], []]
