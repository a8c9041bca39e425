"""The source `alertmanager`, beside the route, against a real Alertmanager."""

from datetime import UTC, datetime

import pytest

from ambient_awareness import events
from ambient_awareness.testing import ManualClock

pytestmark = pytest.mark.slow


@pytest.fixture
def clock():
    return ManualClock(datetime.now(UTC).isoformat())  # As Alertmanager's is.


@pytest.fixture
def start(make, alertmanager, tmp_path):
    def start(**table):
        config = {"sources": ["alertmanager"], "alertmanager": {"url": alertmanager.url, **table}}
        return make(config=config, store=tmp_path / "store").start()

    return start


@pytest.fixture
def aware(start):
    return start()


def firing(name, **labels):
    return {"labels": {"alertname": name, **labels}}


def ended(name):
    return firing(name) | {"endsAt": datetime.now(UTC).isoformat()}


def names(aware, ticks=1):
    for _ in range(ticks):
        aware.tick()
    alerts = aware.state.alerts.values()
    return sorted(each.text for each in alerts if each.key.startswith("prometheus:"))


def heard(aware, *kinds):
    found = []
    for kind in kinds:
        aware.subscribe(kind, found.append)
    return found


def test_a_posted_alert_and_the_polled_one_are_the_same(aware, alertmanager, http, until, clock):
    alertmanager.post_to(http)
    alertmanager.fire(firing("Down") | {"annotations": {"runbook_url": "https://wiki.example/a"}})
    (posted,) = until(lambda: list(aware.state.alerts.values()))
    assert names(aware) == ["Down"]
    reports = heard(aware, events.Problem, events.ProblemCleared)
    clock.suspend(30 * 3600)
    assert names(aware, 3) == ["Down"] and aware.flush() and reports == []
    (polled,) = aware.state.alerts.values()
    assert (polled.key, polled.id, polled.evidence) == (posted.key, 1, posted.evidence)
    assert "out of date" not in aware.briefing(profile="ops").text


def test_what_has_ended_is_cleared_also_after_our_restart(aware, start, alertmanager, clock):
    alertmanager.fire(firing("A"), firing("B"), firing("C"), firing("Watchdog"))
    assert names(aware) == ["A", "B", "C"]
    alertmanager.fire(ended("A"))
    assert names(aware) == ["B", "C"]
    aware.stop()
    alertmanager.fire(ended("B"))
    aware = start()
    clock.advance(300)
    assert names(aware) == ["C"]


def test_a_failed_poll_and_an_empty_restart_clear_nothing(aware, alertmanager, clock, line):
    alertmanager.fire(firing("A"), firing("B"))
    clock.advance(330)
    alertmanager.kill()
    assert names(aware) == ["A", "B"]
    assert "connection refused" in line(aware.briefing(profile="ops"), "Possibly out of date")
    alertmanager.start()
    clock.advance(270)
    assert names(aware) == ["A", "B"]
    alertmanager.fire(firing("A"))
    clock.advance(60)
    assert names(aware) == ["A"]


def test_only_the_polled_alertmanagers_posts_are_cleared(aware, alertmanager, http, clock):
    for name, sender in (("Ours", alertmanager.url + "/"), ("Theirs", "http://other.example")):
        alert = firing(name) | {"status": "firing", "fingerprint": name}
        http.post("alertmanager", json={"version": "4", "alerts": [alert], "externalURL": sender})
    assert names(aware) == ["Ours", "Theirs"]
    clock.advance(300)
    assert names(aware) == ["Theirs"]


def test_what_it_has_silenced_or_inhibited_pages_nobody(aware, alertmanager, line, until):
    aware.investigator(match="prometheus:[MN]*")(lambda case: None)
    paged = heard(aware, events.AlertEscalated, events.InvestigationStarted)
    end_silence = alertmanager.silence("Many")
    alertmanager.fire(firing("Late"), *(firing("Many", n=str(n)) for n in range(400)))
    assert len(names(aware)) == 401
    assert line(aware.briefing(profile="ops"), "Alerts") == "Late (for 0s) | 400 silenced"
    end_late = alertmanager.silence("Late")
    aware.silence("prometheus:Many:*", 900)
    end_silence()
    names(aware, 4)
    assert line(aware.briefing(profile="ops"), "Alerts") == "401 silenced"
    assert aware.flush() and paged == []
    end_late()
    names(aware)
    assert aware.flush() and [each.text for each in paged] == ["Late"]

    alertmanager.fire(firing("Cause", severity="info"), firing("Effect"))
    until(lambda: 'inhibitedBy":["' in alertmanager.ask("GET", "/api/v2/alerts").text)
    assert "Effect" in names(aware, 4)
    assert aware.flush() and len(paged) == 1


def test_a_silence_ends_in_time_although_alertmanager_is_gone(aware, alertmanager, clock):
    alertmanager.silence("A")
    alertmanager.fire(firing("A"))
    names(aware)
    alertmanager.kill()
    for seconds, has_escalated in ((3600, False), (400, True)):
        clock.suspend(seconds)
        names(aware, 4)
        (alert,) = (each for each in aware.state.alerts.values() if each.text == "A")
        assert alert.escalated == has_escalated


def test_without_the_table_its_alerts_are_live_and_expire(
    aware, alertmanager, make, clock, tmp_path
):
    alertmanager.silence("A")
    alertmanager.fire(firing("A"))
    names(aware)
    aware.stop()
    aware = make(store=tmp_path / "store").start()
    assert names(aware) == ["A"] and "silenced" not in aware.briefing().text
    clock.suspend(25 * 3600)
    assert names(aware) == []


def test_an_alert_whose_key_is_masked_is_followed_too(aware, alertmanager):
    for alert, count in ((firing("password"), 1), (firing("password"), 1), (ended("password"), 0)):
        alertmanager.fire(alert)
        aware.tick()
        assert (len(aware.state.alerts), aware.state.alerts_raised) == (count, 1)


def test_a_receiver_limits_what_is_read(start, alertmanager):
    alertmanager.fire(firing("Ours"), firing("Theirs", team="others"))
    assert names(start(receiver="ambient")) == ["Ours"]


def test_a_wrong_url_is_named_as_the_cause(start, alertmanager):
    aware = start(url=alertmanager.url + "/prometheus")
    assert "HTTP 404 for /api/v2/alerts" in aware.briefing(profile="ops").text
