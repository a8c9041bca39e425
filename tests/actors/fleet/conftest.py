import pytest

from tests.actors.fleet.test_nats import Server


@pytest.fixture
def nats(tmp_path):
    server = Server(tmp_path / "nats")
    yield server
    server.kill()


@pytest.fixture
def serve(tmp_path, make, monkeypatch):
    servers = []

    def serve(settings):
        (tmp_path / "nats.conf").write_text(settings)
        servers.append(Server(tmp_path / "nats", "-c", tmp_path / "nats.conf"))
        return servers[0]

    monkeypatch.setenv("NATS_SECRET", "p")
    yield serve
    for server in servers:
        server.kill()
