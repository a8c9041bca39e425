"""One rule says how much of a value is shown, wherever it is set."""

import json
from functools import partial

import pytest

from ambient_awareness.renderers.changes import change_words
from tests.actors.sources.containers.fake_docker import FakeDocker
from tests.rigs.cluster import Cluster, crashing, deployment, template

pytestmark = pytest.mark.slow

# A name, its old and new value, and what is said after the name. Each secret has a walrus in it.
VARIABLES = [
    ("POOL_SIZE", "20", "2", "20 → 2"),
    ("TIMEOUT", "30s", "5ms", "30s → 5ms"),
    ("MAX_TOKENS", "900", "9", "900 → 9"),
    ("LOG_LEVEL", "info", "trace", "info → trace"),
    ("DB_HOST", "db", "dbb", "db → dbb"),
    ("JAVA_OPTS", "-Xmx256m", "-Xmx16m", "-Xmx256m → -Xmx16m"),
    (
        "REDIS_URL",
        "redis://cache:6379",
        "redis://cache:6380",
        "redis://cache:6379 → redis://cache:6380",
    ),
    ("CACHE", "redis://walrus@a", "redis://:walrus@b", "redis://***@a → redis://***@b"),
    ("DB_ADDR", "app:walrus@a", "app:walrus@b", "***@a → ***@b"),
    ("FEED_URL", "https://a/?x=walrus", "https://a/?x=walruses", "changed"),
    ("BEAT_URL", "https://a/walrus3Fq9Zk2Lm8Xw", "https://a/walrus7Hd1Yp4Nc6Vb", "changed"),
    ("WEBHOOK_URL", "https://a/walrus", "https://a/walruses", "changed"),
    ("APP_OPTS", "--password walrus", "--password walruses", "changed"),
    ("BUS_FLAGS", "--auth walrus", "--root-token-id=walrus", "--auth *** → --root-token-id=***"),
    ("GREETING", "walrus", "walruses", "changed"),
    ("NOTE_PATH", "a\nwalrus", "a\nwalruses", "changed"),
    ("DB_PASSWORD_2", "1234", "4321", "changed"),
    ("PIN", "1234", "4321", "changed"),
]
OLD = {name: old for name, old, *_ in VARIABLES}
FILE = """pool_size: {}
credentials:
  shop:
    live: {secret}
banner: |
  {secret}
run: [redis-cli, -a, {secret}]
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    pytest.importorskip("lightkube")
    with Cluster(tmp_path_factory.mktemp("cluster"), controllers=True) as cluster:
        yield cluster


@pytest.fixture
def start(make):
    def start(**tables):
        return make(config={"sources": [*{*tables, "changes"}], "changes": {}} | tables).start()

    return start


def changes_of(aware, what):
    return [change_words(each) for each in aware.state.changes if each.what.startswith(what)]


def check(aware, until, put, label):
    """`put` has been given every old value, and is now given the new ones one by one."""
    values = dict(OLD)
    for name, _, new, said in VARIABLES:
        values[name] = new
        put(values)
        found = until(partial(changes_of, aware, f"{label} {name}"))
        assert found == [f"{label} {name} {said}"]
    assert "walrus" not in repr(aware.state)


def test_in_an_env_file(start, tmp_path, until, clock):
    def write(values):
        (tmp_path / ".env").write_text("".join(f"{k}={json.dumps(v)}\n" for k, v in values.items()))

    def put(values):
        write(values)
        clock.advance(300)
        aware.tick()

    write(OLD)
    aware = start(changes={"files": [str(tmp_path / ".env")]})
    check(aware, until, put, ".env:")


def test_in_a_container(start, until, clock):
    pytest.importorskip("docker")
    engine = FakeDocker(clock.now)

    def run(values):
        engine.run("api", "api", env=[f"{name}={value}" for name, value in values.items()])
        engine.exit("api", 1)

    try:
        run(OLD)
        aware = start(containers={"host": engine.host})
        assert "env DB_HOST: db" in aware.state.alerts["container:api"].evidence
        check(aware, until, lambda values: (run(values), aware.tick()), "api env")
    finally:
        engine.close()


def test_in_a_workload(start, until, cluster, monkeypatch):
    def env(values):
        return [{"name": name, "value": value} for name, value in values.items()]

    def put(values):
        cluster.patch("Deployment", "api", {"spec": {"template": template("api", env=env(values))}})

    monkeypatch.setattr("ambient_awareness.actors.sources.kubernetes.mirror.PACE_S", 0.02)
    cluster.create(deployment("api", env=env(OLD)))
    cluster.play(cluster.pods("api")[0], crashing())
    aware = start(kubernetes=cluster.table("shop"))
    assert "env DB_HOST: db" in aware.state.alerts["workload:api"].evidence
    assert "walrus" not in repr(aware.state)
    check(aware, until, put, "api env")


def test_in_a_config_map_and_its_files(start, until, cluster, monkeypatch):
    def put(values):
        cluster.patch("ConfigMap", "app", {"data": values})

    monkeypatch.setattr("ambient_awareness.actors.sources.kubernetes.mirror.PACE_S", 0.02)
    data = OLD | {"app.yaml": FILE.format(20, secret="walrus")}
    cluster.create({"kind": "ConfigMap", "metadata": {"name": "app"}, "data": data})
    aware = start(kubernetes=cluster.table("shop"))
    of_file = partial(changes_of, aware, "configmap/app app.yaml")
    put({"app.yaml": FILE.format(2, secret="walruses")})
    until(lambda: len(of_file()) == 4)
    said = ["pool_size 20 → 2", "credentials changed", "banner changed", "run changed"]
    assert of_file() == [f"configmap/app app.yaml: {each}" for each in said]
    check(aware, until, put, "configmap/app")
