import json
import re
import socket
import subprocess

import pytest

from ambient_awareness.service.http import turns
from tests.programs import program


def note(aware, text, **fields):
    aware.emit({"kind": "note", "text": text} | fields)
    aware.flush()


def heard_until(response, text):
    lines = []
    for line in response.iter_lines():
        lines.append(line)
        if text in line:
            return lines
    raise AssertionError("the stream ended")


@pytest.mark.slow
def test_every_route_but_healthz_needs_the_token(app, http):
    for route in app.routes:
        for method in route.methods:
            for given in ("", "Bearer wrong", "Basic secret"):
                answer = http.request(method, route.path, headers={"Authorization": given})
                assert answer.status_code == (200 if route.path == "/healthz" else 401)


def test_a_body_over_a_mebibyte_is_refused_with_or_without_a_length(http):
    full = b"[]".ljust(1 << 20)
    assert http.post("events", content=full).status_code == 202
    assert http.post("events", content=full + b" ").status_code == 413
    assert http.post("events", content=iter([full, b" "])).status_code == 413


def test_one_bad_event_keeps_all_out_and_is_named_without_its_value(aware, http):
    good = [{"kind": "heartbeat", "lat": 52.5, "lon": 13.4}, {"kind": "note", "text": "lunch"}]
    answer = http.post("events", json=[*good, {"kind": "task", "name": "a", "status": "hunter2"}])
    assert answer.status_code == 422
    assert "event 2" in answer.text and "'status'" in answer.text and "hunter2" not in answer.text
    aware.flush()
    assert aware.coordinates() is None and "lunch" not in aware.briefing().text
    assert http.post("events", json=[*good, {"kind": "new"}]).json() == {
        "accepted": 2,
        "ignored": 1,
    }
    aware.flush()
    assert aware.coordinates() and "lunch" in http.get("briefing.txt").text


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("turns", {"text": 5}, "text"),
        ("turns", {"text": "", "sections": ["hunter2"]}, "sections"),
        ("turns", {"text": "", "user": " "}, "user"),
        ("recall", {"query": "", "limit": "hunter2"}, "limit"),
        ("erase", {}, "user"),
        ("turns", {"text": "", "user": "ann", "user_id": "hunter2"}, "user_id"),
        ("turns?user=ann&user_id=hunter2", {"text": ""}, "user_id"),
        ("turns", {"text": "", "user_id": ["hunter2"]}, "user"),
        ("turns", {"text": "", "facts": ["hunter2"]}, "facts"),
        ("turns", {"text": "", "facts": dict.fromkeys(map(str, range(65)), "hunter2")}, "facts"),
        ("turns", {"text": "", "profile": "hunter2"}, "profile"),
    ],
)
def test_a_bad_field_is_named(http, path, body, field):
    answer = http.post(path, json=body)
    assert answer.status_code == 422 and repr(field) in answer.text and "hunter2" not in answer.text


@pytest.mark.parametrize("user", ["ann", 7])
def test_user_id_names_the_user(aware, http, user):
    aware.emit({"kind": "note", "text": "lunch", "user_id": user})
    aware.flush()
    assert "lunch" not in http.get("briefing.txt").text
    for answer in (
        http.get(f"briefing.txt?user_id={user}"),
        http.post(f"turns?user_id={user}", json={"text": "x"}),
        http.post("turns?user=bob", json={"text": "x", "user_id": user}),
    ):
        assert "lunch" in answer.text


def test_a_turns_facts_need_not_be_texts(aware, http):
    facts = {"Cart": 3, "Total": 9.5, "Member": True, "Sizes": ["S"], "Coupon": None}
    context = http.post("turns", json={"text": "", "facts": facts}).json()["context"]
    with aware.turn("", facts=facts) as turn:
        [line] = (each for each in turn.context.splitlines() if "Cart: 3" in each)
    assert line in context.splitlines()


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["commit", "abort", "expire", "crowd"])
def test_only_a_committed_turn_drains(aware, http, clock, monkeypatch, ending):
    note(aware, "lunch")
    turn = http.post("turns", json={"text": "hi"}).json()
    assert "lunch" in turn["context"] and turn["mark"]
    if ending == "expire":
        clock.advance(3601)
    elif ending == "crowd":
        monkeypatch.setattr(turns, "MAX_OPEN", 1)
        assert http.post("turns", json={"text": "hi"}).status_code == 201
    else:
        assert http.post(f"turns/{turn['id']}/{ending}").status_code == 204
    assert http.post(f"turns/{turn['id']}/commit").status_code == 404
    assert ("lunch" in http.get("briefing").json()["text"]) == (ending != "commit")
    assert "lunch" in http.get("briefing.txt?user=bo").text


@pytest.mark.slow
def test_an_exchange_is_recalled_until_its_user_is_erased(aware, http):
    turn = http.post("turns?user=bo", json={"text": "about otters"}).json()
    http.post(f"turns/{turn['id']}/commit", json={"reply": "they float", "touched": ["a.txt"]})
    aware.flush()
    query = {"query": "otters", "user": "bo"}
    assert http.post("recall", json=query).json()[0]["reply"] == "they float"
    assert http.post("erase", json={"user": "bo"}).json() == {"erased": True}
    assert http.post("recall", json=query).json() == []
    note(aware, "last")
    with http.stream("GET", "events?user=bo&after=0") as response:
        assert "otters" not in str(heard_until(response, '"last"'))


def test_the_stream_resumes_and_leaves_out_other_users(aware, http):
    with http.stream("GET", "events") as response:
        note(aware, "first")
        last = heard_until(response, "first")[-2].removeprefix("id: ")
    note(aware, "private", user="bo")
    note(aware, "second")
    with http.stream("GET", "events", headers={"Last-Event-ID": last}) as response:
        lines = heard_until(response, "second")
    assert [json.loads(each[6:])["text"] for each in lines if '"note"' in each] == ["second"]
    with http.stream("GET", "events?after=earlier-3") as response:
        assert "event: gap" in heard_until(response, "second")


@pytest.mark.slow
def test_a_client_that_stops_reading_is_dropped(app, aware, http, until):
    streams = app.state.streams
    streams.patience = 0.1
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        client.connect(("127.0.0.1", http.base_url.port))
        client.sendall(b"GET /ambient/events HTTP/1.1\nHost: a\nAuthorization: Bearer secret\n\n")
        until(lambda: streams.open)
        until(lambda: [note(aware, "word " * 800) for _ in range(50)] and not streams.open)


@pytest.mark.slow
def test_the_openapi_document_describes_the_events(http):
    answer = http.get("openapi.json")
    schemas = answer.json()["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', answer.text)) <= set(schemas)
    assert schemas["Task"]["required"] == ["kind", "name", "status"]
    assert answer.json()["servers"] == [{"url": "/ambient"}]


def test_promtool_accepts_the_metrics(aware, http):
    aware.source("load", every=10)(lambda: {"kind": "system_load", "cpu": 50, "ram": 20})
    aware.tick()
    text = http.get("metrics").text
    assert "ambient_cpu_ratio 0.5" in text and 'ambient_source_up{source="load"} 1' in text
    subprocess.run([program("promtool"), "check", "metrics"], input=text, text=True, check=True)


@pytest.mark.slow
def test_an_open_turn_hears_an_interrupt_once_and_its_commit_drains_it(aware, http, clock):
    turn = http.post("turns", json={"text": "hi", "facts": {"Cart": "3 items"}}).json()
    assert "3 items" in turn["context"] and not turn["quiet"]
    assert "3 items" not in http.get("briefing.txt").text
    path = f"turns/{turn['id']}"
    clock.advance(3000)
    assert http.post(f"{path}/update").json() == {"update": "", "mark": turn["mark"]}
    clock.advance(3000)  # Each update keeps it open for another hour.
    aware.emit({"kind": "interrupt", "id": "hold", "text": "fraud hold", "priority": "critical"})
    aware.flush()
    update = http.post(f"{path}/update").json()
    assert "fraud hold" in update["update"]
    assert http.post(f"{path}/update").json() == {"update": "", "mark": update["mark"]}
    assert http.post(f"{path}/commit").status_code == 204
    assert http.post(f"{path}/update").status_code == 404
    assert "fraud hold" not in http.get("briefing.txt").text
    asked = {"text": "", "since": update["mark"], "facts": {"Cart": "3 items"}}
    assert http.post("turns", json=asked).json()["quiet"]
    assert aware.state.users["default"].exchanges == ()  # It named no user.


@pytest.mark.slow
def test_the_openapi_document_has_every_public_route(app, http):
    paths = http.get("openapi.json").json()["paths"]
    assert {route.path for route in app.routes} - set(paths) == {
        "/",
        "/view",
        "/hook",
        "/follow",
        "/stirs",
        "/replica",
        "/operations/{name}",
        "/openapi.json",
    }


def test_the_stream_says_that_a_problem_stands_or_has_expired(aware, http, clock):
    problem = {"kind": "problem", "text": "late", "user": "bo"}
    http.post("events", json=[problem | {"key": "a"}, problem | {"key": "b", "ttl": 5}])
    aware.flush()
    advice = {"kind": "investigation_finished", "key": "a", "user": "bo", "recommendation": "wait"}
    http.post("events", json=advice)
    aware.flush()
    clock.advance(6)
    aware.tick()
    with http.stream("GET", "events?user=bo&after=0") as response:
        lines = heard_until(response, '"expired"')
    ends = [json.loads(each[6:]) for each in lines if "alert_resolved" in each]
    assert [(each["key"], each["reason"], each.get("standing")) for each in ends] == [
        ("a", "advised", True),
        ("b", "expired", None),
    ]
