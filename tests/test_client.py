import asyncio
import copy
import os
import re
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest
import uvicorn
from starlette.applications import Starlette

from ambient_awareness import InvalidEvent, Section, connect, events
from ambient_awareness.api.client.outbox import Outbox
from ambient_awareness.conversation.blocks import _sign
from ambient_awareness.conversation.marks import reader_key
from ambient_awareness.integrations.common import activity
from ambient_awareness.renderers.profiles import FULL, Audience
from ambient_awareness.server import create_app
from ambient_awareness.service.tools import Caller, tools_for
from ambient_awareness.state.snapshot import dump_state
from ambient_awareness.testing import ManualClock

TOKEN = "a-token-for-these-tests"


@contextmanager
def serving(aware, port=0, app=None):
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # As `ambient serve` does.
    config = uvicorn.Config(
        app or create_app(aware, token=TOKEN), log_level="critical", timeout_graceful_shutdown=0
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()
        listener.close()


@pytest.fixture
def live(make):
    count = Section(
        "Count", [events.Note], 0, lambda n, e: n + 1, lambda n, now: n and f"{n} notes"
    )
    return lambda: make(clock=None, extensions=[count]).start()


def body(briefing):
    return briefing.text.partition("\n")[2]


def test_a_client_reads_emits_hears_recalls_and_erases(live):
    aware, heard = live(), []
    with serving(aware) as url, connect(url, TOKEN, timeout=20) as client:
        client.subscribe(events.Heartbeat, heard.append)
        client.emit(events.Note(text="shared"))
        client.emit({"kind": "heartbeat", "user": "ana", "lat": 35.8989, "lon": 14.5146})
        with pytest.raises(InvalidEvent, match="progress"):
            client.emit({"kind": "goal", "name": "x", "progress": 5})
        assert client.flush(20)
        assert "Count: 1 notes" in client.briefing("ana").text
        assert [(each.place, each.lat) for each in heard] == [("Valletta, Malta", None)]
        assert "shared" in client.engage("about walruses", user="ana")
        assert "shared" not in client.briefing("ana").text
        assert client.flush(20)
        assert body(client.briefing("ben")) == body(aware.briefing("ben"))
        assert [each.text for each in client.recall("walruses", user="ana")] == ["about walruses"]
        assert client.erase("ana")
        assert (client.recall("walruses", user="ana"), client.state.users) == ([], {})
        with pytest.raises(ConnectionError, match="refused the token"):
            connect(url, "wrong", timeout=20)


def port_of(url):
    return int(url.rpartition(":")[2])


@pytest.mark.slow
def test_it_says_when_the_server_is_gone_and_a_restart_loses_no_news(live):
    with serving(live()) as url:
        client = connect(url, TOKEN, timeout=20)
        for number in range(5):
            client.emit(events.Note(text=f"old {number}"))
        spanning = client.turn("hello")
        assert "old 4" in spanning.context
    with client:
        assert client.briefing().data["stale"] == ["server"]
        client.emit(events.Note(text="while it was away"))
        assert not client.flush(0.1)
        with serving(live(), port_of(url)):
            spanning.commit()
            assert not client.flush(20)  # The turn's message was never known to be stored.
            assert client.flush(20)
            assert client.briefing().data["since_last_chat"] == ["while it was away"]
            assert client.briefing().data["stale"] == []


def test_a_turn_sees_what_its_client_has_just_emitted_and_drained(live):
    with serving(live()) as url, connect(url, TOKEN, timeout=20) as client:
        for number in range(10):
            client.emit(events.Note(text=f"item-{number}", user="ann"))
            with client.turn("hello", user="ann") as turn:
                assert re.findall(r"item-\d", turn.context) == [f"item-{number}"]
                client.emit(events.Interrupt(id="x", text=f"stop {number}", user="ann"))
                assert f"stop {number}" in turn.update()
                assert turn.update() == ""


@pytest.mark.slow
@pytest.mark.parametrize("has_met_it", [True, False])
def test_while_the_server_is_away_a_turn_goes_on_and_nothing_is_voided(make, tmp_path, has_met_it):
    messages = [{"role": "user", "content": "Where is my order?"}]
    aware = make(clock=None, store=tmp_path, config={"profile": "customer"}).start()
    with serving(aware) as url:
        client = connect(url, TOKEN, timeout=20)
        client.emit(events.Fact(name="Plan", text="gold", user="ann"))
        with client.inject(messages, user="ann") as turn:
            mark = turn.mark
        assert client.flush(20)
    if not has_met_it:
        client.close()
        client = connect(url, TOKEN, timeout=20)
    messages += {"role": "assistant", "content": "Soon."}, {"role": "user", "content": "Walruses?"}
    before = copy.deepcopy(messages)
    with client:
        client.emit(events.Note(text="A-1 lost", user="ann"))
        with client.inject(messages, user="ann") as turn:
            turn.reply("No.")
        assert messages == before
        with client.turn("", user="ann", since=mark, human=False) as turn:
            assert (turn.context, turn.quiet, turn.update(), turn.mark) == ("", True, "", mark)
        assert body(client.briefing("ann")) == ""
        with serving(aware, port_of(url)):
            messages += {"role": "assistant", "content": "No."}, {"role": "user", "content": "So?"}
            with client.inject(messages, user="ann"):
                assert "A-1 lost" in str(messages[-1])
            assert [each.reply for each in client.recall("walruses", user="ann")] == ["No."]
    assert str(messages).count("gold") == 1 and "No longer" not in str(messages)


def test_a_server_that_hangs_holds_up_one_turn_and_not_the_next_nor_a_tool():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with connect(url, TOKEN, timeout=0.05) as client:
            for _ in range(3):
                assert client.turn("hello", human=False).context == ""
            recall = tools_for(client, lambda: Caller("ann"))[0]
            assert recall("walruses") == "That cannot be looked up just now."
            assert "in time" in client.status()["client"]["faults"]["server"]
            listener.setblocking(False)
            asked = []
            with suppress(BlockingIOError):
                while True:
                    with listener.accept()[0] as link:
                        link.setblocking(True)
                        asked += re.findall(rb"/operations/(look|tool)", link.recv(100))
    assert asked == [b"look"]


def test_an_event_that_is_not_delivered_is_counted_logged_and_fails_the_flush(live, caplog):
    with serving(live()) as url, connect(url, TOKEN, timeout=20) as client:
        for event in ({"kind": "unheard_of"}, {"kind": "other", "text": "x" * 1_000_000}):
            client.emit(event)
            assert not client.flush(20)
            client.emit(events.Note(text="fine"))
            assert client.flush(20)
        assert client.status()["client"]["dropped"] == 2
    client.emit(events.Note(text="too late"))
    assert client.engine.status()["dropped"] == 3
    assert all(each in caplog.text for each in ("unheard_of", "bytes", "closed"))


@pytest.mark.slow
def test_an_event_from_before_an_erasure_does_not_bring_the_user_back(make, tmp_path):
    with serving(aware := make(clock=None, store=tmp_path).start()) as url:
        client = connect(url, TOKEN, timeout=20)
    with client:
        for user in ("annabel", "bob"):
            client.emit(events.Fact(name="Plan", text="gold", user=user))
            client.engage("hello", user=user)
        assert aware.erase("annabel")
        aware.stop()
        with serving(aware := make(clock=None, store=tmp_path).start(), port_of(url)):
            assert not client.flush(20)
            assert list(aware.state.users) == ["bob"]
            assert not any(b"annabel" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())
            client.emit(events.Fact(name="Plan", text="silver", user="annabel"))
            assert "silver" in client.briefing("annabel").text


def test_a_server_of_another_version_is_refused(live, monkeypatch):
    monkeypatch.setattr("ambient_awareness.api.client.transport.__version__", "9.9.9")
    with serving(live()) as url, pytest.raises(ConnectionError, match=r"9\.9\.9"):
        connect(url, TOKEN, timeout=20)
    with serving(None, app=Starlette()) as url, pytest.raises(ConnectionError, match="version"):
        connect(url, TOKEN, timeout=20)


def test_an_async_turn_asks_on_another_thread(live):
    async def take_turn(client):
        other_task = asyncio.create_task(asyncio.sleep(0))
        async with client.inject([{"role": "user", "content": "hello"}]) as turn:
            return other_task.done() and "System:" in turn.context

    with serving(live()) as url, connect(url, TOKEN, timeout=20) as client:
        assert asyncio.run(take_turn(client))


def test_a_late_subscriber_hears_the_escalations_that_stand(make, until):
    aware, first, second = make(clock=None).start(), [], []
    aware.emit(events.Problem(key="db", text="db is down", severity="critical"))
    until(lambda: aware.tick() or aware.state.alerts["db"].state == "escalated")
    with serving(aware) as url, connect(url, TOKEN, timeout=20) as client:
        client.subscribe(events.AlertEscalated, first.append)
        client.subscribe(events.AlertEscalated, second.append)
        assert client.flush(20)
        client.close()
        assert client.flush(20)  # It does not wait for a stream that it has closed.
    assert [[each.key for each in heard] for heard in (first, second)] == [["db"], ["db"]]


@pytest.mark.slow
def test_preloaded_gunicorn_workers_share_one_loop_and_lose_no_news(live, pytestconfig):
    aware = live()
    with serving(aware) as url, socket.create_server(("127.0.0.1", 0)) as listener:
        options = [
            "--workers=3",
            "--preload",
            f"--bind=fd://{listener.fileno()}",
            "gunicorn_app:app",
        ]
        workers = subprocess.Popen(
            [sys.executable, "-B", "-m", "gunicorn", *options],
            cwd=pytestconfig.rootpath / "examples",
            env=os.environ | {"AMBIENT_URL": url, "AMBIENT_TOKEN": TOKEN},
            pass_fds=[listener.fileno()],
        )
        address, told = f"http://127.0.0.1:{listener.getsockname()[1]}/", set()
        try:
            with httpx.Client(trust_env=False, timeout=30) as web:
                for number in range(2000):
                    if number < 20:
                        aware.emit(events.Note(text=f"item-{number}"))
                    told.update(re.findall(r"item-\d+", web.post(address, content="hello").text))
                    if len(told) == 20 and "item" not in aware.briefing().text:
                        break
        finally:
            workers.terminate()
            workers.wait()
    assert told == {f"item-{number}" for number in range(20)}
    assert "item" not in aware.briefing().text


def test_a_client_lists_a_sections_reports_as_the_server_does(make):
    notes = Section(
        "Log", [events.Note], (), lambda v, e: (*v, e), lambda v, now: len(v), reports=list
    )
    aware = make(clock=None, extensions=[notes]).start()
    with serving(aware) as url, connect(url, TOKEN) as client:
        for event in (events.Note(text="one"), events.Note(text="two"), events.Goal(name="g")):
            client.emit(event)
            assert client.flush()
        listed = client.briefing().data["sections"]["log"]
    assert [each["text"] for each in listed["reports"]] == ["one", "two"]
    assert listed == aware.briefing().data["sections"]["log"]


@pytest.mark.slow
def test_a_history_goes_from_client_to_client_and_over_a_restart(make, tmp_path):
    messages = [{"role": "user", "content": "Where is my order?"}]

    def call(url, event, *more):
        with connect(url, TOKEN, timeout=20) as client:
            client.emit(event)
            assert asyncio.run(client.aflush(20))
            messages.extend(more)
            with client.inject(messages, user="ann", profile="customer"):
                pass
            assert client.flush(20)
        return str(messages[-1])

    aware = make(clock=None, store=tmp_path).start()
    with serving(aware) as url:
        aware.emit(events.Fact(name="Plan", text="gold", user="ann"))
        assert "A-1 shipped" in call(url, events.Note(text="A-1 shipped", user="ann"))
        hold = events.Interrupt(id="hold", text="fraud hold", user="ann", priority="critical")
        result = {"role": "tool", "tool_call_id": "1", "content": "found"}
        assert "fraud hold" in call(url, hold, {"role": "assistant", "content": ""}, result)
        assert not re.search("shipped|fraud", aware.briefing("ann", "customer").text)
    aware.stop()
    with serving(aware := make(clock=None, store=tmp_path).start()) as url:
        more = {"role": "assistant", "content": "Held."}, {"role": "user", "content": "And now?"}
        assert "A-1 lost" in call(url, events.Note(text="A-1 lost", user="ann"), *more)
    history = str(messages)
    assert [history.count(each) for each in ("gold", "A-1 shipped", "fraud hold")] == [1, 1, 1]
    assert not any(run in history for run, _ in aware.state.runs)


def test_a_client_approves_acknowledges_and_silences_what_is_one_users(live, until):
    aware, mended = live(), []
    aware.remedy("card", auto=False, name="mend")(lambda alert: mended.append(alert.user))
    with serving(aware) as url, connect(url, TOKEN, timeout=20) as client:
        for user in ("ann", "bob"):
            client.emit(events.Problem(key="card", text=f"declined for {user}", user=user))
        until(lambda: len(client.state.fixes) == 2)
        with pytest.raises(ValueError, match="no remedy is waiting"):
            client.approve("none")
        client.approve(next(each.id for each in client.state.fixes.values() if each.user == "ann"))
        assert until(lambda: mended) == ["ann"]
        client.acknowledge("card", 600, user="bob")
        client.silence("late", 600, user="bob")
        for user in ("ann", "bob"):
            client.emit(events.Problem(key="late", text="running late", user=user))
        assert client.flush(20)
        acknowledged = [e.user for e in aware.state.alerts.values() if e.acknowledged_until]
        assert acknowledged == ["bob"]
        news = [str(client.briefing(user).data["since_last_chat"]) for user in ("ann", "bob")]
        assert ["running late" in each for each in news] == [True, False]


class Unread(events.Event):
    user: str
    count: int


@pytest.mark.slow
def test_sections_of_one_user_and_expiry_reach_a_client(make, until):
    def line(count, now):
        return f"{count} unread" if count else None

    inbox = Section("Inbox", [Unread], 0, lambda _, event: event.count, line, per_user=True)
    aware = make(clock=None, extensions=[inbox]).start()
    with serving(aware) as url, connect(url, TOKEN, timeout=20) as client:
        client.emit({"kind": "unread", "user": "ann", "count": 12})
        client.emit(events.Fact(name="Driver", text="in 10 minutes", user="ann", ttl=3))
        assert client.flush(20)
        assert "in 10 minutes" in client.briefing("ann").text
        until(lambda: "in 10 minutes" not in client.briefing("ann").text)
        for profile in ("full", "customer"):
            assert "Inbox: 12 unread" in client.briefing("ann", profile).text
            assert "Inbox" not in client.briefing("bob", profile).text
        assert client.erase("ann")
        assert "Inbox" not in client.briefing("ann").text


def test_a_typed_block_is_removed_when_no_server_has_given_a_key():
    text, parts = "Alerts: none", "~0~0"
    signature = _sign("", reader_key(Audience("ann", FULL)), text, parts)
    typed = f"<awareness>\n{text}\n#{signature}~{parts}\n</awareness>"
    content = [{"type": "text", "text": each} for each in ("hello", typed)]
    messages = [{"role": "user", "content": content}]
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound.getsockname()[1]}"
        with connect(url, TOKEN) as client, client.inject(messages, user="ann"):
            assert "hello" in str(messages) and "<awareness>" not in str(messages)


def test_a_client_whose_clock_is_behind_is_not_taken_for_late(make):
    aware = make(clock=ManualClock(time.time() + 3600)).start()
    aware.emit(events.Problem(key="db", text="db is down"))
    with serving(aware) as url, connect(url, TOKEN, timeout=20) as client:
        client.emit(events.ProblemCleared(key="db", at=time.time()))
        assert client.flush(20) and aware.state.alerts
        client.emit(events.ProblemCleared(key="db"))
        assert client.flush(20) and not aware.state.alerts


def test_an_erasure_that_comes_in_the_middle_of_a_batch_leaves_nothing(make, monkeypatch):
    aware = make(clock=None).start()
    validate, erased = aware.engine.entry.validate, []

    def erase_at_bobs(given, **options):
        if isinstance(given, dict) and given.get("user") == "bob" and not erased:
            erased.append(aware.erase("ann"))
        return validate(given, **options)

    monkeypatch.setattr(aware.engine.entry, "validate", erase_at_bobs)
    port = free_port()
    with connect(f"http://127.0.0.1:{port}", TOKEN, timeout=20) as client:
        for user in ("ann", "bob", "ann"):
            client.emit(events.Fact(name="Plan", text="gold", user=user))
        with serving(aware, port):
            assert not client.flush(20)
    assert (erased, list(aware.state.users)) == ([True], ["bob"])


@pytest.mark.parametrize("through_client", [True, False])
def test_a_tool_call_that_ends_after_an_erasure_does_not_bring_the_user_back(live, through_client):
    aware = live()
    with serving(aware) as url, connect(url, TOKEN, timeout=20) as client:
        host = client if through_client else aware
        with activity(host, "helper", "search", "ann"), activity(host, "helper", "read", "ann"):
            assert host.flush(20) and "running search" in aware.briefing("ann").text
            assert aware.erase("ann")
        assert host.flush(20) and "ann" not in re.findall(r"\w+", str(dump_state(aware.state)))
        with activity(host, "helper", "write", "ann"):
            assert host.flush(20) and "running write" in aware.briefing("ann").text


def test_a_slow_answer_does_not_date_the_next_event_before_an_erasure(live, monkeypatch):
    aware, start = live(), Outbox.__init__

    def over_a_slow_link(outbox, send, losses):
        start(outbox, lambda body: (send(body), time.sleep(0.2))[0], losses)

    monkeypatch.setattr(Outbox, "__init__", over_a_slow_link)
    with serving(aware) as url, connect(url, TOKEN, timeout=20) as client:
        client.emit(events.Note(text="before", user="ann"))
        assert client.flush(20) and aware.erase("ann")
        client.emit(events.Note(text="after", user="ann"))
        assert client.flush(20) and "after" in aware.briefing("ann").text


@pytest.mark.slow
def test_the_servers_stream_is_open_only_while_something_listens(live, until):
    aware, heard = live(), []
    app = create_app(aware, token=TOKEN)
    streams = app.state.streams.open
    with serving(aware, app=app) as url, connect(url, TOKEN, timeout=20) as client:
        first, last = (client.subscribe(events.Note, heard.append) for _ in range(2))
        first()
        client.emit(events.Note(text="one"))
        assert client.flush(20) and len(streams) == 1
        last()
        until(lambda: not streams)
        client.emit(events.Note(text="for nobody"))
        assert client.flush(20)

        stream = client.stream(events.Note)
        client.subscribe(events.Note, heard.append)()
        client.emit(events.Note(text="two"))
        assert client.flush(20)
        heard.append(asyncio.run(anext(stream)))
        del stream
        client.emit(events.Note(text="for nobody"))
        until(lambda: not streams)
        assert client.flush(20) and client.status()["client"]["dropped"] == 0
    assert [each.text for each in heard] == ["one", "two"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.parametrize("flush", [lambda c: c.flush(20), lambda c: asyncio.run(c.aflush(20))])
def test_the_flush_of_another_thread_does_not_hide_a_loss(live, flush):
    with serving(live()) as url, connect(url, TOKEN, timeout=20) as client:
        client.emit({"kind": "unheard_of"})
        with ThreadPoolExecutor(1) as other:
            assert not other.submit(client.flush, 20).result()
        assert [flush(client), flush(client)] == [False, True]


@pytest.mark.slow
def test_a_restart_fails_no_flush_when_the_turns_before_it_were_flushed(live):
    with serving(live()) as url:
        client = connect(url, TOKEN, timeout=20)
        client.engage("hello", user="ann")
        assert client.flush(20)
    with client, serving(live(), port_of(url)):
        client.engage("hello", user="ann")
        assert client.flush(20)


@pytest.mark.slow
def test_what_a_subscriber_missed_is_counted_and_fails_the_flush(live):
    aware, heard = live(), []
    app = create_app(aware, token=TOKEN)
    with serving(aware, app=app) as url:
        client = connect(url, TOKEN, timeout=20)
        client.subscribe(events.Note, heard.append)
        client.emit(events.Note(text="heard"))
        assert client.flush(20)
    aware.emit(events.Note(text="missed"))
    assert aware.flush()
    with client, serving(aware, port_of(url), app):
        assert [client.flush(20), client.flush(20)] == [False, True]
        assert client.status()["client"]["dropped"] >= 1
    assert [each.text for each in heard] == ["heard"]


@pytest.mark.slow
def test_a_client_that_starts_first_learns_the_settings_before_its_first_turn(make, until):
    port = free_port()
    aware = make(clock=None, config={"default_user": "dana"}).start()
    with connect(f"http://127.0.0.1:{port}", TOKEN, timeout=20) as client, serving(aware, port):
        until(lambda: client.engine.knows_server)
        client.emit(events.Note(text="A-1 shipped", user="dana"))
        assert "A-1 shipped" in client.engage("about walruses")
        assert "A-1 shipped" not in client.engage("hello")
        assert [each.text for each in client.recall("walruses")] == ["about walruses"]


@pytest.mark.slow
def test_a_history_with_more_blocks_than_a_request_holds_is_still_told_each_thing_once(live):
    def say(messages):
        messages.append({"role": "user", "content": "So?"})
        with client.inject(messages, user="ann", profile="customer"):
            told = str(messages[-1])
            messages.append({"role": "assistant", "content": "Yes."})
        return told

    with serving(live()) as url, connect(url, TOKEN, timeout=20) as client:
        client.emit(events.Note(text="A-1 shipped", user="ann"))
        say(messages := [])
        messages *= 6000
        client.emit(events.Note(text="A-2 lost", user="ann"))
        assert re.findall(r"A-\d", say(messages)) == ["A-2"]
        assert "awareness" not in say(messages)


@pytest.mark.parametrize("timeout", [0, -1, float("inf"), float("nan")])
def test_a_timeout_that_no_turn_could_keep_is_refused(timeout):
    with pytest.raises(ValueError, match="timeout"):
        connect(f"http://127.0.0.1:{free_port()}", TOKEN, timeout=timeout)


def test_what_an_awareness_takes_a_client_takes(live):
    with serving(live()) as url, connect(url, TOKEN, timeout=20) as client:
        assert "System:" in client.turn("hello", human=None).context
        recall = tools_for(client, lambda: Caller("ann"))[0]
        assert recall("\ud800" + "z " * 600_000) == "Nothing is remembered about that."


@pytest.mark.slow
def test_many_threads_on_one_client_log_nothing(live, caplog):
    app, everyone = create_app(live(), token=TOKEN), asyncio.Barrier(40)

    async def all_at_once(scope, receive, send):
        if scope.get("path") == "/operations/look":
            await everyone.wait()
        await app(scope, receive, send)

    with (
        serving(None, app=all_at_once) as url,
        connect(url, TOKEN, timeout=20) as client,
        ThreadPoolExecutor(40) as threads,
    ):
        assert all(threads.map(lambda user: client.engage("hello", user=user), range(40)))
    assert caplog.text == ""


def test_the_state_has_the_values_of_the_sections_that_the_client_knows(make):
    inbox = Section("Inbox", [Unread], 0, lambda _, e: e.count, lambda n, now: "", per_user=False)
    aware = make(clock=None, extensions=[inbox]).start()
    with serving(aware) as url, connect(url, TOKEN, timeout=20, extensions=[inbox]) as client:
        client.emit({"kind": "unread", "user": "ann", "count": 12})
        assert client.flush(20) and inbox.value(client.state) == 12
