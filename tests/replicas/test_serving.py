"""Servers, clients and async hosts on a store that does not hold every user in memory."""

import asyncio
import itertools
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

from ambient_awareness import connect
from ambient_awareness.events import Event, Note
from ambient_awareness.server import create_app
from ambient_awareness.service.http import messages
from tests.rigs.event_loops import watch_event_loops
from tests.rigs.postgres import Line, contents, sql

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def patient_turns(request, monkeypatch):
    """On a busy machine, a database that is there may still take half a second."""
    if "line" not in request.fixturenames:
        for module in ("actors.storage.lookup", "api.stored", "service.http.shared_turns"):
            monkeypatch.setattr(f"ambient_awareness.{module}.PATIENCE", 20)


@pytest.fixture
def serve(make, until):
    """Serves an app on loopback, and gives a client of it."""

    def serve(app):
        server = uvicorn.Server(
            uvicorn.Config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=1)
        )
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        until(lambda: server.started)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        headers = {"Authorization": "Bearer secret"}
        client = httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=30)
        return stack.enter_context(client)

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def server(make, serve):
    def server(store, **config):
        aware = make(store=store, clock=None, config=config)
        app = create_app(aware, "secret", profile_tokens={"customer": "held"})
        http = serve(app)
        http.aware, http.app = aware.start(), app
        return http

    return server


@pytest.fixture
def line(postgres):
    """Ask for it first, so that it outlasts the replicas."""
    with Line(postgres) as line:
        yield line


def tell(http, **event):
    assert http.post("/events", json={"kind": "note"} | event).status_code == 202


def begin(http, text="hello", user="ann", **fields):
    answer = http.post("/turns", json={"text": text, "user": user} | fields)
    assert answer.status_code == 201
    return answer.json()


def put_away(aware, user, until):
    names = (f"other{number}" for number in itertools.count())

    def is_away():
        aware.emit(Note(text="filler", user=next(names)))
        return aware.flush() and user not in aware.state.users

    until(is_away)


def kept_events(http, **query):
    """All that the feed has kept."""
    tell(http, text="the end", public=True)
    with http.stream("GET", "/events", params=query | {"after": 0}) as response:
        rows = itertools.takewhile(lambda row: "the end" not in row, response.iter_lines())
        return "\n".join(rows)


def test_a_turn_goes_on_at_any_server(server, database):
    one, two = server(database), server(database)
    tell(one, text="parcel sent", user="ann")
    turn = begin(one, facts={"Plan": "gold"}, sections=["notes", "facts", "interrupts", "recent"])
    assert "parcel sent" in turn["context"]
    path = f"/turns/{turn['id']}"
    assert two.post(f"{path}/update").json()["update"] == ""
    tell(one, kind="interrupt", id="hold", text="fraud hold", user="ann")
    assert "fraud hold" in two.post(f"{path}/update").json()["update"]
    assert one.post(f"{path}/update").json()["update"] == ""
    assert two.post(f"{path}/commit", json={"reply": "on its way"}).status_code == 204
    assert [each.post(f"{path}/commit").status_code for each in (one, two)] == [404, 404]
    assert two.aware.flush()
    text = one.get("/briefing.txt?user=ann").text
    assert "parcel sent" not in text and "fraud hold" not in text
    assert [each.reply for each in one.aware.state.users["ann"].exchanges] == ["on its way"]


def test_a_held_token_finds_only_its_own_turns_at_another_server(server, postgres):
    one, two = server(url := postgres.new_store()), server(url)
    held = {"Authorization": "Bearer held"}
    own = one.post("/turns", json={"text": "hi", "user": "bob"}, headers=held).json()
    codes = [
        two.post(f"/turns/{each['id']}/abort", headers=held).status_code
        for each in (begin(one), own, {"id": "no%00such"})
    ]
    assert codes == [404, 204, 404]


def test_a_turn_that_is_never_ended_leaves_the_database(make, serve, postgres, clock):
    aware = make(store=(url := postgres.new_store())).start()
    http = serve(create_app(aware, "secret"))
    old = begin(http)
    sql(url, "UPDATE ambient_open_turns SET expires_at = %s", clock.now())
    assert http.post(f"/turns/{old['id']}/update").status_code == 404
    new = begin(http)
    assert sql(url, "SELECT id FROM ambient_open_turns") == [(new["id"],)]


def test_while_the_database_is_away_a_turn_ends_where_it_began(line, server, until):
    one, two = server(url := line.new_store()), server(url)
    before = begin(one)
    line.open.clear()
    during = begin(one, user="bob")
    assert two.post(f"/turns/{before['id']}/commit").status_code == 503
    for turn in (before, during):
        assert one.post(f"/turns/{turn['id']}/commit", json={"reply": "yes"}).status_code == 204
    line.open.set()
    until(lambda: one.aware.flush())
    assert [one.aware.state.users[each].exchanges[0].reply for each in ("ann", "bob")] == [
        "yes"
    ] * 2


def test_a_client_works_through_a_balancer(server, serve, database):
    servers = server(database), server(database)
    tell(servers[0], text="before the other counted")
    servers += (server(database),)
    apps = itertools.cycle(each.app for each in servers)

    async def balancer(scope, receive, send):
        await next(apps)(scope, receive, send)

    heard = []
    with connect(str(serve(balancer).base_url), "secret", timeout=20) as client:
        client.subscribe(Note, lambda note: heard.append(note.text))
        for number in range(4):
            user, text = f"user{number}", f"parcel {number}"
            client.emit(Note(text=text, user=user))
            assert client.flush(20)
            assert heard[number:] == [text]
            with client.turn("where is it", user=user) as turn:
                assert text in turn.context
                turn.reply("here")
            assert client.flush(20)
            for each in servers:
                assert text not in each.aware.briefing(user).text
                assert [e.reply for e in each.aware.state.users[user].exchanges] == ["here"]
        assert client.status()["client"]["dropped"] == 0


@pytest.mark.parametrize("kept", ["turn", "event"])
def test_an_erasure_elsewhere_takes_what_a_server_keeps(server, make, postgres, until, kept):
    http = server(url := postgres.new_store(), max_users=2)
    tell(http, text="a refund", user="ann")
    turn = begin(http, facts={"Card": "a refund"}) if kept == "turn" else {"id": "0"}
    put_away(http.aware, "ann", until)
    assert "a refund" in http.get("/view?everyone").text
    assert make(store=url, clock=None).start().erase("ann")
    assert http.aware.flush()
    assert "a refund" not in http.get("/view?everyone").text
    assert "a refund" not in kept_events(http, user="ann")
    assert "a refund" not in contents(url)
    assert http.post(f"/turns/{turn['id']}/commit").status_code == 404


def test_a_user_who_is_put_away_is_served_as_any_other(server, any_store, until):
    http, heard = server(any_store, max_users=2), []
    http.aware.subscribe(Event, lambda event: heard.append(event.kind))
    turn = begin(http, "where is my parcel")
    assert http.post(f"/turns/{turn['id']}/commit").status_code == 204
    assert http.aware.flush()
    tell(http, text="the shop has moved", public=True)
    put_away(http.aware, "ann", until)
    assert "where is my parcel" in json.dumps(http.get("/view?everyone").json()["turns"])
    assert "the shop has moved" in kept_events(http, user="ann", profile="customer")
    assert "ann" not in http.aware.state.users
    tell(http, text="a refund", user="ann")
    assert http.aware.flush()
    told = kept_events(http, user="ann") + http.get("/view?everyone&samples").text + str(heard)
    assert "user_read" not in told and "put_away" not in told


def test_a_hook_tells_what_is_kept_for_its_user_who_is_put_away(server, any_store, until, tmp_path):
    http = server(any_store, max_users=2)

    def hook(conversation):
        call = {"moment": "prompt", "conversation": conversation}
        fields = {"call": call, "session": {}, "project": str(tmp_path), "environ": {}}
        fields |= {"profile": "coding", "keep_prompts": False, "knows_place": False}
        return http.post("/hook", json=fields).json()["text"]

    tell(http, kind="fact", name="Plan", text="gold", user="default")
    put_away(http.aware, "default", until)
    assert "gold" in hook("first")


def test_requests_that_wait_for_the_database_hold_up_no_turn(line, server, until, monkeypatch):
    monkeypatch.setattr("ambient_awareness.actors.runtime.loop._STORE_WAIT", 60)
    http, count = server(line.new_store()), messages.MOST_WAITING
    loop, waiting = http.aware.engine.loop, []
    wait = loop.wait_for_store
    monkeypatch.setattr(loop, "wait_for_store", lambda t: waiting.append(1) or wait(t))
    line.open.clear()
    with ThreadPoolExecutor(count) as pool:
        note = {"kind": "note", "text": "lunch"}
        posts = [pool.submit(http.post, "/events", json=note) for _ in range(count)]
        try:
            until(lambda: len(waiting) == count)
            assert http.get("/healthz").status_code == 200
            assert "out of date" in begin(http)["context"]
            assert not any(each.done() for each in posts)
        finally:
            line.open.set()


@pytest.fixture
def waits_on_a_loop(monkeypatch):
    return watch_event_loops(monkeypatch)


def test_no_route_waits_on_the_event_loop(line, server, waits_on_a_loop, monkeypatch):
    monkeypatch.setattr("ambient_awareness.actors.runtime.loop._STORE_WAIT", 0.1)
    http = server(line.new_store())
    path = f"/turns/{begin(http)['id']}"
    assert http.post("/erase", json={"user": "bob"}).json() == {"erased": True}
    line.open.clear()
    for route in ("/briefing?user=eve", "/briefing.txt", "/status", "/metrics", "/view", "/"):
        assert http.get(route).status_code == 200
    with http.stream("GET", "/events?user=eve&profile=customer") as response:
        next(response.iter_lines())
    posts = {"/explain": {}, "/recall": {"query": "x"}, f"{path}/update": {}, f"{path}/commit": {}}
    for route, body in (posts | {"/events": {"kind": "note", "text": "x"}}).items():
        assert http.post(route, json=body).status_code in (200, 204, 422, 503)
    line.open.set()
    assert waits_on_a_loop == []


def test_an_async_host_runs_on_while_the_database_is_silent(line, make, waits_on_a_loop):
    async def main():
        async with make(store=line.new_store(), clock=None) as aware:
            line.open.clear()
            erasing = asyncio.create_task(aware.aerase("bob"))
            async with aware.turn("hello", user="ann") as turn:
                assert "out of date" in turn.context
                assert "hello" not in await turn.aupdate()
            async with aware.inject([{"role": "user", "content": "hello"}], user="eve"):
                pass
            assert "out of date" in (await aware.abriefing("joe")).text
            assert await aware.arecall("hello", user="ann") == []
            assert not await aware.aflush(0.1)
            assert not erasing.done()
            line.open.set()
            await erasing

    asyncio.run(main())
    assert waits_on_a_loop == []


def test_an_async_hosts_waits_leave_its_threads_to_turns(line, make):
    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        async with make(store=line.new_store(), clock=None) as aware:
            line.open.clear()
            calls = aware.arecall("hello", user="ann"), aware.aflush(60), aware.aerase("bob")
            waits = [asyncio.create_task(each) for each in calls]
            await asyncio.sleep(0)
            async with aware.turn("hello", user="ann") as turn:
                assert "out of date" in turn.context
            are_waiting = not any(each.done() for each in waits)
            line.open.set()
            await asyncio.gather(*waits)
            assert are_waiting

    asyncio.run(main())


def test_once_one_turn_has_waited_in_vain_no_other_waits(line, server, until, monkeypatch):
    monkeypatch.setattr("ambient_awareness.actors.replica._POLL_WITHIN", 60)
    monkeypatch.setattr("ambient_awareness.actors.replica._WRITE_WITHIN", 60)
    http = server(line.new_store())
    tell(http, kind="fact", name="Plan", text="gold", user="ann")
    earlier, database = begin(http)["id"], http.aware.engine.storage.shared.database
    session, asked = database.session, []
    line.open.clear()
    try:
        assert "missing for now" in begin(http, user="bob")["context"]
        monkeypatch.setattr(database, "session", lambda t: asked.append(t) or session(t))
        assert "missing for now" in begin(http, user="eve")["context"]
        assert http.post(f"/turns/{earlier}/update").status_code == 200
        assert asked == []
    finally:
        line.open.set()
    until(lambda: "missing for now" not in http.aware.briefing("joe").text)


def test_a_customer_is_not_told_that_a_failed_database_is_still_being_read(line, make, until):
    with make(store=line.new_store(), clock=None) as aware:
        line.open.clear()
        line.cut()
        until(lambda: aware.status()["store"]["state"] == "failed")
        until(lambda: "out of date: store" in aware.briefing("ann", "customer").text)
        assert "still reading" not in aware.briefing("ann", "customer").text
        line.open.set()


def test_a_status_asks_no_database(postgres, make, monkeypatch):
    with make(store=postgres.new_store()) as aware:
        monkeypatch.setattr(aware.engine.reader.lookup, "page_for", pytest.fail)
        monkeypatch.setattr(aware.engine.reader.lookup, "is_current", lambda: False)
        assert aware.status()["store"]["state"] == "ok"


def test_an_outage_is_not_taken_for_an_empty_memory(line, server, until):
    http, asked = server(line.new_store()), {"query": "parcel", "user": "ann"}
    line.open.clear()
    line.cut()
    try:
        assert http.post("/recall", json=asked).status_code == 503
    finally:
        line.open.set()
    until(lambda: http.post("/recall", json=asked).json() == [])


def test_a_clients_turn_does_not_wait_for_a_write_that_cannot_be_made(
    line, server, until, monkeypatch
):
    monkeypatch.setattr("ambient_awareness.actors.runtime.loop._STORE_WAIT", 3600)
    monkeypatch.setattr("ambient_awareness.service.clients._PUBLISH_WAIT", 3600)
    monkeypatch.setattr("ambient_awareness.api.client.remote._PATIENCE", 3600)
    http = server(line.new_store())
    with connect(str(http.base_url), "secret", timeout=7200) as client:
        line.open.clear()
        line.cut()
        until(lambda: http.aware.status()["store"]["state"] == "failed")
        with ThreadPoolExecutor(1) as pool:
            try:
                for _ in range(2):
                    assert "out of date" in pool.submit(client.engage, "hi", user="ann").result(20)
                    client.emit(Note(text="parcel sent", user="ann"))
                assert not client.flush(0.1)
            finally:
                line.open.set()
        assert client.flush(30)
        assert "parcel sent" in client.engage("and now", user="ann")
