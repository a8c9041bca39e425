import os
import shutil
import subprocess
import sys
import time
import uuid

import pytest

from ambient_awareness import events
from ambient_awareness.actors.sources import processes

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
