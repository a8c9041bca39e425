import socket
import threading

import httpx
import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

from ambient_awareness.server import create_app
from tests.service.http.alertmanager import Alertmanager


@pytest.fixture
def alertmanager(tmp_path, until):
    server = Alertmanager(tmp_path, until)
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture
def app(aware):
    return create_app(aware, token="secret", profile_tokens={"customer": "held", "ops": "on-call"})


@pytest.fixture
def http(app, until):
    """A client of the app, which is mounted under a prefix and served on loopback."""
    host = Starlette(routes=[Mount("/ambient", app)])
    server = uvicorn.Server(uvicorn.Config(host, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/ambient/"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        until(lambda: server.started)
        headers = {"Authorization": "Bearer secret"}
        with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=20) as client:
            yield client
        server.should_exit = True
        thread.join()


@pytest.fixture
def live(page, http):
    """The live page, signed in."""
    page.goto(f"{http.base_url}#token=secret")
    page.wait_for_selector("#link.live")
    yield page
    page.close()
