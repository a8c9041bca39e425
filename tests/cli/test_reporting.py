"""How `emit` and `run` reach a store, and how a command's end is told."""

import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest

from ambient_awareness.actors.storage import spool
from ambient_awareness.actors.storage.spool_folders import spare_folders, waiting
from ambient_awareness.cli import sending
from ambient_awareness.events import Task
from ambient_awareness.link import server as server_link
from ambient_awareness.link.daemon import Daemon
from ambient_awareness.link.folders import make_store

MAIN = "from ambient_awareness.cli import main; main()"
# Permissions do not stop root, so the refusals of a sandbox are made by an audit hook.
SANDBOX = f"""
import os, sys
def refuse(event, arguments):
    if event == "socket.connect":
        raise PermissionError({errno.EPERM}, "Operation not permitted")
    is_write = event == "os.mkdir" or (event == "open" and arguments[2] & os.O_CREAT)
    if is_write and str(arguments[0]).startswith(os.environ["AMBIENT_STORE"]):
        raise OSError({errno.EROFS}, "Read-only file system")
sys.addaudithook(refuse)
{MAIN}
"""
NOTE = {"kind": "note", "text": "lunch"}


def task(status, **fields):
    return {"kind": "task", "name": "dev", "status": status} | fields


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Also that of the `server` fixture."""
    monkeypatch.setenv("AMBIENT_STORE", str(store := tmp_path / "served"))
    yield store
    for folder in spare_folders(store):
        shutil.rmtree(folder, ignore_errors=True)


def briefing(server):
    headers = {"authorization": f"Bearer {server.token}"}
    return httpx.get(f"{server.url}/briefing", headers=headers, trust_env=False).text


@pytest.mark.slow
def test_a_run_in_a_sandbox_reaches_the_server(python, store, server, until):
    done = python(SANDBOX, "run", "--name", "build", "--", "false")
    assert done.returncode == 1 and "not reported" not in done.stderr
    until(lambda: "build failed" in briefing(server))
    assert spare_folders(store)[0].stat().st_mode & 0o777 == 0o700
    until(lambda: not waiting(store))


def test_the_two_spools_are_taken_in_order(python, store, make, line):
    make_store(str(store))  # As a hook has, outside the sandbox.
    assert python(SANDBOX, "emit", json.dumps(task("running"))).stderr == ""
    spool.leave(store, [task("passed")])
    assert line(make(store=store).start().briefing(), "Tasks").startswith("dev passed")


@pytest.mark.slow
def test_a_sandbox_may_report_only_its_own_work(python, store, make):
    make_store(str(store))  # As a hook has, outside the sandbox.
    problem = {"kind": "problem", "key": "db", "text": "planted"}
    done = python(SANDBOX, "emit", json.dumps(problem))
    assert done.returncode == 2 and "Read-only file system, so only these kinds" in done.stderr
    (folder := spare_folders(store)[0]).mkdir(0o700)
    (folder / "1.json").write_text(json.dumps(problem))
    os.mkfifo(folder / "2.json")
    (folder / "3.json").write_text(json.dumps(NOTE))
    text = make(store=store).start().briefing().text
    assert "lunch" in text and "planted" not in text


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["open", "link", "foreign"])
def test_a_spare_folder_that_is_not_ones_own_is_not_used(
    python, store, tmp_path, monkeypatch, fault
):
    monkeypatch.delenv("TMPDIR", raising=False)
    make_store(str(store))
    (folder,) = spare_folders(store)
    real = tmp_path / "elsewhere" if fault == "link" else folder
    real.mkdir(0o700)
    (real / "1.json").write_text(json.dumps(NOTE))
    if fault == "open":
        folder.chmod(0o755)
    elif fault == "link":
        folder.symlink_to(real)
    elif os.geteuid():
        pytest.skip("only root can give a folder away")
    else:
        os.chown(folder, 12345, -1)
    try:
        assert waiting(store) == []
        assert "yours alone" in python(SANDBOX, "emit", json.dumps(NOTE)).stderr
        assert os.listdir(real) == ["1.json"]
    finally:
        if fault == "link":
            folder.unlink()


@pytest.mark.slow
@pytest.mark.parametrize("token", [None, "wrong"])
def test_without_the_token_it_says_so_and_arrives_soon(ambient, store, server, until, token):
    (store / "token").write_text(token or "")
    for words in (["emit", json.dumps(NOTE)], ["run", "--name", "build", "--", "true"]):
        done = ambient(*words)
        assert done.returncode == 0 and done.stderr.count("\n") == 1
        assert "AMBIENT_TOKEN" in done.stderr and "left in the spool" in done.stderr
    assert "AMBIENT_TOKEN" in ambient("emit", "of_the_servers_own").stderr
    until(lambda: "build passed" in briefing(server))
    assert "lunch" in briefing(server)


@pytest.mark.slow
def test_the_server_lets_nothing_overtake_the_spool(store, server, until):
    spool.leave(store, [task("running")])
    assert sending.send(str(store), [task("passed")]) == (False, None)
    until(lambda: not waiting(store))
    assert "dev passed" in briefing(server)


@pytest.mark.slow
def test_nor_does_the_daemon(store, git, ambient):
    assert Daemon(str(store), (git.path,), wait=30, is_keeper=True, may_start=True).ask(
        "status", {}
    )
    spool.leave(store, [task("running")])
    assert sending.send(str(store), [task("passed")]) == (False, None)
    with pytest.raises(ValueError, match="status"):
        sending.send(str(store), [task("odd")])
    assert "dev passed" in ambient("brief", cwd=git.path).stdout


def test_a_late_or_repeated_report_of_a_run_changes_nothing(sim):
    now = sim.state.now
    ended = Task(name="dev", status="failed", began=now - 900, at=now - 600)
    sim.emit(ended)
    before = sim.state.tasks, sim.state.news
    sim.emit(Task(name="dev", status="running", began=now - 900, at=now - 899))
    sim.emit(ended)
    assert (sim.state.tasks, sim.state.news) == before


def test_a_server_that_is_hung_is_not_given_the_event_too(store, monkeypatch):
    monkeypatch.setattr(server_link, "PROBE_WAIT", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as hung:
        monkeypatch.setenv("AMBIENT_URL", f"http://127.0.0.1:{hung.getsockname()[1]}")
        monkeypatch.setenv("AMBIENT_TOKEN", "token")
        assert "does not answer" in sending.send(str(store), [NOTE]).note
        with hung.accept()[0] as link:
            assert link.recv(4096).endswith(b'\r\n{"events": []}')
    assert len(waiting(store)) == 1


def test_what_a_server_may_have_is_spooled_only_if_a_copy_is_harmless(store, monkeypatch):
    class Dying(BaseHTTPRequestHandler):
        def do_POST(self):
            if self.rfile.read(int(self.headers["content-length"])) == b'{"events": []}':
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n{}")

    with HTTPServer(("127.0.0.1", 0), Dying) as dying:
        threading.Thread(target=dying.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("AMBIENT_URL", f"http://127.0.0.1:{dying.server_port}")
        monkeypatch.setenv("AMBIENT_TOKEN", "token")
        try:
            with pytest.raises(OSError, match="may have the events"):
                sending.send(str(store), [NOTE])
            assert waiting(store) == []
            assert sending.send(str(store), [task("passed", began=1e9, at=time.time())]).is_spooled
        finally:
            dying.shutdown()


def on_its_own():
    """A suite that is run under `nohup` or in the background would pass on ignored signals."""
    os.setsid()
    for each in (signal.SIGHUP, signal.SIGINT):
        signal.signal(each, signal.SIG_DFL)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "sent", "code", "told"),
    [
        ("exec cat", signal.SIGTERM, -15, "dev stopped: got SIGTERM"),
        ("exec cat", signal.SIGHUP, -1, "dev stopped: got SIGHUP"),
        ("kill -INT $$", None, -2, "dev stopped: got SIGINT"),
        ("read x", signal.SIGINT, 130, "dev stopped: got SIGINT"),
        ("trap 'exit 0' TERM; echo; read x", signal.SIGTERM, 0, "dev stopped: got SIGTERM"),
        ("trap 'exit 1' TERM; echo; read x", signal.SIGTERM, 1, "dev failed: exit 1"),
        ("exit 143", None, 143, "dev failed: exit 143"),
        ("kill -KILL $$", None, -9, "dev failed: killed by signal 9"),
    ],
)
def test_a_stop_is_no_failure_and_a_crash_is(store, tmp_path, make, line, script, sent, code, told):
    if code == 130:
        script = f"trap 'exit 130' INT; echo; {script}"
    elif "echo" not in script:
        script = f"echo; {script}"
    command = [sys.executable, "-c", MAIN, "run", "--name", "dev", "--", "sh", "-c", script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=on_its_own, **pipes) as process:
        process.stdout.readline()
        if sent:
            process.send_signal(sent)
        assert process.wait(20) == code
    assert json.loads(Path(waiting(store)[-1]).read_text())["status"] in ("passed", "failed")
    text = make(store=store, clock=None).start().briefing().text
    assert line(text, "Since last chat") == told
    assert line(text, "Tasks").startswith(told.partition(":")[0])


def test_erasing_a_user_reaches_what_waits_in_the_spool(make, tmp_path):
    aware = make(store=tmp_path / "store").start()
    spool.leave(tmp_path / "store", [NOTE | {"user": "ann"}, NOTE | {"user": "bob"}])
    assert aware.erase("ann")
    assert not waiting(tmp_path / "store")
    aware.tick()
    assert "lunch" not in aware.briefing("ann").text and "lunch" in aware.briefing("bob").text
