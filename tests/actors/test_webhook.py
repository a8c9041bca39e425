import json
import time

import pytest

from ambient_awareness import events


def escalate(aware, *keys, text="it broke", severity="warning"):
    for key in keys:
        aware.emit(events.Problem(key=key, text=text, severity=severity))
    for _ in range(3):
        aware.tick()


def posted(server):
    return [json.loads(body) for _, _, body in server.requests]


def test_an_escalation_is_posted_with_its_text_made_inert(make, serve, until, monkeypatch):
    monkeypatch.setenv("HOOK_TOKEN", "sesame")
    server = serve()
    aware = make(config={"webhook": {"url": f"{server.url}/hook", "token_env": "HOOK_TOKEN"}})
    escalate(aware.start(), "db", text="<!channel> `x`\n@all")
    (message,) = until(lambda: posted(server))
    assert server.requests[0][:2] == ("/hook", "Bearer sesame")
    assert (message["kind"], message["key"]) == ("alert_escalated", "db")
    at = "\N{FULLWIDTH COMMERCIAL AT}"
    assert message["text"] == f"Alert escalated (warning): `&lt;!channel&gt; 'x' {at}all`"


@pytest.mark.parametrize("resolves", [True, False])
def test_advice_is_posted_for_a_critical_problem_only(resolves, make, serve, until):
    server = serve()
    aware = make(config={"webhook": server.url, "advice_resolves": resolves}).start()
    for key in ("warning", "critical"):
        aware.emit(events.Problem(key=key, text="it broke", severity=key))
        aware.emit(events.InvestigationFinished(key=key, recommendation="mend it"))
    (message,) = until(lambda: posted(server))
    assert message["text"] == "Alert (critical): `it broke` Advice: `mend it`"


def test_a_failure_is_shown_and_retried_after_a_pause(make, serve, until, clock, caplog):
    server = serve(503)
    aware = make(config={"webhook": f"{server.url}/sesame"}).start()
    escalate(aware, "db")
    until(lambda: aware.status()["faults"] == {"webhook": "HTTP 503"})
    server.status = 200
    clock.advance(4)
    assert len(server.requests) == 1
    clock.advance(1)
    until(lambda: not aware.status()["faults"])
    assert [each["key"] for each in posted(server)] == ["db", "db"]
    assert "sesame" not in caplog.text


def test_a_refusal_is_not_retried(make, serve, until):
    aware = make(config={"webhook": serve(404).url}).start()
    escalate(aware, "db")
    faults = {"webhook": "HTTP 404", "webhook messages": "1 not delivered"}
    until(lambda: aware.status()["faults"] == faults)


def test_a_receiver_that_hangs_blocks_nothing_and_the_queue_is_bounded(make, serve, until):
    server = serve("hang")
    aware = make(config={"webhook": {"url": server.url, "timeout": 25}}).start()
    escalate(aware, "first")
    until(lambda: server.requests)
    escalate(aware, *map(str, range(110)))
    assert aware.flush()
    assert aware.status()["faults"] == {"webhook messages": "10 not delivered"}
    began = time.monotonic()
    aware.stop()
    assert time.monotonic() - began < 5
