import os
import shutil
import subprocess
import sys
import time
import uuid

import pytest

from ambient_awareness import events
from ambient_awareness.actors.sources import process_table, processes
from ambient_awareness.config.tables import Watch
from tests.actors.sources.polling import poll

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names come from /proc")


@pytest.fixture
def spawn(tmp_path):
    """Starts a shell under a name of its own, `spawn.name`, which is longer than Linux keeps."""
    program, children = tmp_path / f"w{uuid.uuid4().hex}", []
    program.symlink_to(shutil.which("sh"))

    def spawn(script="read line"):
        command = ["sh", "-c", f"echo; {script}", "sesame"]
        child = subprocess.Popen(command, executable=program, stdin=-1, stdout=-1)
        children.append(child)
        child.stdout.readline()
        return child

    spawn.name = program.name
    yield spawn
    for child in children:
        child.kill()
        child.communicate()


def watching(**watches):
    return {"sources": ["processes"], "processes": watches}


def kill_without_reaping(child):
    child.kill()
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)


@pytest.mark.slow
def test_a_process_that_is_killed_again_and_again(make, spawn, until, line):
    child, resolved = spawn(), []
    aware = make(config=watching(worker={"name": spawn.name}) | {"escalate_ticks": 50})
    aware.subscribe(events.AlertResolved, resolved.append)
    aware.investigator(name="atlas")(lambda case: "start it")
    aware.start(20)
    assert line(aware.briefing().text, "Processes").startswith("worker:OK")
    for number in range(4):
        kill_without_reaping(child)
        aware.tick()
        until(lambda: aware.state.alerts["process:worker"].resolved_at)
        assert line(aware.briefing().text, "Processes").startswith("worker:DOWN")
        child = spawn()
        aware.tick()
        assert "process:worker" not in aware.state.alerts
        if number == 0:
            news = line(aware.engage("hello"), "Since last chat")
            assert news == "process worker is running again (atlas advised: start it)"
    assert [each.key for each in resolved].count("process:worker") == 4
    assert "process worker" in line(aware.briefing().text, "Alerts")
    assert any("crash" in key for key in aware.state.alerts)


def test_a_restart_between_two_polls_is_news(make, spawn, tmp_path, line):
    file, child = tmp_path / "worker.pid", spawn()
    file.write_text(f"{child.pid}\n")
    aware = make(config=watching(worker={"pid_file": str(file)})).start(20)
    kill_without_reaping(child)
    file.write_text(f"{spawn().pid}\n")
    aware.tick()
    assert line(aware.engage("hello"), "Since last chat") == "process worker restarted"


@pytest.mark.parametrize("fault", ["missing", "garbled", "zombie", "reused"])
def test_a_pid_file_that_names_no_running_process(fault, make, spawn, tmp_path):
    file, child = tmp_path / "worker.pid", spawn()
    if fault != "missing":
        file.write_text("-1" if fault == "garbled" else str(child.pid))
    if fault == "zombie":
        kill_without_reaping(child)
    if fault == "reused":
        os.utime(file, (time.time() - 60,) * 2)
    aware = make(config=watching(worker={"pid_file": str(file)})).start(20)
    assert aware.state.alerts["process:worker"].text == "process worker is not running"


def test_an_unreadable_pid_file_fails_the_source_and_not_the_process(make, spawn, tmp_path):
    spawn()
    aware = make(config=watching(a={"pid_file": str(tmp_path)}, b={"name": spawn.name})).start(20)
    assert list(aware.state.processes) == ["b"]
    assert aware.status()["sources"]["processes"]["state"] == "failed"


def test_a_watch_taken_out_of_the_config_is_forgotten(make, spawn, tmp_path):
    make(config=watching(worker={"name": spawn.name}), store=tmp_path / "store").start(20).stop()
    aware = make(config=watching(), store=tmp_path / "store").start(20)
    assert (aware.state.alerts, aware.state.processes) == ({}, {})
    assert "process worker is no longer watched" in aware.briefing().text


def test_a_busy_process_is_named_without_its_command_line(make, spawn, until, monkeypatch):
    monkeypatch.setattr(processes, "HEAVY_CPU", 2)
    monkeypatch.setattr(processes, "_SHORTEST_SPAN", 0.1)
    aware = make(config=watching()).start(20)
    spawn("while :; do :; done")
    aware.emit(events.SystemLoad(cpu=99, ram=10))

    def named():
        aware.tick()
        return aware.state.process_load and spawn.name[:15] in aware.state.process_load.cpu

    until(named)
    assert "sesame" not in repr(aware.state)


def test_with_nothing_heavy_there_is_no_line(sim, line):
    sim.emit(events.ProcessLoad(cpu={"cc1": 180}, ram_gb={"java": 4}))
    assert line(sim.briefing().text, "Processes") == "CPU: cc1 180% | RAM: java 4.0GB"
    sim.emit(events.ProcessLoad())
    assert line(sim.briefing().text, "Processes") is None


@pytest.fixture
def launch(tmp_path):
    """Starts a copy of the shell, a link to it or a script, under the given name."""
    children = []

    def launch(name, form, *arguments):
        file, script = tmp_path / name, "echo; read line"
        if form == "script":
            file.write_text(f"#!/bin/sh\n{script}\n")
            file.chmod(0o755)
        elif form == "link":
            file.symlink_to(shutil.which("sh"))
        else:
            shutil.copy(shutil.which("sh"), file)
        children.append(subprocess.Popen([file, *arguments, "-c", script], stdin=-1, stdout=-1))
        children[-1].stdout.readline()
        return children[-1]

    yield launch
    for child in children:
        child.kill()
        child.communicate()


@pytest.mark.parametrize("form", ["program", "link", "script"])
def test_names_that_share_their_first_15_bytes_are_told_apart(form, make, launch):
    stem = uuid.uuid4().hex[:15]  # The name that `ps` shows, by which 0.1.0 found it too.
    launch(f"{stem}-mail", form)
    names = {"mail": f"{stem}-mail", "pay": f"{stem}-pay", "part": f"{stem}-m", "stem": stem}
    aware = make(config=watching(**{key: {"name": name} for key, name in names.items()})).start(20)
    assert [name for name, each in aware.state.processes.items() if each.pid] == ["mail", "stem"]


def test_a_scripts_argument_is_not_its_name(launch):
    process = process_table.read_process(
        launch("report-generator-b", "script", "report-generator-a").pid
    )
    assert process.is_named("report-generator-b") and not process.is_named("report-generator-a")


def test_a_program_is_shown_by_its_whole_name(launch):
    name = uuid.uuid4().hex[:20]
    assert process_table.read_process(launch(name, "program").pid).name == name


def test_a_worker_that_outlives_another_of_its_name_has_not_restarted(make, spawn):
    first, second = spawn(), spawn()
    aware = make(config=watching(worker={"name": spawn.name})).start(20)
    kill_without_reaping(first)
    aware.tick()
    aware.tick()
    assert aware.state.processes["worker"].pid == second.pid
    assert (aware.state.news, aware.state.crashes) == ((), {})


def test_a_pid_file_that_is_missing_for_a_moment_is_no_crash(spawn, tmp_path, monkeypatch):
    file, child = tmp_path / "worker.pid", spawn()
    file.write_text(str(child.pid))
    source = processes.ProcessesSource("processes", 30, {"worker": Watch(pid_file=str(file))})
    poll(source)
    file.unlink()
    monkeypatch.setattr(processes.time, "sleep", lambda _: file.write_text(str(child.pid)))
    assert poll(source)[0] == events.ProcessHealth(name="worker", status="running", pid=child.pid)


def test_a_containers_pid_1_is_not_taken_for_the_machines(make, tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_INITS", [process_table.read_process(1).name])
    (tmp_path / "db.pid").write_text("1")
    aware = make(config=watching(db={"pid_file": str(tmp_path / "db.pid")})).start(20)
    assert aware.state.processes == {}
    assert "another container" in aware.briefing().text


def test_a_title_is_not_taken_for_the_rest_of_a_long_name(spawn, tmp_path):
    spawn()
    title = f"{spawn.name} --password sesame".replace(" ", "_")
    with subprocess.Popen(
        [title, "-c", "echo; read line"], executable=tmp_path / spawn.name, stdin=-1, stdout=-1
    ) as child:
        child.stdout.readline()
        assert process_table.read_process(child.pid).name == spawn.name[:15]


def test_a_restart_under_the_same_name_is_news(make, spawn, line):
    child = spawn()
    aware = make(config=watching(worker={"name": spawn.name})).start(20)
    kill_without_reaping(child)
    spawn()
    aware.tick()
    assert line(aware.engage("hello"), "Since last chat") == "process worker restarted"


@pytest.mark.parametrize(
    ("words", "is_named", "child_is_named"),
    [
        (["./ambient", "brief", "."], False, False),
        (["-P", "-m", "ambient_awareness.fake"], False, False),
        (["./ambient", "run", "--name", "train"], False, True),
        (["./host.py", "ambient"], True, True),
    ],
)
def test_our_command_our_daemon_and_their_children_are_not_named(
    words, is_named, child_is_named, tmp_path, monkeypatch
):
    parent, child = (f"{kind}{uuid.uuid4().hex[:8]}" for kind in ("python", "child"))
    (tmp_path / parent).symlink_to(os.path.realpath(sys.executable))
    (tmp_path / child).symlink_to(shutil.which("sh"))
    (tmp_path / "ambient_awareness").mkdir()
    for name in ("ambient", "host.py", "ambient_awareness/fake.py"):
        code = f"import subprocess; subprocess.run(['./{child}', '-c', 'echo; read line'])"
        (tmp_path / name).write_text(code)
    monkeypatch.setattr(processes, "HEAVY_GB", 0)
    monkeypatch.setattr(processes, "_MAX_NAMES", None)
    command, env = [tmp_path / parent, "-S", *words], {"PYTHONPATH": str(tmp_path)}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdin=-1, stdout=-1) as started:
        assert started.stdout.readline()
        (load,) = poll(processes.ProcessesSource("processes", 30, {}))
    assert (parent in load.ram_gb, child in load.ram_gb) == (is_named, child_is_named)
