"""What is one user's, or an operator's, reaches nobody else by any route."""

import asyncio
import dataclasses
import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters, stdio_client
from pydantic import TypeAdapter

from ambient_awareness import Section, events
from ambient_awareness.events.codec import builtin_kinds
from ambient_awareness.events.entry import LIBRARY_ONLY
from ambient_awareness.renderers.profiles import PROFILES
from ambient_awareness.service.tools import TOOL_SECTIONS

MARKER = "zq7marker"
NOT_FREE_TEXT = {"user", "timezone", "local_time", "run"}
VALUES = {
    "backend_health": {"ok": False},
    "claim_answered": {"outcome": "void"},
    "commitment": {"starts_at": 1772719200},
    "note_held": {"until": 1772719200},
    "files_touched": {"paths": [f"{MARKER}.py"]},
    "goal": {"status": "at_risk"},
    "insight": {"severity": "critical"},
    "local_time": {"local_time": "2026-03-05T14:00:00+01:00"},
    "local_weather": {"celsius": 20},
    "departure_advised": {"leave_at": 1772717000, "arrive_at": 1772719200, "km": 5, "kmh": 30},
    "place_habits": {"habits": []},
    "memory": {"layers": {MARKER: 3}},
    "orchestrator": {"status": "critical"},
    "problem": {"severity": "critical"},
    "remediation": {"outcome": "failed"},
    "service_health": {"status": "critical"},
    "task": {"status": "running", "stall_after": 5},
    "turn_committed": {"read": 0},
    "alert_silenced": {"seconds": 600},
}


class Mail(events.Event):
    user: str
    subject: str


def marked_events():
    for kind, each in (builtin_kinds() | {"mail": Mail}).items():
        names = {field.name for field in dataclasses.fields(each)}
        if "user" in names and not issubclass(each, (*LIBRARY_ONLY, events.UserErased)):
            schema = TypeAdapter(each).json_schema()["properties"]
            texts = {
                name: f"{MARKER}-{kind}-{name}"
                for name, field in schema.items()
                for option in field.get("anyOf", [field])
                if option.get("type") == "string" and "enum" not in option
                if name not in NOT_FREE_TEXT
            }
            public = {"public": True} if "public" in names else {}
            yield {"kind": kind, "user": "ann"} | texts | public | VALUES.get(kind, {})


@pytest.fixture
def aware(make, tmp_path):
    mail = Section("Mail", [Mail], "", lambda _, e: e.subject, lambda v, now: v, per_user=True)
    return make(extensions=[mail], store=tmp_path / "store").start()


@pytest.fixture
def planted(aware, http, clock, until):
    """Ann has one of everything, with the alerts, advice, faults and pain that follow."""
    kinds = set()
    aware.subscribe(events.Event, lambda event: kinds.add(event.kind))

    @aware.investigator(match="*problem*")
    def advise(investigation):
        return f"{MARKER} advice"

    @aware.investigator
    def fail(investigation):
        raise ValueError(investigation.alert.text)

    @aware.remedy("*service_health*")
    def mend(alert):
        raise ValueError(alert.text)

    answer = http.post("events", json=list(marked_events()))
    assert answer.status_code == 202, answer.text
    for _ in range(5):
        clock.advance(30)
        aware.tick()
    follow = {"alert_escalated", "alert_resolved", "investigation_started", "remedy_started"}
    until(lambda: follow <= kinds)
    assert any("stalled" in each.text for each in aware.state.alerts.of("ann").values())
    for user in ("bob", "default"):  # A customer gets no public note from before they were seen.
        aware.engage("hello", user=user)
    aware.emit(events.Note(text="the end", public=True))
    aware.flush()


def streamed(http, last="the end", **options):
    options["params"] = options.get("params", {}) | {"after": "0"}
    with http.stream("GET", "events", **options) as response:
        found = []
        for line in response.iter_lines():
            if line.startswith("data: "):
                found.append(json.loads(line[6:]))
            if last in line:
                return found
    raise AssertionError("the stream ended")


def everything(aware, http, user):
    found = {"status": http.get("status").text}
    for profile in PROFILES:
        params = {"user": user, "profile": profile}
        answers = {
            path: http.get(path, params=params)
            for path in ("briefing", "briefing.txt", "metrics", "", "openapi.json")
        }
        answers["turn"] = turn = http.post("turns", json={"text": "hi"} | params)
        answers["update"] = http.post(f"turns/{turn.json()['id']}/update")
        answers["recall"] = http.post("recall", json={"query": MARKER, "user": user})
        found |= {f"{profile} {k}": each.raise_for_status().text for k, each in answers.items()}
        found[f"{profile} events"] = str(streamed(http, params=params))
        found[f"{profile} telemetry"] = aware.briefing(user, profile).telemetry
    return found


@pytest.mark.slow
def test_nothing_of_one_users_reaches_another_over_http(aware, http, planted):
    for user in ("bob", "default"):
        found = everything(aware, http, user)
        assert {name: text for name, text in found.items() if MARKER in text} == {}
        assert "ambient_alerts 0.0" in found["full metrics"]
        assert '"health":"UNKNOWN"' in found["full briefing"]
    own = everything(aware, http, "ann")
    for profile in PROFILES:
        assert all(MARKER in own[f"{profile} {each}"] for each in ("briefing", "turn", "events"))


def test_the_paths_that_a_turn_touched_are_only_in_its_users_stream(aware, http):
    with aware.turn("edit it", user="ann") as turn:
        turn.touched(f"{MARKER}.py")
    aware.emit(events.Note(text="the end"))
    for user in ("ann", "bob", "default"):
        assert (MARKER in str(streamed(http, params={"user": user}))) == (user == "ann")


@pytest.mark.slow
def test_no_documented_route_shows_the_id_that_signs_blocks(aware, http, planted):
    aware.engage("hello", user="bob")
    aware.emit(events.Note(text="later"))
    found = streamed(http, "later", params={"user": "bob"})
    assert {"configured", "turn_committed"} <= {each["kind"] for each in found}
    assert aware.state.runs[-1][0] not in str([found, everything(aware, http, "bob")])


@pytest.mark.slow
def test_a_customer_gets_no_advice_or_decision_on_their_own_problem(aware, http, planted):
    found = everything(aware, http, "ann")
    assert f"{MARKER} advice" in found["ops events"] and f"{MARKER} advice" in found["ops briefing"]
    for name, text in found.items():
        if name.startswith("customer") and "openapi" not in name:
            assert f"{MARKER} advice" not in text and "'kind': 'alert_" not in text, name


def test_a_customer_gets_no_field_that_their_briefing_does_not_show(aware, http):
    aware.engage("hello", user="bob")
    for event in (
        events.Problem(key="INT-key", text="late", public=True, source="INT-host"),
        events.Fact(name="Cart", text="3 items", user="bob", source="INT-host"),
        events.ServiceHealth(name="shop", status="healthy", detail="INT-node", public=True),
        events.Task(name="export", status="failed", detail="too large", user="bob"),
        events.Fact(name="password", text="INT-secret", user="bob"),
        events.Interrupt(id="INT-id", text="call us", user="bob"),
        events.Note(text="the end", key="INT-note", public=True, source="INT-host"),
    ):
        aware.emit(event)
    aware.flush()
    for profile in ("customer", "ops"):
        params = {"user": "bob", "profile": profile}
        data = http.get("briefing", params=params).json()
        reports = [each["reports"] for each in data["sections"].values()]
        assert "3 items" in str(reports) and "too large" in str(reports)
        for text in (str(streamed(http, params=params)), str(data)):
            assert all(each in text for each in ("late", "3 items", "too large", "call us"))
            assert ("INT-" in text) == (profile == "ops")


@pytest.mark.parametrize("seconds", [0, 60])
def test_a_customers_stream_has_no_news_from_before_they_were_seen(aware, http, clock, seconds):
    aware.emit(events.Note(text="early", public=True))
    aware.emit(events.Problem(key="a", text="over", public=True))
    aware.emit(events.ProblemCleared(key="a"))
    aware.emit(events.Problem(key="b", text="stands", public=True))
    aware.engage("hello", user="bob")
    aware.flush()
    clock.advance(seconds)
    aware.emit(events.Note(text="later", public=True))
    aware.emit(events.Fact(name="Last", text="the end", public=True))
    aware.flush()
    for user, texts in [("bob", ["stands", "later"]), ("stranger", ["stands"])]:
        found = streamed(http, params={"user": user, "profile": "customer"})
        assert [each["text"] for each in found] == [*texts, "the end"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "tools"),
    [
        (["--user=bob"], {"briefing", "status", "wait_for_news", *TOOL_SECTIONS}),
        (["--user=bob", "--profile=customer"], {"briefing", "recall", "wait_for_news"}),
        (["--user=ann", "--profile=customer"], {"briefing", "recall", "wait_for_news"}),
    ],
)
def test_mcp_tools_give_only_what_is_their_users(http, planted, tmp_path, words, tools):
    code = "from ambient_awareness.cli import main; main()"
    env = {"AMBIENT_URL": str(http.base_url), "AMBIENT_TOKEN": "secret", "HOME": str(tmp_path)}
    words = ["-c", code, "mcp", str(tmp_path), *words]
    env["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    arguments = {"recall": {"query": MARKER}, "commits_touching": {"path": "."}}
    arguments["wait_for_news"] = {"seconds": 0}

    async def talk():
        server = StdioServerParameters(command=sys.executable, args=words, env=env)
        async with asyncio.timeout(50), Client(stdio_client(server)) as client:
            offered = {each.name for each in (await client.list_tools()).tools}
            assert offered == tools
            answers = [await client.call_tool(name, arguments.get(name, {})) for name in tools]
            assert not any(each.is_error for each in answers)
            return str([answers, await client.read_resource("ambient://briefing")])

    assert (MARKER in asyncio.run(talk())) == ("--user=ann" in words)
