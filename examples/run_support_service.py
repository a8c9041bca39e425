"""Runs `support_service.py` with three gunicorn workers on PostgreSQL, until Ctrl-C.

    pip install '.[server,postgres]' 'gunicorn>=27' openai
    python examples/run_support_service.py [postgresql://...]
    curl -d '{"text": "Hello"}' http://127.0.0.1:8000/users/ann/chats/web

With no URL it starts a scratch PostgreSQL, which must be installed, and removes it at the end.
For a real model, set MODEL and OPENAI_API_KEY (and OPENAI_BASE_URL for a server of your own).
"""

import argparse
import glob
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from urllib.parse import quote

import psycopg


@contextmanager
def running(command, stop, **options):
    """In a session of its own, so that Ctrl-C ends the workers before their database."""
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)
            process.wait()


@contextmanager
def scratch_postgres():
    """It listens only on a socket in a private folder, and so needs no password."""
    debians = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"), reverse=True)
    if not (initdb := next(filter(None, map(shutil.which, ["initdb", *debians])), None)):
        sys.exit("PostgreSQL is not installed: install it, or give the URL of a database")
    with tempfile.TemporaryDirectory(prefix="support-") as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, options.setdefault("user", "nobody"))
        make = [initdb, *["-D", "data", "-U", "shop", "-A", "trust", "-E", "UTF8", "--no-locale"]]
        subprocess.run([*make, "--no-sync"], check=True, **options)
        serve = [Path(initdb).resolve().with_name("postgres"), "-D", "data", "-h", "", "-k", folder]
        url = f"postgresql://shop@/postgres?host={quote(folder, safe='')}"
        with running(serve, signal.SIGINT, **options) as server:
            while not answers(url):
                if server.poll() is not None:
                    sys.exit("PostgreSQL did not start")
                time.sleep(0.05)
            yield url


def answers(url):
    with suppress(psycopg.OperationalError), psycopg.connect(url):
        return True
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("url", nargs="?", default=os.environ.get("DATABASE_URL"))
    parser.add_argument("--port", type=int, default=8000)
    given = parser.parse_args()
    command = [sys.executable, "-m", "gunicorn", "support_service:app", "--preload"]
    command += ["--workers=3", "--worker-class=asgi", "--no-control-socket"]
    command += [f"--bind=127.0.0.1:{given.port}", f"--pythonpath={Path(__file__).resolve().parent}"]
    for each in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        nullcontext(given.url) if given.url else scratch_postgres() as url,
        running(command, signal.SIGTERM, env=os.environ | {"DATABASE_URL": url}) as gunicorn,
    ):
        sys.exit(gunicorn.wait())


if __name__ == "__main__":
    main()
