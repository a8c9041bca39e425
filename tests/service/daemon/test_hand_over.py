"""Who gets the store from the daemon, and who does not."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from ambient_awareness import Awareness, Config, StoreError
from ambient_awareness.actors.storage import hand_over
from ambient_awareness.service.local_pass import one_pass

QUIET = Config(sources=())


def host(project):
    return Awareness(project.path, config=QUIET, store=project.store)


@pytest.mark.slow
def test_a_host_gets_the_store_and_the_daemon_takes_it_back(project, until):
    daemon = project.start()
    assert project.emit("deploy") == {"accepted": 1, "ignored": 0}
    with host(project) as aware:
        assert "deploy failed" in aware.briefing().text
        told = project.hook()
        assert "Git: main" in told and "store" in told and "deploy" not in told
        assert project.emit("lost") is None
        with pytest.raises(StoreError, match="already writing"):
            host(project).start()
        aware.emit({"kind": "task", "name": "lint", "status": "failed"})
    until(lambda: project.status()["holds_store"])
    told = project.hook()
    assert "lint failed" in told and "deploy failed" in told and "lost" not in told
    assert project.daemons() == [daemon]


@pytest.mark.slow
def test_a_host_gets_the_store_from_a_hung_daemon(project):
    daemon = project.start()
    project.emit("deploy")
    daemon.suspend()
    with host(project) as aware:
        assert "deploy failed" in aware.briefing().text


@pytest.mark.slow
def test_a_host_gets_the_store_each_time_while_hooks_keep_coming(project):
    project.start()
    with ThreadPoolExecutor(2) as pool:
        hooks = [pool.submit(project.hook) for _ in range(16)]
        while not all(each.done() for each in hooks):
            with host(project) as aware:
                assert aware.status()["store"]["state"] == "ok"
            project.ask("flush")
    assert [told for each in hooks if "Git: main" not in (told := each.result())] == []


@pytest.mark.slow
def test_serve_gets_the_store_and_brief_then_asks_the_server(project, until):
    project.start()
    project.emit("deploy")
    code = "from ambient_awareness.cli import main; main()"
    command = [sys.executable, "-c", code, "serve", project.path, "--port", "0"]
    with subprocess.Popen(command, cwd=project.path) as server:
        try:
            until(Path(project.store, "server").exists)
            assert not project.status()["holds_store"]
            assert "deploy failed" in project.out("brief")
        finally:
            server.kill()


@pytest.mark.slow
def test_a_daemon_starts_beside_a_host(project):
    with host(project):
        assert "Git: main" in project.hook()
        assert project.status()["holds_store"] is False


@pytest.mark.slow
def test_a_pass_begins_from_the_daemons_state_and_leaves_it_the_store(project):
    project.start()
    project.emit("deploy")
    with one_pass(project.store, [project.path], QUIET) as aware:
        assert "deploy failed" in aware.briefing().text and "store" not in aware.state.sources
        assert project.emit("lint") == {"accepted": 1, "ignored": 0}


def test_a_pass_does_not_wait_for_a_host(project, monkeypatch):
    with host(project):
        waits = []
        watched = SimpleNamespace(monotonic=time.monotonic, sleep=waits.append)
        monkeypatch.setattr(hand_over, "time", watched)
        with one_pass(project.store, [project.path], QUIET) as aware:
            assert waits == []
            assert "busy" in aware.status()["sources"]["store"]["error"]


def test_passes_take_turns(project):
    def report(name):
        with one_pass(project.store, [project.path], QUIET) as aware:
            aware.emit({"kind": "task", "name": name, "status": "failed"})

    with ThreadPoolExecutor() as pool:
        list(pool.map(report, "abc"))
    with host(project) as aware:
        assert all(f"{name} failed" in aware.briefing().text for name in "abc")


@pytest.mark.slow
def test_an_invalid_event_keeps_its_whole_list_out(project):
    project.start()
    good = {"kind": "task", "name": "deploy", "status": "failed"}
    with pytest.raises(ValueError, match="status"):
        project.ask("emit", events=[good, good | {"status": "odd"}])
    assert "deploy" not in project.out("brief")


@pytest.mark.slow
def test_a_damaged_store_takes_no_event(project):
    Path(project.store).mkdir(parents=True)
    Path(project.store, "ambient.db").write_bytes(b"damaged" * 1000)
    project.start()
    assert project.emit("deploy") is None
