import fcntl
import socket
import struct

import psutil
import pytest

from tests.agents.drivers import DRIVERS
from tests.agents.model import Model
from tests.launcher import write_launcher

SET_FLAGS, UP = 0x8914, 1


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    # A kernel with tunnel modules puts devices into each new namespace, but they are down.
    if any(each.isup for name, each in psutil.net_if_stats().items() if name != "lo"):
        pytest.exit("The agents must not reach a network: run `make test-agents`.", 2)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))


@pytest.fixture
def install(tmp_path, git):
    """Makes agents of one user, each with a model of its own."""
    models = []

    def install(name):
        models.append(Model())
        driver = DRIVERS[name](tmp_path / "home", git.path, models[-1])
        # Not the default, so that an MCP server which did not get it would use another store.
        driver.environ["XDG_STATE_HOME"] = str(tmp_path / "home/state")
        driver.ambient = write_launcher(tmp_path / "it's a bin")
        return driver

    yield install
    for model in models:
        model.shutdown()
        model.server_close()


@pytest.fixture
def bare(name, install):
    """The agent that the test's `name` names, before `ambient setup`."""
    return install(name)


@pytest.fixture
def agent(bare):
    return bare.set_up()
