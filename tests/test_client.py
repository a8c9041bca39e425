import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn

from ambient_awareness import InvalidEvent, Section, connect, events
from ambient_awareness.server import create_app

TOKEN = "a-token-for-these-tests"


@contextmanager
def serving(aware, port=0):
    listener = socket.create_server(("127.0.0.1", port))
    config = uvicorn.Config(
        create_app(aware, token=TOKEN), log_level="critical", timeout_graceful_shutdown=0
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


def test_it_says_when_the_server_is_gone_and_a_restart_loses_no_news(live, until):
    with serving(live()) as url:
        client = connect(url, TOKEN, timeout=20)
        for number in range(5):
            client.emit(events.Note(text=f"old {number}"))
        assert client.flush(20)
        spanning = client.turn("hello")
        assert "old 4" in spanning.context
    with client:
        until(lambda: client.briefing().data["stale"] == ["server"])
        client.emit(events.Note(text="while it was away"))
        with serving(live(), int(url.rpartition(":")[2])):
            until(lambda: "while it was away" in client.briefing().text)
            spanning.commit()
            assert client.flush(20)
            assert client.briefing().data["since_last_chat"] == ["while it was away"]
            assert client.briefing().data["stale"] == []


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
