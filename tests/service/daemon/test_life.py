"""How the daemon starts and ends."""

import json
import os
import shutil
import socket
import stat
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import ambient_awareness
from ambient_awareness.link import daemon_files
from ambient_awareness.link.daemon import Daemon
from ambient_awareness.link.failures import Absent, Unconfirmed
from ambient_awareness.service.daemon.process import IDLE

pytestmark = pytest.mark.slow
SUSPENDS = pytest.mark.not_on_windows("Wine calls a suspended process running")
MOVES_STORE = pytest.mark.not_on_windows("Windows moves no folder that has an open file")


def backdate(project, name, seconds):
    os.utime(Path(project.store, name), (time.time() - seconds,) * 2)


def test_twenty_hooks_at_once_are_all_briefed_and_leave_one_process(project):
    project.out("emit", "task", "name=deploy", "status=failed")
    with ThreadPoolExecutor(20) as pool:
        told = list(pool.map(lambda _: project.hook(), range(20)))
    for each in told:
        assert "Git: main" in each and "deploy failed" in each, each
    assert len(project.daemons()) == 1


@pytest.mark.not_on_windows("Python has no Unix sockets there")
def test_it_keeps_nothing_of_the_hook_and_only_its_owner_can_reach_it(project):
    reading, writing = os.pipe()
    project.hook(pass_fds=[writing])  # It returns only once the hook's output is closed.
    os.close(writing)
    os.set_blocking(reading, False)
    assert os.read(reading, 1) == b""
    os.close(reading)
    (daemon,) = project.daemons()
    assert (daemon.cwd(), os.getsid(daemon.pid)) == ("/", daemon.pid)
    assert [each for each in psutil.net_connections("inet") if each.pid == daemon.pid] == []
    store = Path(project.store)
    modes = [stat.S_IMODE((store / each).stat().st_mode) for each in ("", "daemon.sock")]
    assert modes == [0o700, 0o600] and (store / ".gitignore").read_text() == "*\n"


@pytest.mark.not_on_windows("Python has no Unix sockets there")
def test_a_socket_of_another_user_is_not_asked(project, monkeypatch):
    project.start()
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        assert project.status() is None
    assert project.status()


@pytest.mark.parametrize("has_proc", [True, False])
@pytest.mark.not_on_windows("Python has no Unix sockets there")
def test_a_store_may_have_a_longer_path_than_a_socket_may(project, tmp_path, monkeypatch, has_proc):
    if not has_proc:
        monkeypatch.setattr(daemon_files, "_DESCRIPTORS", str(tmp_path / "none"))
    project.store = str(tmp_path / ("long é " * 30))
    project.start()
    assert Path(project.store, "daemon.sock").is_socket()


@pytest.mark.parametrize("by", ["variable", "config"])
def test_hooks_answer_when_they_may_not_start_one(project, monkeypatch, user_config, by):
    if by == "variable":
        monkeypatch.setenv("AMBIENT_DAEMON", "0")
    else:
        user_config.write_text("daemon = false")
    assert "Git: main" in project.hook()
    assert project.daemons() == []


@pytest.mark.parametrize("fate", ["kill", pytest.param("suspend", marks=SUSPENDS)])
def test_a_hook_replaces_one_that_is_killed_or_hung(project, fate):
    old = project.start()
    project.emit("deploy")
    getattr(old, fate)()
    assert "deploy failed" in project.hook()
    (new,) = project.daemons()
    assert new.pid != old.pid


def test_one_that_is_stuck_in_an_answer_keeps_no_one_waiting_and_ends(
    project, tmp_path, monkeypatch, until
):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys, time, types\n"
        "from ambient_awareness.service.daemon import process\n"
        "process._OVERDUE, process._STUCK_AFTER = 0.5, 2\n"
        "stuck = types.SimpleNamespace(answer=lambda *given, **more: time.sleep(100))\n"
        "sys.modules['ambient_awareness.coding.answer'] = stuck\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    project.start()
    hook = {"call": {}, "session": {}, "project": "", "profile": "coding"}
    with pytest.raises(Unconfirmed):
        project.keeper(wait=0.7).ask("hook", hook | {"keep_prompts": False, "knows_place": False})
    assert project.ask("flush") is None and project.is_running()
    until(lambda: not project.is_running())


def test_a_request_that_a_hung_one_never_took_is_not_acted_on_later(project):
    daemon = project.start()
    daemon.suspend()
    late = {"events": [{"kind": "task", "name": "late", "status": "failed"}]}
    with pytest.raises(Absent):
        Daemon(project.store, wait=0.1).ask("emit", late)
    daemon.resume()
    project.emit("next")
    text = project.out("brief")
    assert "next failed" in text and "late failed" not in text


def test_a_process_that_only_has_the_noted_id_is_not_killed(project):
    other = psutil.Popen(
        [sys.executable, "-c", "import time; time.sleep(60)"], start_new_session=True
    )
    lock = daemon_files.take_lock(project.store)
    try:
        daemon_files.note_pid(lock, other.pid)
        assert not daemon_files.kill(project.store, other.pid)
        assert other.poll() is None
    finally:
        os.close(lock)
        other.kill()
        other.wait()


def test_one_that_cannot_start_is_named_and_not_tried_at_each_hook(project, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys; sys.modules['ambient_awareness.service.daemon.holder'] = None"
    )
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        assert "Git: main" in project.hook()
    note = daemon_files.read_note(project.store)
    assert "could not start: ModuleNotFoundError" in project.out("daemon", "status")
    assert "Git: main" in project.hook()
    assert daemon_files.read_note(project.store) == note
    backdate(project, "daemon.lock", 61)
    project.start()


def test_a_credential_in_an_error_reaches_neither_its_note_nor_a_hooks_stderr(
    project, tmp_path, monkeypatch
):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "class Refusing:\n"
        "    def find_spec(self, name, *rest):\n"
        "        if name.endswith(('daemon.holder', 'agents.opencode')):\n"
        "            raise OSError('no way to redis://app:marmalade@db')\n"
        "sys.meta_path.insert(0, Refusing())"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    project.hook()
    told = "OSError: no way to redis://***@db"
    assert daemon_files.read_note(project.store)[1].endswith(told)
    assert project.run("hook", "opencode", input="{}").stderr == f"ambient: {told}\n"


def test_a_hook_answers_where_no_store_can_be_made(project):
    given = {"hook_event_name": "SessionStart", "session_id": "a", "cwd": str(project.path)}
    words = ["--store", project.path / "a.txt" / "store"]
    assert "Git: main" in project.run("hook", "claude-code", *words, input=json.dumps(given)).stdout


def test_it_ends_after_thirty_idle_minutes_and_only_a_use_puts_that_off(project, until):
    project.start()
    backdate(project, "daemon.sock", IDLE - 60)
    project.status()
    assert project.status()["idle_s"] >= 29 * 60
    project.hook()
    assert project.status()["idle_s"] < 60
    backdate(project, "daemon.sock", 30 * 60)
    until(lambda: not project.is_running())
    assert not Path(project.store, "daemon.sock").exists()


@pytest.mark.parametrize("gone", ["path", pytest.param("store", marks=MOVES_STORE)])
def test_it_ends_when_the_project_or_its_store_is_gone(project, until, gone):
    project.start()
    os.rename(folder := getattr(project, gone), f"{folder}.gone")
    until(lambda: not project.daemons())
    assert not os.path.exists(folder)


@pytest.mark.not_on_windows("Wine makes no symbolic links")
def test_it_ends_when_the_package_is_upgraded(project, tmp_path, monkeypatch, until):
    package = tmp_path / "site" / "ambient_awareness"
    package.mkdir(parents=True)
    for each in Path(ambient_awareness.__file__).parent.iterdir():
        if each.name not in ("__init__.py", "__pycache__"):
            (package / each.name).symlink_to(each)
    shutil.copy(ambient_awareness.__file__, package)
    monkeypatch.setenv("PYTHONPATH", str(package.parent), prepend=os.pathsep)
    pid = project.start()
    os.link(package / "__init__.py", package.parent / "as another install has it")
    assert project.start() == pid
    with open(package / "__init__.py", "a") as file:
        file.write("__version__ = '9'\n")
    until(lambda: not project.is_running())


def test_a_changed_config_is_in_force_at_the_next_hook(project, line):
    project.start()
    project.emit("deploy")
    (project.path / ".ambient.toml").write_text("sections = ['tasks']")
    told = project.hook()
    assert "deploy failed" in told and not line(told, "Git")
    assert len(project.daemons()) == 1


def test_another_config_gets_its_own_answer_and_in_time_its_own_daemon(project, tmp_path, line):
    (config := tmp_path / "tasks.toml").write_text("sections = ['tasks']")
    first = project.start()
    project.emit("deploy")
    told = project.hook("--config", config)
    assert "deploy failed" in told and not line(told, "Git")
    assert project.status()["pid"] == first.pid
    backdate(project, "daemon.sock", 31)
    assert not line(project.hook("--config", config), "Git")
    assert project.status()["config_files"][-1] == str(config)


def test_a_hook_replaces_an_idle_one_that_does_not_understand_it(project, tmp_path, monkeypatch):
    """That is how one of 0.2.0 behaves, when the new release is installed in another place."""
    (tmp_path / "sitecustomize.py").write_text(
        "from ambient_awareness.service.daemon.process import Process\n"
        "Process._answer = lambda *_: 1 / 0\n"
    )
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        with pytest.raises(Unconfirmed):
            project.keeper().ask("flush", {})
    first = project.status()["pid"]
    project.out("emit", "task", "name=deploy", "status=failed")
    backdate(project, "daemon.sock", 31)
    assert "deploy failed" in project.hook()
    assert project.status()["pid"] != first


def test_a_caller_gets_git_as_its_own_variables_set_it(project, tmp_path, monkeypatch, line):
    (project.path / "x.log").write_text("x")
    (tmp_path / "ignored").write_text("*.log\n")
    first = project.start()
    for name, value in {
        "COUNT": "1",
        "KEY_0": "credential.helper",
        "VALUE_0": f"{tmp_path}/ignored",
    }.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    backdate(project, "daemon.sock", 31)
    assert "x.log" in line(project.hook(), "Git")
    assert project.status()["pid"] == first.pid
    monkeypatch.setenv("GIT_CONFIG_KEY_0", "core.excludesFile")
    assert "clean" in line(project.hook(), "Git")


@pytest.mark.parametrize("request_", [[], {}, {"op": "odd"}, {"operation": "emit"}, {"about": []}])
def test_a_bad_request_costs_only_itself(project, request_):
    daemon = project.start()
    with project.connect() as link:
        link.sendall(json.dumps(request_).encode())
        link.shutdown(socket.SHUT_WR)
        assert link.makefile("rb").read() in (b"", b"+")
    assert project.status()["pid"] == daemon.pid


@pytest.mark.parametrize("is_hung", [False, True])
def test_the_commands_show_and_stop_it(project, is_hung):
    assert project.out("daemon", "status") == project.out("daemon", "stop") == "not running\n"
    assert not os.path.exists(project.store)
    daemon = project.start()
    assert f"daemon: running for {project.path}, pid {daemon.pid}" in project.out("status")
    assert json.loads(project.out("daemon", "status", "--format", "json"))["holds_store"]
    if is_hung:
        daemon.suspend()
        assert project.out("daemon", "status") == f"not answering, pid {daemon.pid}\n"
    assert project.out("daemon", "stop") == "stopped\n"
    assert project.out("daemon", "status") == "not running\n"


def test_one_that_is_too_busy_to_take_a_request_is_not_killed(project, tmp_path, monkeypatch):
    """As when a large store is read in one call, which keeps the interpreter's lock."""
    (tmp_path / "sitecustomize.py").write_text(
        "import sys, time\n"
        "until = time.monotonic() + 4\n"
        "while '-m' in sys.orig_argv and time.monotonic() < until: pass\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert project.keeper().ask("status", {})["running"]


def test_a_warm_hook_imports_nothing_dear(project, python):
    project.hook(session="a")
    spare = "import sys; sys.modules.update(dict.fromkeys(['re', 'json', 'typing', 'socket'])); "
    (project.path / "new.txt").touch()
    given = {"hook_event_name": "UserPromptSubmit", "session_id": "a", "cwd": str(project.path)}
    code = spare + "from ambient_awareness.cli import main; main()"
    assert "new.txt" in python(code, "hook", "claude-code", input=json.dumps(given)).stdout
