import json
import os
import socket
import ssl
import subprocess
import threading
from base64 import b64encode
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

from ambient_awareness.actors.runtime.http import Client
from tests.actors.loopback import Server
from tests.programs import program

LOGIN = f"Proxy-Authorization: Basic {b64encode(b'me:p@ss').decode()}"


@pytest.fixture
def site(monkeypatch):
    """Every name and address leads to this machine."""
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest: look_up("127.0.0.1", *rest))
    server = Server()
    yield server
    server.stop()


@pytest.fixture
def proxy(site, monkeypatch):
    """It wants a login, and passes all on to `site`. `heads` are the requests that it saw."""

    def pump(read, sink):
        with suppress(OSError, ValueError):
            while piece := read(1 << 16):
                sink.sendall(piece)
            sink.shutdown(socket.SHUT_WR)

    class Handler(StreamRequestHandler):
        def handle(self):
            head = b"".join(iter(self.rfile.readline, b"\r\n"))
            proxy.heads.append(head.decode())
            if LOGIN not in head.decode():
                self.wfile.write(b"HTTP/1.0 407 Who are you\r\n\r\n")
                return
            with socket.create_connection(("127.0.0.1", site.port)) as onward:
                if head.startswith(b"CONNECT"):
                    self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                else:
                    onward.sendall(head + b"\r\n")
                threading.Thread(target=pump, args=[self.rfile.read1, onward]).start()
                pump(onward.recv, self.connection)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.heads, proxy.address = [], f"127.0.0.1:{proxy.server_address[1]}"
        monkeypatch.setenv("HTTP_PROXY", f"http://me:p%40ss@{proxy.address}")
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        yield proxy
        proxy.shutdown()


def test_a_plain_request_goes_through_the_proxy(site, proxy):
    assert Client().request("http://a:b@shop.invalid:81/in?x=1", 20, b"{}").status == 200
    assert site.requests == [("http://shop.invalid:81/in?x=1", "Basic YTpi", b"{}")]
    assert "Host: shop.invalid:81" in proxy.heads[0]


@pytest.mark.slow
def test_tls_is_tunnelled_and_checked_against_the_site(site, proxy, monkeypatch, tmp_path):
    pem = tmp_path / "both.pem"
    words = "req -x509 -newkey rsa:2048 -nodes -subj /CN=x -addext subjectAltName=DNS:shop.invalid"
    command = [program("openssl"), *words.split(), "-out", pem, "-keyout", tmp_path / "key"]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, tmp_path / "key")
    site.stop()
    site.start(context)
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    monkeypatch.setenv("https_proxy", f"me:p%40ss@{proxy.address}")
    monkeypatch.setenv("KEY", "sesame")
    assert Client("KEY").request("https://shop.invalid/in", 20).status == 200
    assert site.requests == [("/in", "Bearer sesame", b"")]
    assert proxy.heads[0].startswith("CONNECT shop.invalid:443") and "sesame" not in proxy.heads[0]
    detail = Client("KEY").request("https://other.invalid/", 20).detail
    assert detail == "certificate not trusted, through the proxy"


@pytest.mark.parametrize(
    ("host", "exempt"),
    [
        *((host, "") for host in ("localhost", "app.localhost", "127.0.0.2", "[::1]", "0.0.0.0")),
        ("api.shop.invalid", "other.invalid, .shop.invalid"),
        ("shop.invalid", "shop.invalid:{port}"),
        ("shop.invalid", "*"),
        ("192.0.2.7", "localhost,192.0.2.0/24"),
    ],
)
def test_this_machine_and_exempt_hosts_are_asked_directly(site, proxy, monkeypatch, host, exempt):
    monkeypatch.setenv("NO_PROXY", exempt.format(port=site.port))
    assert Client().request(f"http://{host}:{site.port}/", 20)[:2] == (200, "HTTP 200")
    assert proxy.heads == []


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize(
    ("start", "detail"),
    [
        ("http://me:wrong@", "HTTP 407, through the proxy"),
        ("socks5://", "the proxy is not an http:// URL"),
    ],
)
def test_a_proxy_that_fails_is_named_and_never_gone_round(
    site, proxy, monkeypatch, scheme, start, detail
):
    monkeypatch.setenv(f"{scheme.upper()}_PROXY", start + proxy.address)
    assert Client().request(f"{scheme}://shop.invalid:{site.port}/", 20).detail == detail
    assert site.requests == []


@pytest.mark.slow
def test_a_daemon_uses_the_proxy_of_its_hook(site, proxy, git, ambient, until, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text('[backends]\nshop = "http://shop.invalid/ready"\n')
    given = {"hook_event_name": "SessionStart", "session_id": "one", "cwd": str(git.path)}
    env = os.environ | {"AMBIENT_CONFIG": str(config)}
    ambient("hook", "claude-code", input=json.dumps(given), cwd=git.path, env=env)
    until(lambda: site.requests)
    assert ambient("daemon", "status", cwd=git.path, env=env).returncode == 0
    assert {head.split()[1] for head in proxy.heads} == {"http://shop.invalid/ready"}
