"""What only the daemon on Windows has: a port that anyone can reach, handles, a job, a console."""

import ctypes
import json
import os
import socket
import struct
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

if sys.platform != "win32":
    pytest.skip("this is for Windows", allow_module_level=True)

from ambient_awareness.link import daemon_files, folders, windows

pytestmark = pytest.mark.slow

START = """
import sys
from ambient_awareness.link.daemon import Daemon
sys.stdin.read()
assert Daemon(sys.argv[1], sys.argv[2:], wait=60, is_keeper=True, may_start=True).ask("flush", {})
"""
KILL_ON_CLOSE, BREAKAWAY_OK = 0x2000, 0x800


def test_a_caller_without_its_secret_is_told_nothing_and_not_obeyed(project):
    daemon = project.start()
    callers, daemons, port = windows.read_key(project.store)
    for secret in (b"", daemons, callers[:-1]):
        with socket.create_connection(("127.0.0.1", port)) as link, suppress(ConnectionError):
            link.sendall(secret + json.dumps({"op": "stop"}).encode())
            link.shutdown(socket.SHUT_WR)
            assert link.recv(100) == b""
    assert project.status()["pid"] == daemon.pid


def test_whoever_takes_a_dead_ones_port_is_sent_no_request(project):
    project.start().kill()
    callers, _, port = windows.read_key(project.store)
    assert daemon_files.wait_ended(project.store, daemon_files.read_note(project.store)[0], 20)

    def pretend(listener):
        link, heard = listener.accept()[0], b""
        with link, suppress(ConnectionError):
            heard = link.recv(1000)
            link.sendall(heard)
            heard += link.recv(1000)
        return heard

    lock = daemon_files.take_lock(project.store)  # As a hook does before it has a new port.
    with open(lock), socket.create_server(("127.0.0.1", port)) as other:
        other.settimeout(20)
        with ThreadPoolExecutor() as pool:
            heard = pool.submit(pretend, other)
            assert project.emit("private") is None
            assert heard.result() == callers


def test_each_has_new_secrets_which_are_not_in_its_store_and_go_with_it(project, tmp_path):
    project.store, keys = str(tmp_path / "störe 店"), []
    path = Path(windows.key_file(project.store))
    for _ in range(2):
        project.start()
        keys += windows.read_key(project.store)[:2]
        project.out("daemon", "stop", "--store", project.store)
        assert not path.exists()
    assert len({*keys}) == 4 and path.parent == Path(folders.user_folder("state"))


def test_it_holds_neither_the_hooks_pipes_nor_the_project(project, until):
    import msvcrt

    reading, writing = os.pipe()
    os.set_handle_inheritable(msvcrt.get_osfhandle(writing), True)
    project.hook(close_fds=False)  # It returns only once the hook's output is closed.
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert pipe.read() == b""
    (daemon,) = project.daemons()
    assert os.path.samefile(daemon.cwd(), os.environ["SYSTEMROOT"])
    os.rename(project.path, f"{project.path}.moved")
    until(lambda: not project.is_running())


@pytest.mark.parametrize("may_leave", [True, False])
def test_it_starts_in_any_job_and_outlives_one_that_it_may_leave(project, until, may_leave):
    system = ctypes.WinDLL("kernel32")
    job = system.CreateJobObjectW(None, None)
    limits = struct.pack("16xI124x", KILL_ON_CLOSE | BREAKAWAY_OK * may_leave)
    assert system.SetInformationJobObject(job, 9, limits, len(limits))
    command = [sys.executable, "-c", START, project.store, project.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as hook:
        assert system.AssignProcessToJobObject(job, int(hook._handle))
    assert hook.returncode == 0 and project.status()
    system.CloseHandle(job)
    if may_leave:
        assert "Git: main" in project.out("brief") and project.status()
    else:
        until(lambda: not project.is_running())


def test_it_starts_through_the_launcher_of_a_virtual_environment(project, tmp_path):
    venv.create(tmp_path / "env", system_site_packages=True)
    command = [tmp_path / "env/Scripts/python.exe", "-c", START, project.store, project.path]
    subprocess.run(command, input=b"", check=True)
    daemon = psutil.Process(project.status()["pid"])
    assert daemon_files.read_note(project.store)[0] == daemon.pid
    daemon.suspend()
    assert project.out("daemon", "stop") == "stopped\n" and not project.is_running()
