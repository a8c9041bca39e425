import itertools
import json
import shutil

import pytest

from ambient_awareness import events

EARLIER = itertools.count(1e9, 1000)


def escalate(aware, *keys, text="it broke", severity="warning"):
    """Each as an incident of its own."""
    for key in keys:
        aware.emit(events.Problem(key=key, text=text, severity=severity, began=next(EARLIER)))
    for _ in range(3):
        aware.tick()


def posted(server):
    return [json.loads(body) for _, _, body in server.requests]


def waiting(store):
    return [each["key"] for each in json.loads((store / "webhook.json").read_bytes())["waiting"]]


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
def test_advice_is_posted_whatever_the_severity(resolves, make, serve, until):
    server = serve()
    aware = make(config={"webhook": server.url, "advice_resolves": resolves}).start()
    for key in ("warning", "critical"):
        aware.emit(events.Problem(key=key, text="it broke", severity=key, began=next(EARLIER)))
        aware.emit(events.InvestigationFinished(key=key, recommendation="mend it"))
    until(lambda: len(server.requests) == 2)
    assert {each["text"] for each in posted(server)} == {
        f"Alert ({severity}): `it broke` Advice: `mend it`" for severity in ("warning", "critical")
    }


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


def test_a_refused_message_holds_up_no_other_and_is_tried_again(make, serve, until, clock):
    server = serve(404)
    aware = make(config={"webhook": server.url}).start()
    escalate(aware, "db")
    until(lambda: aware.status()["faults"] == {"webhook": "HTTP 404"})
    server.status = 200
    escalate(aware, "mail")
    until(lambda: len(server.requests) == 2)
    clock.advance(600)
    until(lambda: len(server.requests) == 3)
    assert [each["key"] for each in posted(server)] == ["db", "mail", "db"]


@pytest.mark.slow
def test_a_message_is_given_up_only_when_its_problem_is_over(make, serve, until, clock):
    server = serve(503)
    aware = make(config={"webhook": server.url, "tick_seconds": 600}).start()
    escalate(aware, "db")
    until(lambda: clock.advance(600) or len(server.requests) > 20)
    assert "webhook messages" not in aware.status()["faults"]
    aware.emit(events.ProblemCleared(key="db"))
    until(lambda: clock.advance(600) or "webhook messages" in aware.status()["faults"])


@pytest.mark.slow
def test_a_receiver_that_hangs_blocks_nothing_and_the_queue_is_bounded(make, serve, until):
    server = serve("hang")
    aware = make(config={"webhook": {"url": server.url, "timeout": 25}}).start()
    escalate(aware, "first")
    until(lambda: server.requests)
    escalate(aware, *map(str, range(110)))
    assert aware.flush()
    assert aware.status()["faults"] == {"webhook messages": "10 not delivered"}
    aware.stop()
    assert "webhook" not in aware.status()["faults"]  # It did not wait for the time-out.


@pytest.mark.parametrize("filler", ["&", "\N{FIRE}", "a"])
def test_slack_and_discord_each_get_a_text_that_fits(filler, make, serve, until):
    server = serve(204)
    aware = make(config={"webhook": f"{server.url}/api/webhooks/12/token?thread_id=3"}).start()
    text = "@everyone <@&1> <!here> " + filler * 2000
    aware.emit(events.Problem(key="db", text=text, severity="critical"))
    aware.emit(events.InvestigationFinished(key="db", recommendation=text))
    (message,) = until(lambda: posted(server))
    assert server.requests[0][0] == "/api/webhooks/12/token?thread_id=3&wait=true"
    assert message["allowed_mentions"] == {"parse": []}
    assert "<!here>" in message["content"] and "&lt;!here&gt;" in message["text"]
    for text in message["content"], message["text"]:
        assert len(text.encode("utf-16-le")) <= 2 * 2000
        assert "@" not in text and text.count("`") == 4


def test_a_receiver_that_asks_for_a_pause_gets_it(make, serve, until, clock):
    server = serve(429)
    server.headers["Retry-After"] = "700.5"
    aware = make(config={"webhook": server.url}).start()
    escalate(aware, "db")
    until(lambda: aware.status()["faults"] == {"webhook": "HTTP 429"})
    server.status = 200
    clock.advance(701)
    until(lambda: len(server.requests) == 2)
    assert "UTC" in posted(server)[1]["text"]  # Only one that is over 10 minutes late says when.


def test_what_waits_is_sent_after_a_kill_and_says_when_it_was(make, serve, until, clock, tmp_path):
    down, up = serve(503), serve()
    aware = make(config={"webhook": down.url}, store=tmp_path / "first").start()
    escalate(aware, "db", "mail")
    assert aware.flush()
    shutil.copytree(tmp_path / "first", tmp_path / "killed")
    aware.stop()
    assert aware.flush()
    clock.advance(7200)
    with make(config={"webhook": up.url}, store=tmp_path / "killed"):
        until(lambda: not waiting(tmp_path / "killed"))
    assert [each["key"] for each in posted(up)] == ["db", "mail"]
    assert "(warning, at 2026-03-05 13:00 UTC)" in posted(up)[0]["content"]


@pytest.mark.parametrize("still_configured", [True, False])
def test_a_waiting_message_is_erased_with_its_user(still_configured, make, serve, tmp_path):
    config = {"webhook": serve(503).url}
    with make(config=config, store=tmp_path) as aware:
        aware.emit(events.Problem(key="card", text="quokka", user="ann"))
        escalate(aware, "db")
    assert b"quokka" in (tmp_path / "webhook.json").read_bytes()
    aware = make(config=config if still_configured else {}, store=tmp_path).start()
    assert aware.erase("ann")
    assert waiting(tmp_path) == ["db"] and b"ann" not in (tmp_path / "webhook.json").read_bytes()


def test_with_no_store_what_waits_at_a_stop_is_counted(make, serve):
    with make(config={"webhook": serve(503).url}) as aware:
        escalate(aware, "db")
    assert aware.status()["faults"]["webhook messages"] == "1 not delivered"
    assert not aware.flush()


@pytest.mark.parametrize("content", [b"", b"\xff", b"{}", b'[{"key": "db"}]'])
def test_a_damaged_outbox_is_reported(content, make, serve, tmp_path, until):
    (tmp_path / "webhook.json").write_bytes(content)
    server = serve()
    aware = make(config={"webhook": server.url}, store=tmp_path).start()
    assert "cannot be read" in aware.status()["faults"]["webhook messages"]
    escalate(aware, "db")
    until(lambda: server.requests)


def test_a_token_that_is_not_set_is_named_in_the_log(make, serve, until, caplog):
    server = serve()
    aware = make(config={"webhook": {"url": server.url, "token_env": "NO_SUCH_HOOK_TOKEN"}})
    escalate(aware.start(), "db", "mail")
    until(lambda: len(posted(server)) == 2)
    assert sum("NO_SUCH_HOOK_TOKEN is not set" in each for each in caplog.messages) == 1
