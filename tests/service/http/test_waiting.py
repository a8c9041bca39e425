"""Waiting over HTTP, and through the client."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from ambient_awareness import connect
from ambient_awareness.events import Note


@pytest.fixture
def client(http):
    with connect(str(http.base_url), "secret", timeout=20) as client:
        yield client


def wait(http, **query):
    return http.get("wait", params={"user": "ann"} | query)


def test_a_request_is_answered_when_there_is_news(http, aware, until):
    assert wait(http, timeout=0).json() == {"news": False}
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(wait, http, sections="notes,tasks")
        until(aware.engine.waiters)
        aware.emit(Note(text="parcel", user="ann"))
        assert answer.result().json() == {"news": True}
    turn = http.post("turns", json={"user": "ann"}).json()
    assert "parcel" in turn["context"]
    http.post(f"turns/{turn['id']}/commit")
    assert wait(http, timeout=0).json() == {"news": False}
    assert aware.flush() and aware.state.users["ann"].spoke_at is None


def test_a_long_wait_keeps_its_connection_alive_and_ends_with_it(http, aware, until, monkeypatch):
    monkeypatch.setattr("ambient_awareness.service.http.waiting._NUDGE", 0.01)
    with http.stream("GET", "wait", params={"timeout": 3600}) as response:
        assert next(response.iter_text()).isspace()
    until(lambda: not aware.engine.waiters())


def test_a_held_token_waits_only_in_its_profile(http, aware):
    aware.emit(Note(text="for operators"))
    assert aware.flush() and wait(http, timeout=0).json() == {"news": True}
    http.headers["Authorization"] = "Bearer held"
    assert wait(http, timeout=0).json() == {"news": False}
    assert wait(http, profile="full").status_code == 403
    assert "notes" not in wait(http, sections="nots").json()["error"]
    assert http.get("stirs").status_code == 403


@pytest.mark.parametrize(
    "query", [{"timeout": "soon"}, {"timeout": -1}, {"timeout": "nan"}, {"sections": "x"}, {"t": 1}]
)
def test_a_bad_wait_is_refused(http, query):
    answer = wait(http, **query)
    assert answer.status_code == 422 and repr(next(iter(query))) in answer.json()["error"]


def test_a_clients_waiters_share_one_connection(client, aware, app, until):
    async def main():
        waits = [asyncio.create_task(client.await_news(f"user {n}")) for n in range(20)]
        await asyncio.to_thread(until, aware.engine.waiters)
        aware.emit(Note(text="parcel", user="user 7"))
        assert await waits[7]
        assert sum(each.done() for each in waits) == len(app.state.streams.open) == 1

    asyncio.run(main())
    with client.turn(None, user="user 7") as turn:
        assert "parcel" in turn.context
    assert not client.wait_for_news("user 7", timeout=0)


def test_a_client_waits_through_a_restart_of_the_loop(client, aware, until):
    with ThreadPoolExecutor(1) as pool:
        woken = pool.submit(client.wait_for_news, "ann", timeout=30)
        until(aware.engine.waiters)
        aware.stop()
        aware.emit(Note(text="parcel", user="ann"))
        aware.start()
        assert woken.result()


def test_closing_a_client_ends_its_waits(client, aware, until):
    with ThreadPoolExecutor(1) as pool:
        woken = pool.submit(client.wait_for_news, "ann")
        until(aware.engine.waiters)
        client.close()
        assert woken.result(30) is False
    with pytest.raises(RuntimeError, match="closed"):
        client.wait_for_news("ann")
