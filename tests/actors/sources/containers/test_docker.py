"""What takes hours or many containers, and what only Docker reports, beside a fake engine."""

import pytest

from ambient_awareness.events.evidence import MAX_TROUBLES
from tests.actors.sources.containers.fake_docker import NEVER, FakeDocker

DAY = 86_400
COMPOSE = """
name: shop
x-extra: &extra {profiles: [debug]}
services:
  api: {ports: !override ["8000:80"]}
  db:
  migrate:
  mail: {profiles: [mail]}
  debugger: {<<: *extra}
"""


@pytest.fixture
def engine(clock):
    engine = FakeDocker(clock.now)
    yield engine
    engine.close()


def test_without_its_table_there_is_no_source(make):
    assert not make(config={"sources": ["containers"]}).start().state.sources


@pytest.mark.slow
def test_a_slow_loop_stays_a_problem_until_it_has_outlasted_its_pace(engine, watch):
    engine.run("worker", policy="always")
    seen = watch()
    engine.crash_and_restart("worker", 1)
    seen.shows("worker restarted, exit 1")
    assert seen.after(90) == {}
    engine.tell("worker", "oom")
    engine.crash_and_restart("worker", 137)
    seen.shows("worker restarting, exit 137 (out of memory), 2 times in 1m")
    assert seen.after(170) == {"container:worker": "critical"}
    assert seen.after(20) == {}


@pytest.mark.slow
def test_a_worker_process_that_the_kernel_kills_is_a_passing_problem(engine, watch):
    engine.run("api", ago=600)
    seen = watch()
    engine.tell("api", "oom")
    seen.shows("api short of memory")
    assert (seen.after(50), seen.after(20)) == ({"container:api": "warning"}, {})


def test_what_ended_long_ago_or_well_is_not_shown(engine, watch):
    for name, code, ago in [("old", 1, 20 * DAY), ("job", 0, 5), ("failed", 1, 60)]:
        engine.run(name, name, ago=ago + 5)
        engine.exit(name, code, ago)
    seen = watch()
    assert (seen.line(), seen.problems) == ("failed down, exit 1", {"container:failed": "critical"})


@pytest.mark.slow
def test_only_a_signal_tells_a_stopped_server_from_a_finished_job(engine, watch, until):
    for name in ("redis", "backup"):
        engine.run(name, name, ago=600)
    seen = watch()
    engine.tell("redis", "kill", signal="15")
    for name in ("redis", "backup"):
        engine.exit(name, 0)
        engine.tell(name, "die", exitCode="0")
    until(lambda: seen.line() == "redis stopped, exit 0")
    assert seen.after(10) == {"container:redis": "critical"}


@pytest.mark.slow
def test_a_problem_outlasts_our_own_restart(engine, watch, tmp_path):
    engine.run("redis", policy="always", ago=600)
    seen = watch(store=tmp_path)
    engine.exit("redis", 0)
    seen.after(0)
    assert seen.after(10) == {"container:redis": "critical"}
    seen.aware.stop()
    assert watch(store=tmp_path).after(0) == {"container:redis": "critical"}


def test_one_that_is_killed_is_down(engine, watch):
    engine.run("db", "db", ago=600)
    seen = watch()
    engine.exit("db", 137)
    seen.after(0)
    assert seen.line() == "db down, exit 137 (killed)"


def test_its_user_and_its_mounts_are_changes(engine, watch):
    def mounts(volume, is_writable):
        data = {"Type": "bind", "Source": "/srv", "Destination": "/data", "RW": is_writable}
        return [data, {"Type": "volume", "Name": volume * 64, "Destination": "/tmp", "RW": True}]

    engine.run("api-1", "api", ago=600)
    engine.containers["api-1"]["Mounts"] = mounts("a", True)
    seen = watch()
    engine.run("api-2", "api")
    new = engine.containers["api-2"]
    new["Mounts"], new["Config"]["User"] = mounts("b", False), "app"
    new["HostConfig"]["ReadonlyRootfs"] = True
    seen.after(0)
    assert set(seen.changes) == {
        ("api mount /data", "/srv", "/srv (read-only)"),
        ("api user", None, "app"),
        ("api root filesystem", None, "read-only"),
    }


def test_a_failure_to_start_gives_the_cause(engine, watch):
    engine.run("api", "api")
    error = 'runc create failed: unable to start container process: exec: "serv": not found'
    engine.set("api", Status="created", StartedAt=NEVER, ExitCode=127, Error=error)
    assert watch().line() == 'api unable to start, exec: "serv": not found'


def test_a_restart_is_no_recovery_before_the_check_passes(engine, watch):
    engine.run("api", "api", ago=600)
    engine.set("api", Health={"Status": "unhealthy", "Log": [{"ExitCode": 1, "Output": ""}]})
    seen = watch()
    engine.set("api", StartedAt=engine.stamp(), Health={"Status": "starting"})
    assert seen.after(0) == seen.after(20) == {"container:api": "warning"}
    engine.set("api", Health={"Status": "healthy"})
    assert seen.after(0) == {}


def test_replicas_are_one_service_and_their_count_is_a_change(engine, watch):
    engine.run("api-1", "api", ago=600)
    seen = watch()
    engine.run("api-2", "api")
    seen.after(0)
    assert (seen.after(10), seen.changes) == ({}, [("api replicas", "1", "2")])
    engine.exit("api-1", 1)
    assert seen.after(0) == {"container:api": "warning"}
    assert seen.line().startswith("api down, exit 1, 1 of 2 replicas | 1 healthy")


def test_a_rolling_replacement_is_no_problem_and_its_command_is_masked(engine, watch):
    engine.run("api-1", "api", ago=600, command=["--port", "80"])
    seen = watch()
    engine.run("api-2", "api", image_id="bbb", command=["--port", "80", "--password", "hunter22"])
    seen.after(3)
    engine.exit("api-1", 143)
    assert seen.after(0) == seen.after(10) == {}
    assert seen.changes == [
        ("api image", "latest (aaa)", "latest (bbb)"),
        ("api command", "… 80", "… 80 --password ***"),
    ]


def test_a_removed_service_is_a_problem_until_its_whole_project_is_gone(engine, watch):
    for name in ("api", "redis"):
        engine.run(name, name, ago=600)
    seen = watch()
    del engine.containers["redis"]
    seen.after(0)
    assert seen.after(10) == {"container:redis": "warning"}
    del engine.containers["api"]
    seen.after(0)
    assert (seen.after(10), seen.line()) == ({}, "none")


def test_services_of_one_name_in_two_projects_are_told_apart(engine, watch):
    for project in ("shop", "blog"):
        engine.run(project, "db", project=project)
        engine.exit(project, 1)
    assert set(watch().problems) == {"container:shop/db", "container:blog/db"}
    assert set(watch(project="blog").problems) == {"container:db"}


@pytest.mark.slow
def test_beyond_the_limits_the_rest_is_counted_and_the_listed_stay(engine, watch):
    for number in range(80):
        engine.run(f"c{number:02}")
        if number >= 40:
            engine.exit(f"c{number}", 1)
    seen = watch()
    before = seen.problems
    engine.exit("c00", 1)
    assert seen.after(0) == before and len(before) == MAX_TROUBLES
    status = seen.aware.state.containers
    assert (status.more, status.healthy) == (1, 39)
    assert "only 32 logs are followed" in status.remarks


def test_a_project_shows_what_is_not_up_and_what_another_worktree_runs(engine, watch, git):
    (git.path / "compose.yaml").write_text(COMPOSE)
    (git.path / ".env").write_text("COMPOSE_PROFILES=mail\n")
    git("worktree", "add", str(other := git.path / "trees" / "fix"))
    engine.run("api", "api", folder=git.path, port=8000)
    engine.run("migrate", "migrate", folder=git.path)
    engine.exit("migrate", 0)
    engine.run("db", "db", folder=other)
    engine.run("stranger", "blog", project="blog")
    engine.exit("stranger", 1)
    seen = watch(git.path)
    assert seen.line().startswith("db not up; mail not up | 1 healthy | db from another worktree")
    remarks = seen.aware.state.containers.remarks
    assert remarks[:2] == (f"db from another worktree, {other}", "api :8000")
    assert seen.problems == {}


@pytest.mark.parametrize("text", ["services: [", "- a", "services: {a: {profiles: 3}}"])
def test_a_broken_compose_file_is_named(watch, tmp_path, text):
    (tmp_path / "compose.yml").write_text(text)
    assert "compose.yml cannot be read" in watch(tmp_path).line()


@pytest.mark.slow
def test_a_log_that_is_refused_is_named(engine, watch, until):
    engine.run("api")
    seen = watch()
    until(lambda: seen.after(0) == {} and "logs cannot be read: api" in seen.line())


def test_a_container_that_cannot_be_inspected_keeps_its_problem_and_hides_no_other(engine, watch):
    for name in ("api", "web"):
        engine.run(name, name, ago=600)
    engine.exit("api", 1)
    seen = watch()
    engine.containers["api"]["is_broken"] = True
    engine.exit("web", 1)
    assert set(seen.after(0)) == {"container:api", "container:web"}
    assert "1 cannot be inspected" in seen.line()
