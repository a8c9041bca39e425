"""The containers source beside a real engine."""

import os
import threading
import time

import pytest

from tests.programs import program
from tests.rigs.engine import PROGRAMS, Engine, service

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def podman():
    for name in PROGRAMS:
        program(name)
    if os.geteuid():
        pytest.skip("the engine needs root")
    with Engine() as engine:
        yield engine


@pytest.fixture
def engine(podman):
    yield podman
    podman.clear()


def test_a_crash_loop_gives_its_exit_its_count_and_its_last_error(engine, watch):
    engine.run("web")
    seen = watch()
    assert seen.line() == "1 healthy"
    script = "echo booting; sleep 0.3; echo 'ERROR no route to postgres://app:hunter22@db'; exit 3"
    engine.run("worker", script, "--restart=always", "--env=MOOD=private")
    assert "no route to postgres://***@db" in seen.shows("worker restarting, exit 3, ")
    assert seen.problems["container:worker"] == "critical"
    evidence = seen.evidence("worker")
    assert "booting" in evidence and "shop:1.4.1" in evidence
    assert "private" not in evidence and "hunter22" not in evidence


def test_a_kill_at_the_memory_limit_names_the_limit(engine, watch):
    engine.run("hog", "echo growing; x=a; while :; do x=$x$x; done", "--memory=16m")
    shown = watch().shows("hog down, exit 137")
    assert "out of memory, limit 16 MiB), last line: growing" in shown


def test_a_failing_check_gives_its_output_until_it_passes(engine, watch):
    check = "test -e /well || { echo no database; exit 1; }"
    engine.run("api", "echo ERROR gone away; serve", "--health-cmd", check, "--health-retries=1")
    seen = watch()
    assert (seen.line(), seen.problems) == ("api starting", {})
    engine.check_health("api")
    seen.shows("api unhealthy, check: ")
    assert "no database" in seen.line() and "no database" in seen.evidence("api")
    assert "gone away" not in seen.line()
    engine.podman("exec", "api", "sh", "-c", ": > /well")
    engine.check_health("api")
    assert (seen.after(10), seen.line()) == ({}, "1 healthy")


def test_a_stopped_service_is_a_problem_and_a_restart_or_a_job_is_none(engine, watch):
    for name in ("api", "redis"):
        engine.run(name, "serve", *service(name))
    seen = watch()
    engine.run("migrate", "true", *service("migrate"))
    engine.podman("restart", "api")
    engine.podman("stop", "redis")
    seen.shows("redis stopped, exit 0 | 1 healthy")
    assert seen.problems == {}
    assert seen.after(10) == {"container:redis": "critical"}
    engine.podman("start", "redis")
    seen.after(0)
    assert (seen.after(10), seen.line()) == ({}, "2 healthy")


@pytest.mark.parametrize("options", [(), ("--tty",)])
def test_a_new_error_in_a_log_is_a_problem_and_an_old_one_is_not(engine, watch, until, options):
    script = "echo 'ERROR cache is cold'; trap 'echo ERROR payment refused' USR1; "
    engine.run("shop-api-1", script + "while :; do serve; done", *service("api"), *options)
    until(lambda: engine.podman("logs", "shop-api-1"))
    seen = watch()
    assert seen.problems == {}
    engine.podman("kill", "--signal=USR1", "shop-api-1")
    assert "cold" not in seen.shows("payment refused", "Errors")
    assert [key.rpartition(":")[0] for key in seen.problems] == ["logs:api"]


def test_a_deploy_is_told_as_changes_and_is_no_problem(engine, watch):
    engine.run("api", "serve", *service("api"), "--env=POOL=20", "--env=DB=first", "--env=PIN=1")
    seen = watch()
    engine.build(image := "localhost/shop:1.4.2")
    settings = ["--env=POOL=2", "--env=DB=second", "--env=PIN=2", "--memory=64m"]
    engine.run("api", "serve", *service("api"), *settings, image=image)
    seen.after(0)
    assert seen.after(10) == {}
    assert seen.changes == [
        ("api image", "1.4.1", "1.4.2"),
        ("api env DB changed", None, None),
        ("api env PIN changed", None, None),
        ("api env POOL", "20", "2"),
        ("api memory limit", None, "64 MiB"),
    ]


def test_a_lost_engine_clears_nothing_and_is_found_again(engine, watch, until, monkeypatch):
    engine.run("job", "exit 2")
    engine.run("silent")
    monkeypatch.setenv("DOCKER_HOST", engine.host)
    seen = watch(table={})
    seen.shows("job down, exit 2")
    engine.stop()
    try:
        until(lambda: seen.aware.state.sources["containers"].error)
        error = seen.aware.state.sources["containers"].error
        assert error.startswith("cannot read the engine: No such file or directory")
        assert seen.problems["container:job"] == "warning"
        engine.podman("rm", "job")
    finally:
        engine.start()
    until(lambda: seen.line() == "1 healthy")
    began = time.monotonic()
    seen.aware.stop()
    until(lambda: "ambient containers" not in [each.name for each in threading.enumerate()])
    assert time.monotonic() - began < 5
