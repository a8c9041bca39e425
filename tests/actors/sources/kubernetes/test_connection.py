"""A server that restarts, and connections that are cut or die."""

import logging
import socket
import threading
from contextlib import suppress

import pytest

from ambient_awareness.actors.sources.kubernetes import api
from tests.rigs.cluster import crashing, pod, service

pytestmark = pytest.mark.slow

STALE = "Possibly out of date"


class Relay:
    """It passes bytes to a port while `is_open` is set, and else holds them, as a network may."""

    def __init__(self, target):
        self.is_open, self._target, self._sockets = threading.Event(), target, []
        self.is_open.set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while near := self.listener.accept()[0]:
                self.is_open.wait()
                far = socket.create_connection(("127.0.0.1", self._target))
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(65536)) and self.is_open.wait():
                sink.sendall(data)

    def cut(self, *more):
        sockets, self._sockets = self._sockets, []
        for each in (*more, *sockets):
            with suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def relay(cluster):
    yield (relay := Relay(cluster.port))
    relay.cut(relay.listener)
    relay.is_open.set()


@pytest.fixture(autouse=True)
def broken(shop):
    return shop.play(shop.create(pod("api")), crashing())


def listings(caplog, relay):
    return sum(f":{relay.port}/" in each and "/pods?limit=" in each for each in caplog.messages)


def test_a_watch_that_is_cut_goes_on_where_it_was(cluster, shop, watch, relay, broken, caplog):
    caplog.set_level(logging.INFO, "httpx2")
    seen = watch(cluster.table(shop.name, port=relay.port))
    relay.cut()
    shop.play(broken, crashing(restarts=4))
    seen.shows("4 restarts")
    assert listings(caplog, relay) == 1


def test_a_restart_clears_nothing_and_what_has_expired_is_listed_again(
    cluster, shop, look, watch, relay, caplog, monkeypatch
):
    monkeypatch.setattr(api, "TIMEOUT_S", 80)
    caplog.set_level(logging.INFO, "httpx2")
    # The second sleeps through it, and then asks for a version that the server has forgotten.
    awake, asleep = look(), watch(cluster.table(shop.name, port=relay.port))
    relay.is_open.clear()
    relay.cut()
    shop.create(service("api"))
    cluster.kill()
    try:
        awake.shows("cannot reach the API server", STALE)
        assert awake.problems().keys() == {"workload:pod/api"}
    finally:
        cluster.start_server()
    shop.delete("Pod", "api")
    shop.play(shop.create(pod("api")))
    relay.is_open.set()
    for each in (awake, asleep):
        each.shows("1 healthy")
        assert not each.problems()
    assert listings(caplog, relay) == 2
    assert sum(f":{relay.port}/api " in each for each in caplog.messages) == 1


def test_a_connection_that_has_silently_died_is_noticed(
    cluster, shop, watch, relay, broken, monkeypatch
):
    monkeypatch.setattr(api, "WATCH_S", 1)
    monkeypatch.setattr(api, "TIMEOUT_S", 1)
    seen = watch(cluster.table(shop.name, port=relay.port))
    seen.shows("crash-looping")
    relay.is_open.clear()
    shop.play(broken)
    seen.shows("the API server does not answer", STALE)
    assert seen.problems()
    monkeypatch.setattr(api, "TIMEOUT_S", 15)
    relay.is_open.set()
    seen.shows("1 healthy")


def test_stopping_ends_the_thread_though_the_server_is_silent(cluster, shop, watch, relay, until):
    seen = watch(cluster.table(shop.name, port=relay.port))
    relay.is_open.clear()
    seen.aware.stop()
    assert until(lambda: all("kubernetes" not in each.name for each in threading.enumerate()), 5)
