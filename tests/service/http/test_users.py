"""Whose an event is when it is posted, and what a customer's stream leaves out."""

import json

import pytest

from ambient_awareness import events


@pytest.fixture
def aware(make):
    return make(config={"sections": ["facts", "notes"]}).start()


@pytest.mark.parametrize("key", ["user", "user_id"])
def test_the_user_in_the_query_owns_what_names_nobody(key, http, aware):
    posted = [
        {"kind": "fact", "name": "Pet", "text": "quokka"},
        {"kind": "fact", "name": "Pet", "text": "wombat", "user_id": "bob"},
    ]
    assert http.post("events", params={key: "ann"}, json=posted).status_code == 202
    assert aware.flush()
    assert {each.user: each.text for each in aware.state.facts.values()} == {
        "ann": "quokka",
        "bob": "wombat",
    }
    assert http.post("events?user=", json=posted).status_code == 422


NOTE = {"kind": "note", "text": "quokka"}


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("events", NOTE | {"user": None}, "leave the field out"),
        ("events?user=ann", NOTE | {"user": None}, "leave the field out"),
        ("events", [NOTE, NOTE | {"owner": "ann"}], "event 1: note: there is no field 'owner'"),
        ("events?username=ann", NOTE, "there is no parameter 'username'"),
        ("events?user=ann", {"kind": "scheduler", "iteration": 1, "active": 1}, "always shared"),
        ("turns", {"text": "quokka", "user": None}, "field 'user'"),
        ("turns", {"text": "quokka", "userId": "ann"}, "there is no field 'userId'"),
        ("turns", {"text": "quokka", "profile": "customer"}, "must name its user"),
        ("recall", {"query": "quokka", "owner": "ann"}, "there is no field 'owner'"),
    ],
)
def test_a_mistake_in_naming_the_user_is_refused(path, body, cause, http, aware):
    answer = http.post(path, json=body)
    assert answer.status_code == 422 and cause in answer.json()["error"]
    assert aware.flush() and not (aware.state.news or aware.state.users or aware.state.scheduler)


def test_a_customers_stream_lacks_what_has_expired_or_is_not_shown(http, aware, clock):
    aware.emit(events.Fact(name="Offer", text="expired", public=True, ttl=10))
    aware.emit(events.Note(text="expired", user="ann", ttl=10))
    aware.emit(events.Goal(name="not shown", user="ann"))
    aware.emit(events.Fact(name="Offer", text="stands", user="ann", ttl=100))
    clock.advance(11)
    assert aware.flush()
    with http.stream("GET", "events?after=0&profile=customer&user=ann") as stream:
        first = next(line for line in stream.iter_lines() if line.startswith("data: "))
    assert json.loads(first[6:]).get("text") == "stands"
