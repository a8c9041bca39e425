import json
import re
import subprocess
from datetime import UTC, datetime

import httpx
import pytest

from tests.programs import program

LABELS = {"alertname": "DiskFull", "instance": "gpu-7:9100", "severity": "critical"}
SUMMARY = {"summary": "disk is full"}


def alert(status="firing", fingerprint="5ef77f1f8a3ecaa4", annotations=SUMMARY, **labels):
    fields = {"status": status, "fingerprint": fingerprint, "annotations": annotations}
    return fields | {"labels": LABELS | labels}


def send(http, *alerts, **fields):
    return http.post("alertmanager", json={"version": "4", "alerts": alerts} | fields)


def problems(aware):
    return {a.key: (a.text, a.severity) for a in aware.state.alerts.values() if a.standing}


@pytest.mark.slow
def test_each_alert_is_one_problem_until_it_is_resolved(aware, http):
    other = alert(fingerprint="b", instance="gpu-9", severity="minor")
    for _ in range(2):
        answer = send(http, alert(), other)
    assert (answer.status_code, answer.json()) == (202, {"firing": 2, "resolved": 0})
    assert problems(aware) == {
        "prometheus:DiskFull:5ef77f1f8a3ecaa4": ("disk is full on gpu-7:9100", "critical"),
        "prometheus:DiskFull:b": ("disk is full on gpu-9", "warning"),
    }
    assert send(http, alert("resolved"), other).json() == {"firing": 1, "resolved": 1}
    assert list(problems(aware)) == ["prometheus:DiskFull:b"]


@pytest.mark.parametrize(
    ("annotations", "text"),
    [
        ({"summary": " ", "description": "gpu-7:9100 is full"}, "gpu-7:9100 is full"),
        (None, "DiskFull on gpu-7:9100"),
    ],
)
def test_the_text_falls_back_and_names_the_instance_once(aware, http, annotations, text):
    send(http, alert(annotations=annotations))
    assert list(problems(aware).values()) == [(text, "critical")]


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"version": "3"}, "field 'version' must be '4'"),
        ({"version": None}, "field 'version' is required"),
        ({"alerts": [alert(), alert("pending")]}, "field 'alerts.1.status' must be"),
    ],
)
def test_a_bad_webhook_is_refused_whole(aware, http, fields, error):
    answer = send(http, alert(), **fields)
    assert answer.status_code == 422 and error in answer.json()["error"]
    aware.flush()
    assert not problems(aware)


@pytest.mark.parametrize(
    "labels", [{"severity": "info"}, {"severity": "None"}, {"alertname": "Watchdog"}]
)
def test_heartbeats_and_information_are_no_problems(aware, http, labels):
    assert send(http, alert(**labels)).json()["firing"] == 0
    assert not problems(aware)


def test_a_new_start_is_a_new_alert(aware, http, clock):
    for start in ("12:00:00.123456789Z", "12:00:00.123456789Z", "11:00:00Z"):
        send(http, alert() | {"startsAt": f"2026-03-05T{start}"})
        clock.advance(90)
    assert [(each.id, each.state) for each in aware.state.alerts.values()] == [(1, "escalated")]
    send(http, alert() | {"startsAt": "2026-03-05T13:04:00Z"})
    send(http, alert("resolved") | {"startsAt": "2026-03-05T12:00:00Z"})
    (again,) = aware.state.alerts.values()
    assert (again.id, again.state, again.since) == (2, "raised", clock.now())


def test_one_that_is_no_longer_repeated_is_doubted_and_then_expires(aware, http, clock, line):
    def after(hours):
        clock.suspend(hours * 3600)
        aware.tick()
        return aware.briefing(profile="ops")

    for _ in range(8):
        send(http, alert())
        assert not line(after(4), "Possibly out of date")
    assert line(after(2), "Possibly out of date") == "alert: disk is full on gpu-7:9100 (6h)"
    assert "expired, with no word of how it ended: disk is full" in after(19).text
    assert not problems(aware)


def test_its_alerts_cannot_be_given_to_a_user(http):
    body = {"version": "4", "alerts": [alert()]}
    assert http.post("alertmanager?user=ann", json=body).status_code == 422


def test_the_webhook_needs_the_token(http):
    del http.headers["Authorization"]
    assert send(http, alert()).status_code == 401


def test_alerts_left_out_are_news(aware, http):
    send(http, alert(), truncatedAlerts=7)
    assert "Alertmanager left out 7" in aware.briefing().text


@pytest.fixture
def alertmanager(http, tmp_path, until):
    """A client of a real Alertmanager, whose receiver is the app."""
    path = program("prometheus-alertmanager", "alertmanager")
    webhook = {
        "url": f"{http.base_url}alertmanager",
        "send_resolved": True,
        "http_config": {"authorization": {"credentials": "secret"}},
    }
    config, log = tmp_path / "alertmanager.yml", tmp_path / "alertmanager.log"
    route = {"receiver": "ambient", "group_wait": "0s", "group_interval": "1s"}
    receivers = [{"name": "ambient", "webhook_configs": [webhook]}]
    config.write_text(json.dumps({"route": route, "receivers": receivers}))
    command = [path, f"--config.file={config}", f"--storage.path={tmp_path / 'data'}"]
    command += ["--web.listen-address=127.0.0.1:0", "--cluster.listen-address="]

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"Listening on.*?(127\.0\.0\.1:[1-9]\d*)\s", log.read_text())

    with log.open("w") as output:
        process = subprocess.Popen(command, stderr=output)
    try:
        url = f"http://{until(address)[1]}"
        with httpx.Client(base_url=url, trust_env=False, timeout=20) as client:
            yield client
    finally:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_a_real_alert_is_investigated_and_resolving_it_clears_the_line(
    aware, alertmanager, until, line
):
    cases = []

    @aware.investigator(match="prometheus:DiskFull:*")
    def investigate(case):
        cases.append(case)
        return "delete old checkpoints"

    def alerts():
        aware.tick()
        return line(aware.briefing(), "Alerts") or ""

    firing = {"labels": LABELS, "annotations": SUMMARY}
    alertmanager.post("/api/v2/alerts", json=[firing]).raise_for_status()
    until(lambda: "disk is full on gpu-7:9100" in alerts() and cases)
    until(lambda: "delete old checkpoints" in aware.briefing().text)

    ended = firing | {"endsAt": datetime.now(UTC).isoformat()}
    alertmanager.post("/api/v2/alerts", json=[ended]).raise_for_status()
    until(lambda: not alerts())
    assert len(cases) == 1 and not problems(aware)
