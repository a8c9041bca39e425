"""What the server says of events that it was given, and of alerts that a listener has missed."""

import json
from itertools import takewhile

import pytest

from ambient_awareness import connect, events

NOTE = {"kind": "note", "text": "lunch"}


@pytest.fixture
def aware(make, tmp_path):
    return make(store=tmp_path).start()


def test_a_subscriber_that_hangs_holds_up_no_answer(http, aware, hang):
    aware.subscribe(events.Note, hang)
    assert http.post("events", json=NOTE).status_code == 202


def test_events_that_are_not_stored_are_not_accepted(http, aware, tmp_path):
    aware.stop()
    assert "the loop is stopped" in http.post("events", json=NOTE).json()["error"]
    (tmp_path / "ambient.db").write_bytes(b"not a database" * 100)
    aware.start()
    answer = http.post("events", json=NOTE)
    assert answer.status_code == 503 and "is damaged" in answer.json()["error"]


@pytest.fixture
def escalated(aware, clock):
    aware.emit(events.Problem(key="card", text="declined", user="ann"))
    aware.emit(events.Problem(key="db", text="db is down"))
    clock.advance(90)


@pytest.mark.parametrize("headers", [{}, {"Last-Event-ID": "earlier-run-7"}])
def test_a_stream_begins_with_the_escalations_that_stand(headers, http, escalated):
    with http.stream("GET", "events?user=bob", headers=headers) as stream:
        first = next(line for line in stream.iter_lines() if line.startswith("data: "))
    assert (json.loads(first[6:])["key"], json.loads(first[6:])["again"]) == ("db", True)


def test_so_does_a_clients_subscription(http, escalated):
    heard = []
    with connect(str(http.base_url), "secret", timeout=20) as client:
        client.subscribe(events.AlertEscalated, heard.append)
        assert client.flush(20)
    assert [each.key for each in heard] == ["card", "db"]


def test_the_page_and_the_stream_keep_no_expired_words(http, aware, clock):
    def kept():
        aware.emit(events.Note(text="the end"))
        assert aware.flush()
        with http.stream("GET", "events?user=ann&after=0") as stream:
            end = f'"at":{clock.now()},"text":"the end"'
            streamed = "".join(takewhile(lambda line: end not in line, stream.iter_lines()))
        return ["quokka" in each for each in (streamed, http.get("view?user=ann").text)]

    aware.engage("quokka", user="ann")
    clock.suspend(300 * 86_400)
    aware.engage("wombat", user="ann")
    assert kept() == [True, True]
    clock.suspend(66 * 86_400)
    aware.tick()
    assert kept() == [False, False]
