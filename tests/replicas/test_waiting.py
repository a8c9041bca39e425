"""Waiting for a user who is not in memory, and for news that another replica takes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ambient_awareness.events import Note
from tests.rigs.postgres import Line

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def patient_turns(monkeypatch):
    monkeypatch.setattr("ambient_awareness.actors.storage.lookup.PATIENCE", 20)


@pytest.fixture
def pool():
    with ThreadPoolExecutor(1) as pool:
        yield pool


def test_news_at_one_replica_wakes_a_waiter_at_another(database, make, pool, until):
    with make(store=database, clock=None) as one, make(store=database, clock=None) as other:
        woken = pool.submit(other.wait_for_news, "ann", timeout=30)
        until(other.engine.waiters)
        one.emit(Note(text="parcel", user="ann"))
        assert woken.result()
        with one.turn(None, user="ann") as turn:
            assert "parcel" in turn.context
        assert one.flush() and not other.wait_for_news("ann", timeout=0)


def test_a_user_who_is_put_away_is_woken(any_store, make, pool, until):
    with make(store=any_store, clock=None, config={"max_users": 2}) as aware:
        aware.engage("hello", user="ann")
        woken = pool.submit(aware.wait_for_news, "ann", timeout=30)
        until(aware.engine.waiters)
        for number in range(5):
            aware.emit(Note(text="filler", user=f"user {number}"))
        until(lambda: aware.flush() and "ann" not in aware.state.users)
        assert not woken.done()
        aware.emit(Note(text="parcel", user="ann"))
        assert woken.result()


def test_news_from_during_an_outage_wakes_after_it(postgres, make, pool, until):
    with Line(postgres) as line, make(store=line.new_store(), clock=None) as aware:
        woken = pool.submit(aware.wait_for_news, "ann", timeout=60)
        line.open.clear()
        line.cut()
        until(lambda: aware.status()["store"]["state"] == "failed")
        aware.emit(Note(text="parcel", user="ann"))
        assert not woken.done()
        line.open.set()
        assert woken.result()
