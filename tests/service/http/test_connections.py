"""A real server with 256 descriptors, and clients that keep it waiting."""

import os
import select
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a limit on descriptors")

SERVE = """
import resource, sys
from ambient_awareness.cli import main
from ambient_awareness.service.http import connections
connections.PATIENCE = float(sys.argv.pop())
resource.setrlimit(resource.RLIMIT_NOFILE, (256, int(sys.argv.pop())))
main()
"""
HEAD = b" HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer secret\r\n"
UNFINISHED = {
    "nothing": b"",
    "head": b"GET /healthz" + HEAD + b"X-Slow: ",
    "body": b"POST /events" + HEAD + b"Content-Length: 99999\r\n\r\n",
    "refused body": b"POST /events HTTP/1.1\r\nHost: x\r\nContent-Length: 99999\r\n\r\n",
    "second request": b"GET /healthz" + HEAD + b"\r\nGET /",
}
STREAM = b"GET /events" + HEAD + b"\r\n"


class Served:
    def __init__(self, stack, url, process):
        self._stack, self.process = stack, psutil.Process(process.pid)
        headers = {"Authorization": "Bearer secret"}
        client = httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=20)
        self.http = stack.enter_context(client)

    def connect(self, sent):
        link = socket.create_connection(("127.0.0.1", self.http.base_url.port), 20)
        self._stack.enter_context(link).sendall(sent)
        return link


@pytest.fixture
def start(tmp_path, git, until):
    def start(patience=600, hard_limit=256):
        store = tmp_path / "store"
        words = ["serve", git.path, "--port=0", "--store", store, str(hard_limit), str(patience)]
        env = os.environ | {"AMBIENT_TOKEN": "secret"}
        with (tmp_path / "log").open("w") as log:
            process = subprocess.Popen([sys.executable, "-c", SERVE, *words], env=env, stderr=log)
        stack.enter_context(process)
        stack.callback(process.kill)
        until(lambda: (store / "server").exists() or process.poll() is not None)
        return Served(stack, (store / "server").read_text().strip(), process)

    with ExitStack() as stack:
        yield start


def hear(link, wanted):
    heard = b""
    while wanted not in heard:
        heard += (piece := link.recv(1 << 16))
        assert piece, heard
    return heard


@pytest.mark.slow
def test_waiting_connections_leave_room_for_requests_and_sources(start, git, until, tmp_path):
    served = start()
    hear(stream := served.connect(STREAM), b"retry:")
    for number, sent in enumerate(UNFINISHED.values()):
        served.process.suspend()  # So that they all wait to be accepted at once.
        for _ in range(260 if number == 0 else 130):
            served.connect(sent)
        served.process.resume()
        assert served.http.get("/healthz", headers={"Connection": "close"}).status_code == 200
        assert served.process.num_fds() < 192
    (git.path / "fresh.txt").write_text("new\n")
    until(lambda: "fresh.txt" in served.http.get("/briefing.txt").text)
    served.http.post("/events", json={"kind": "note", "text": "lunch"})
    hear(stream, b"lunch")
    assert not served.http.get("/status").json()["faults"]
    log = (tmp_path / "log").read_text()
    assert log.count("over 128 connections") == 1
    assert "Traceback" not in log and "open files" not in log


@pytest.mark.slow
def test_a_request_that_trickles_is_cut_off_and_an_older_stream_is_not(start, until):
    served = start(patience=3)
    hear(stream := served.connect(STREAM), b"retry:")
    links = {name: served.connect(sent) for name, sent in UNFINISHED.items()}

    def is_open(name):
        with suppress(ConnectionError):
            if name != "nothing":
                links[name].send(b"x")
            return not select.select([links[name]], [], [], 0)[0] or links[name].recv(4096)
        return False

    until(lambda: not [name for name in links if is_open(name)])
    served.http.post("/events", json={"kind": "note", "text": "lunch"})
    hear(stream, b"lunch")


@pytest.mark.slow
def test_a_slow_upload_gets_more_time_unless_it_was_refused(start, until):
    served, size = start(patience=4), 1 << 20
    length = b"Content-Length: %d\r\n\r\n" % size
    upload = served.connect(b"POST /events" + HEAD + length)
    refused = served.connect(b"POST /events HTTP/1.1\r\nHost: x\r\n" + length)
    hear(refused, b"bearer token")
    rest = bytearray(b'{"kind": "note", "text": "lunch"}'.rjust(size))

    def is_refused_one_cut_off():
        upload.sendall(piece := rest[:400])
        del rest[:400]
        with suppress(ConnectionError):
            refused.sendall(piece)
            return False
        return True

    until(is_refused_one_cut_off)
    assert rest
    upload.sendall(rest)
    until(lambda: "lunch" in served.http.get("/briefing.txt").text)


@pytest.mark.slow
def test_streams_cannot_take_every_connection(start, until):
    served = start()
    streams = [served.connect(STREAM) for _ in range(96)]
    for each in streams:
        hear(each, b"retry:")
    for path in ("/events", "/events?user=ann"):
        with served.http.stream("GET", path) as refused:
            assert refused.status_code == 503
            assert b"its limit of 96 open streams" in refused.read()
    assert served.http.get("/healthz").status_code == 200
    streams[0].close()
    until(lambda: served.connect(STREAM).recv(12).endswith(b"200"))


@pytest.mark.slow
def test_a_low_soft_limit_is_raised(start):
    served = start(hard_limit=1024)
    for _ in range(200):
        hear(served.connect(STREAM), b"retry:")
