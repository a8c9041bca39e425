import logging
import threading

import pytest
import urllib3

from ambient_awareness.actors.runtime.http import Client


def test_no_url_is_logged_and_the_hosts_own_requests_still_are(serve, caplog):
    caplog.set_level(logging.DEBUG)
    server = serve()
    server.headers["Bad Header"] = "which urllib3 warns of, with the URL"
    assert Client().request(f"{server.url}/sesame", 20).status == 200
    assert Client().request(f"{server.url}/sesame", 20, b"{}").status == 200
    server.stop()
    assert Client().request(f"{server.url}/sesame", 20).detail == "connection refused"
    assert caplog.text == ""
    server.start()
    urllib3.request("GET", f"{server.url}/own")
    assert "/own" in caplog.text


def test_only_so_much_of_a_reply_is_read_and_it_is_never_unpacked(serve):
    server = serve()
    server.routes["/"], server.headers["Content-Encoding"] = (200, "x" * 100), "gzip"
    answer = Client(keep=10).request(server.url, 20)
    assert (answer.body, answer.headers["content-encoding"]) == (b"x" * 10, "gzip")


@pytest.mark.parametrize("manner", ["hang", "drip"])
@pytest.mark.not_on_windows("under Wine, shutting a socket down wakes no thread that waits on it")
def test_an_abort_ends_the_request_and_its_thread_and_fails_the_next(manner, serve, until):
    server, client, before = serve(manner), Client(), set(threading.enumerate())
    threading.Thread(target=lambda: until(lambda: server.requests) and client.abort()).start()
    assert client.request(server.url, 60).status == 0
    until(lambda: "ambient request" not in {t.name for t in set(threading.enumerate()) - before})
    assert (client.request(server.url, 60).status, len(server.requests)) == (0, 1)


def test_a_key_that_no_header_can_hold_is_not_repeated(serve, monkeypatch):
    monkeypatch.setenv("KEY", "open\nsesame")
    assert Client("KEY").request(serve().url, 20).detail == "unusable URL or key"


@pytest.mark.slow
def test_urllib3_is_not_imported_until_a_request_is_configured(python, tmp_path):
    code = """
import sys
import ambient_awareness.actors.sources.weather
from ambient_awareness import Awareness
Awareness(sys.argv[1]).start(20).stop()
print("urllib3" in sys.modules)
"""
    assert python(code, tmp_path).stdout == "False\n"
