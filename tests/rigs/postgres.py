"""A real PostgreSQL in a scratch folder, PgBouncer for in front of it, and a line to cut."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.programs import MACHINE_PATH

PASSWORD = "tangerine-Harbour7"
# Debian keeps the server's programs off the PATH.
SERVERS = ("postgres", *sorted(glob.glob("/usr/lib/postgresql/*/bin/postgres"), reverse=True))
# Both refuse to run as root.
_OWNER = {"user": "nobody"} if os.name == "posix" and os.geteuid() == 0 else {}


def find(*names):
    return next(filter(None, (shutil.which(each, path=MACHINE_PATH) for each in names)), None)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class _Server:
    """As a context manager, it runs until the block ends."""

    def __init__(self):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="ambient-pg-")), _free_port()
        if _OWNER:
            shutil.chown(self.folder, **_OWNER)

    def url(self, schema=None):
        url = f"postgresql://shop:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        return f"{url}?schema={schema}" if schema else url

    def new_store(self):
        """The URL of an empty store."""
        return self.url(f"s{os.urandom(6).hex()}")

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, cwd=self.folder, **_OWNER
            )
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
                return self
            time.sleep(0.02)
        raise RuntimeError(f"{self.command[0]} did not start: {(self.folder / 'log').read_text()}")

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        self.process.wait(60)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT if isinstance(self, Postgres) else signal.SIGKILL)
        shutil.rmtree(self.folder)


class Postgres(_Server):
    """`stop(signal.SIGQUIT)` is a crash. Unless it is `durable`, a commit waits for no disk."""

    def __init__(self, *, durable=False):
        super().__init__()
        server = Path(find(*SERVERS)).resolve()
        (self.folder / "password").write_text(PASSWORD)
        options = "-D data -U shop -E UTF8 --locale C -A scram-sha-256 --pwfile password --no-sync"
        command = [server.with_name("initdb"), *options.split()]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True, **_OWNER)
        self.command = [server, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.command += ["-N", "300", *(() if durable else ["-F"])]


class PgBouncer(_Server):
    """In transaction mode, in front of `database`."""

    def __init__(self, database):
        super().__init__()
        (self.folder / "users").write_text(f'"shop" "{PASSWORD}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"""[databases]
postgres = host=127.0.0.1 port={database.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {self.port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
max_client_conn = 500
server_login_retry = 1
"""
        )
        self.command = [find("pgbouncer"), "pgbouncer.ini"]


class Line:
    """Carries connections to `server`. While it is not `open`, it carries nothing, in silence.

    `on_request` is called with each piece on its way to the server, before that is sent.
    """

    url, new_store = _Server.url, _Server.new_store

    def __init__(self, server):
        self._target, self._sockets = ("127.0.0.1", server.port), []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.open, self.answers = threading.Event(), threading.Event()  # The second is one way.
        self.open.set()
        self.answers.set()
        self.on_request = lambda data: None
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()
        self.open.set()
        self.answers.set()

    def cut(self):
        """Ends the connections that there are."""
        with self._lock:
            while self._sockets:
                with self._sockets.pop() as each, suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                try:
                    far = socket.create_connection(self._target)
                except OSError:
                    near.close()
                    continue
                with self._lock:
                    self._sockets += near, far
                    for ends in ((near, far, True), (far, near, False)):
                        ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, is_request):
        with suppress(OSError):
            while data := source.recv(65536):
                if is_request:
                    self.on_request(data)
                else:
                    self.answers.wait()
                self.open.wait()
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


def sql(url, statement, *values):
    """Runs it in the store's schema, and gives its rows if it has any."""
    url, _, schema = url.partition("?schema=")
    with psycopg.connect(url, prepare_threshold=None) as connection:
        connection.execute(f'SET LOCAL search_path = "{schema or "ambient"}"')
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


def contents(url):
    """All the rows of a store, as one text."""
    tables = sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
    return "\n".join(row for (t,) in tables for (row,) in sql(url, f"SELECT t::text FROM {t} t"))
