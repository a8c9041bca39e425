"""Connections that send nothing take neither the daemon's descriptors nor its threads."""

import socket
from contextlib import ExitStack, suppress

import psutil
import pytest

from ambient_awareness.service.daemon import arrivals

LIMITED = """
import resource, sys
from ambient_awareness.link.daemon import Daemon
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
assert Daemon(sys.argv[1], sys.argv[2:], wait=30, is_keeper=True, may_start=True).ask("status", {})
"""


@pytest.mark.slow
@pytest.mark.not_on_windows("Windows has no limit on descriptors")
def test_a_hook_is_answered_among_260_silent_connections(project, python):
    assert python(LIMITED, project.store, project.path).returncode == 0
    daemon = psutil.Process(project.status()["pid"])
    with ExitStack() as stack:
        for _ in range(260):
            stack.enter_context(project.connect())
        assert project.status()["pid"] == daemon.pid
        assert daemon.num_fds() < 128 and daemon.num_threads() < 128
        (project.path / "fresh.txt").write_text("new\n")
        assert "fresh.txt" in project.hook()
        assert project.status()["pid"] == daemon.pid


@pytest.mark.slow
def test_a_request_that_trickles_is_cut_off(project, until):
    project.start()
    with project.connect() as link:

        def is_cut_off():
            with suppress(ConnectionError):
                return not link.send(b" ")
            return True

        until(is_cut_off)


@pytest.mark.not_on_windows("Windows discards what a socket holds when it is shut down")
@pytest.mark.parametrize("is_whole", [True, False])
def test_a_whole_request_is_still_read_when_it_has_to_make_room(monkeypatch, is_whole):
    monkeypatch.setattr(arrivals, "MAX_AWAITED", 1)
    monkeypatch.setattr(arrivals, "PATIENCE", 0)
    waiting, (ours, theirs) = arrivals.Arrivals(), socket.socketpair()
    with ours, theirs:
        waiting.add(ours)
        theirs.sendall(b"{}" if is_whole else b"{")
        waiting.add(theirs)
        assert waiting.read(ours) == ({} if is_whole else None)
