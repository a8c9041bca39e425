import asyncio
import queue

import pytest

from ambient_awareness import events


def test_a_restart_neither_resets_nor_skips_the_gate_nor_runs_a_job_twice(
    make, clock, tmp_path, jobs_are_awaited
):
    runs = []

    def run_for(minutes):
        with make(store=tmp_path) as aware:
            aware.job("tidy")(lambda: runs.append(clock.now() - start))
            clock.advance(60 * minutes)

    start = clock.now()
    with make(store=tmp_path) as aware:
        aware.engage("Back later")
    for minutes in (20, 20, 60):
        run_for(minutes)
    assert runs == [1800]


@pytest.mark.slow
def test_jobs_are_independent_and_their_work_is_not_activity(aware, clock, hang, caplog, until):
    runs = []
    aware.job("fails")(lambda: exit(1))
    aware.job("hangs", repeat=True)(lambda: runs.append("hangs") or hang())

    @aware.job("talks", repeat=True)
    def talks():
        aware.engage("a turn")
        aware.emit(events.UserMessage(text="a message"))
        runs.append("talks")

    for _ in range(45 * 2):
        clock.advance(30)
        until(lambda: {name for name, job in aware.state.jobs.items() if job.running} <= {"hangs"})
    assert (runs.count("hangs"), runs.count("talks")) == (1, 4)
    assert (aware.state.jobs["fails"].runs, list(aware.status()["faults"])) == (1, ["job fails"])
    assert len(caplog.records) == 1


@pytest.mark.slow
def test_a_job_sees_that_the_user_is_back(aware, clock, until):
    ended = queue.Queue()
    aware.job("waits")(lambda job: ended.put(job.cancelled.wait(20)))

    @aware.job("sleeps")
    async def sleeps():
        await asyncio.Event().wait()

    clock.advance(1800)
    aware.engage("I am back")
    assert ended.get(timeout=20)
    until(lambda: "0 jobs active" in aware.briefing().text)
    assert aware.status()["faults"] == {}


@pytest.mark.slow
def test_a_job_that_a_stop_cut_short_runs_again(make, clock, tmp_path):
    runs = []
    for _ in range(2):
        with make(store=tmp_path) as aware:
            aware.job("slow")(lambda job: runs.append(1) or job.cancelled.wait(20))
            clock.advance(1800)
    assert len(runs) == 2


def test_a_model_that_fails_for_one_user_serves_the_next_and_keeps_no_words(make, clock, until):
    def complete(prompt):
        if "zebra" in prompt:
            raise ValueError(prompt)
        return "Likes walruses."

    aware = make(complete=complete, config={"jobs": ["facts"]}).start()
    for user, text in (("ana", "zebra"), ("ben", "walrus")):
        aware.engage(text, user=user)
    aware.flush()
    clock.advance(1800)
    until(lambda: aware.status()["faults"] and "Likes walruses" in aware.briefing("ben").text)
    assert aware.status()["faults"] == {
        "job facts": "RuntimeError: the model call raised ValueError"
    }


@pytest.mark.slow
def test_a_job_that_a_lapse_of_the_lease_cut_short_runs_again(make, postgres, clock, until):
    from tests.rigs.postgres import sql

    url, runs = postgres.new_store(), []
    aware = make(store=url, config={"tick_seconds": 300, "jobs": []})
    aware.job("slow")(lambda job: runs.append(job) or (len(runs) == 1 and job.cancelled.wait(20)))
    assert aware.start().flush()
    clock.advance(1800)
    until(lambda: runs)
    rival = "INSERT INTO ambient_replicas VALUES ('rival', 99, 1, now() + interval '1 hour')"
    sql(url, rival)
    until(lambda: aware.emit(events.Note(text="hello")) or runs[0].cancelled)
    until(lambda: not aware.engine.wiring.jobs.running)
    assert aware.flush() and aware.state.jobs["slow"].running  # The next leader is to end it.
    sql(url, "DELETE FROM ambient_replicas WHERE id = 'rival'")
    until(lambda: not aware.state.jobs["slow"].running)
    clock.advance(300)
    until(lambda: len(runs) == 2)
