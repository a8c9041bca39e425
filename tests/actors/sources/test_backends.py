import json

import pytest

from ambient_awareness import events
from ambient_awareness.actors.sources import backends
from ambient_awareness.config.loading import ConfigError


def probing(**backends):
    return {"sources": ["backends"], "backends": backends}


@pytest.mark.parametrize(
    ("kind", "given", "asked"),
    [
        ("vllm", "/v1/", "/health"),
        ("llama.cpp", "", "/health"),
        ("ollama", "/proxy", "/proxy/api/version"),
        ("openai", "", "/v1/models"),
        ("openai", "/v1beta/openai/", "/v1beta/openai/models"),
        ("url", "/ready?deep=1", "/ready?deep=1"),
    ],
)
def test_each_kind_is_asked_on_its_health_route(kind, given, asked, make, serve, line):
    server = serve()
    aware = make(config=probing(llm={"url": server.url + given, "kind": kind})).start(20)
    assert line(aware.briefing().text, "Web services" if kind == "url" else "LLM") == "llm:OK"
    assert server.requests == [(asked, None, b"")]


def test_with_none_configured_there_is_no_source(make):
    assert make(config=probing()).start().status()["sources"] == {}


@pytest.mark.slow
def test_a_backend_that_goes_down_and_returns(make, serve, until, line):
    server, heard = serve(), []
    aware = make(config=probing(llm=server.url) | {"advice_resolves": False})
    aware.subscribe(events.AlertResolved, heard.append)
    aware.investigator(name="atlas")(lambda case: f"restart {case.alert.key}")
    aware.start(20)
    server.stop()
    aware.tick()
    assert until(lambda: aware.state.alerts["backend:llm"].recommendation) == "restart backend:llm"
    assert "backend llm is down: connection refused" in line(aware.briefing().text, "Alerts")
    server.start()
    aware.tick()
    assert [(each.key, each.reason) for each in heard] == [("backend:llm", "cleared")]
    news = line(aware.engage("hello"), "Since last chat")
    assert news == "backend llm is back up (atlas advised: restart backend:llm)"


def test_one_that_hangs_holds_up_no_other(make, serve, until):
    aware = make(config=probing(a={"url": serve("hang").url, "timeout": 25}, b=serve().url))
    aware.start(0)
    assert list(until(lambda: aware.state.backends)) == ["b"]


@pytest.mark.slow
@pytest.mark.parametrize("manner", ["hang", "drip"])
def test_the_time_out_covers_the_whole_probe(manner, make, serve):
    aware = make(config=probing(llm={"url": serve(manner).url, "timeout": 0.2})).start(20)
    assert aware.state.alerts["backend:llm"].text == "backend llm is down: timed out"


def test_the_key_follows_no_redirect_and_is_kept_nowhere(
    make, serve, monkeypatch, tmp_path, caplog
):
    monkeypatch.setenv("LLM_KEY", "open sesame")
    elsewhere = serve()
    server = serve(307, elsewhere.url)
    backend = {"url": server.url, "kind": "openai", "api_key_env": "LLM_KEY"}
    aware = make(config=probing(llm=backend), record=tmp_path / "run.jsonl").start(20)
    aware.stop()
    assert (server.requests[0][1], elsewhere.requests) == ("Bearer open sesame", [])
    kept = f"{aware.state}{aware.status()}{caplog.text}{(tmp_path / 'run.jsonl').read_text()}"
    assert "HTTP 307" in kept
    assert "sesame" not in kept
    assert "127.0.0.1" not in kept


@pytest.mark.parametrize(
    "config",
    [
        {"backends": {"llm": "ftp://sesame"}},
        {"backends": {"llm": {"url": "http://127.0.0.1", "api_key_env": "sk-sesame"}}},
        {"backends": {"llm": {"url": "http://127.0.0.1", "api_key": "sesame"}}},
        {"webhook": "http://127.0.0.1:sesame"},
        {"processes": {"db": {"name": "sesame", "pid_file": "sesame"}}},
    ],
)
def test_a_bad_table_is_refused_without_its_values(config, make):
    with pytest.raises(ConfigError, match=next(iter(config))) as refusal:
        make(config=config)
    assert "sesame" not in str(refusal.value)


def test_a_web_service_is_not_called_an_llm(make, serve, line):
    aware = make(config=probing(shop=serve(500).url, qwen={"url": serve().url, "kind": "vllm"}))
    text = aware.start(20).briefing().text
    assert (line(text, "LLM"), line(text, "Web services")) == ("qwen:OK", "shop:DOWN")


def listing(*models, owner="llamacpp"):
    def entry(name):
        failure = {"exit_code": 1, "failed": True} if name == "bad" else {}
        return {"id": name, "owned_by": owner, "status": {"value": "unloaded", **failure}}

    return 200, json.dumps({"data": [entry(name) for name in models]})


HEALTHY, PAGE = (200, '{"status": "ok"}'), (200, "\n<!DOCTYPE html><title>Shop</title>")
FAILED = "model bad failed to load or crashed"


@pytest.mark.parametrize(
    ("kind", "routes", "status", "problem"),
    [
        ("llama.cpp", {"/v1/models": listing("good")}, "OK", None),
        ("llama.cpp", {"/v1/models": (401, "")}, "OK", None),
        ("llama.cpp", {"/v1/models": (200, '{"data": [3]}')}, "OK", None),
        ("llama.cpp", {"/v1/models": listing("bad")}, "DOWN", f"down: {FAILED}"),
        ("llama.cpp", {"/v1/models": listing("bad", "good")}, "DEGRADED", f"up, but {FAILED}"),
        ("openai", {"/v1/models": listing("bad")}, "DOWN", f"down: {FAILED}"),
        ("openai", {"/v1/models": listing()}, "DOWN", "down: it has no model"),
        (
            "openai",
            {"/v1/models": listing("good", owner="vllm"), "/health": (503, "")},
            "DOWN",
            "down: HTTP 503",
        ),
        ("openai", {"/v1/models": listing("good", owner="acme"), "/health": (503, "")}, "OK", None),
        ("ollama", {"/api/tags": (200, '{"models": [{"name": "a"}]}')}, "OK", None),
        ("ollama", {"/api/tags": (200, '{"models": []}')}, "DOWN", "down: it has no model"),
        ("vllm", {"/health": PAGE}, "DOWN", "down: a web page answers there, not a model server"),
        (
            "openai",
            {"/v1/models": (200, "\ufeff<!-- shop --><html>")},
            "DOWN",
            "down: a web page answers there, not a model server",
        ),
        (
            "openai",
            {"/v1/models": (200, '{"error": "no such route"}')},
            "DOWN",
            "down: it answers with an error, not with its models",
        ),
    ],
)
def test_a_model_server_is_ok_only_if_it_can_serve(
    kind, routes, status, problem, make, serve, line
):
    server = serve()
    server.routes = {"/health": HEALTHY, "/api/version": (200, '{"version": "1"}')} | routes
    aware = make(config=probing(llm={"url": server.url, "kind": kind})).start(20)
    assert line(aware.briefing().text, "LLM") == f"llm:{status}"
    texts = [alert.text for alert in aware.state.alerts.values()]
    assert texts == ([f"backend llm is {problem}"] if problem else [])


@pytest.mark.slow
def test_isolated_bad_probes_raise_nothing_and_an_outage_shows_in_its_first_poll(
    make, serve, monkeypatch
):
    monkeypatch.setattr(backends, "SECOND_LOOK_S", 0)
    server = serve()
    aware = make(config=probing(llm={"url": server.url, "timeout": 3})).start(20)
    for number in range(18):
        server.next = {3: ["hang"], 9: [502], 15: ["drip"]}.get(number, [])
        aware.tick()
    assert (aware.state.alerts_raised, aware.state.crashes) == (0, {})
    server.status = 503
    aware.tick()
    assert list(aware.state.alerts) == ["backend:llm"]
