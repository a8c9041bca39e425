import pytest

from tests.actors.loopback import Server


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
