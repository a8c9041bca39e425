import pytest

from ambient_awareness.actors import jobs
from tests.actors.loopback import Server


@pytest.fixture
def jobs_are_awaited(monkeypatch):
    """The manual clock stands still until each job has ended, however busy the machine is."""
    monkeypatch.setattr(jobs, "_QUICK", 20)


@pytest.fixture
def serve():
    """Starts HTTP servers on the loopback interface, and stops them afterwards."""
    servers = []

    def serve(*arguments):
        servers.append(Server(*arguments))
        return servers[-1]

    yield serve
    for server in servers:
        server.stop()
