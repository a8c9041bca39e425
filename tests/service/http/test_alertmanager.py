from datetime import UTC, datetime

import pytest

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


def test_labels_and_annotations_are_its_evidence(aware, http):
    notes = SUMMARY | {"description": "2% is left", "runbook_url": "https://wiki.example/disk"}
    send(http, alert(annotations=notes) | {"generatorURL": "http://prometheus.example/graph"})
    (problem,) = aware.state.alerts.values()
    assert problem.evidence.split("\n") == [
        "labels: alertname=DiskFull, instance=gpu-7:9100, severity=critical",
        "description: 2% is left",
        "runbook_url: https://wiki.example/disk",
        "generator: http://prometheus.example/graph",
    ]


@pytest.mark.slow
def test_a_real_alert_is_investigated_and_resolving_it_clears_the_line(
    aware, alertmanager, http, until, line
):
    alertmanager.post_to(http)
    cases = []

    @aware.investigator(match="prometheus:DiskFull:*")
    def investigate(case):
        cases.append(case)
        return "delete old checkpoints"

    def alerts():
        aware.tick()
        return line(aware.briefing(), "Alerts") or ""

    firing = {"labels": LABELS, "annotations": SUMMARY}
    alertmanager.fire(firing)
    until(lambda: "disk is full on gpu-7:9100" in alerts() and cases)
    until(lambda: "delete old checkpoints" in aware.briefing().text)

    ended = firing | {"endsAt": datetime.now(UTC).isoformat()}
    alertmanager.fire(ended)
    until(lambda: not alerts())
    assert len(cases) == 1 and not problems(aware)


KUBE = {"namespace": "shop", "job": "kube-state-metrics", "service": "kube-state-metrics"}


@pytest.mark.parametrize(
    ("summary", "labels", "text"),
    [
        ("It loops.", KUBE | {"pod": "api-1", "container": "app"}, "shop/api-1/app: It loops."),
        ("It lags.", KUBE | {"deployment": "api", "pod": "exporter-1"}, "shop/api: It lags."),
        ("shop/api-1 loops", KUBE | {"pod": "api-1"}, "shop/api-1 loops"),
        ("rapid errors", {"service": "api"}, "api: rapid errors on gpu-7:9100"),
        ("full", {"job": "node"}, "full on gpu-7:9100"),
        ("full", {"job": "node", "pod": "node-x"}, "node-x: full on gpu-7:9100"),
        ("absent", {"job": "node", "instance": ""}, "node: absent"),
    ],
)
def test_the_text_names_its_subject(aware, http, summary, labels, text):
    send(http, alert(annotations={"summary": summary}, **labels))
    assert list(problems(aware).values()) == [(text, "critical")]
