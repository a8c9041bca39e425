import os
from functools import partial
from types import SimpleNamespace

import pytest

from ambient_awareness.actors.sources.kubernetes import mirror
from ambient_awareness.testing import ManualClock
from tests.rigs.cluster import Cluster, ago


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), controllers=True) as cluster:
        yield cluster


@pytest.fixture
def clock():
    """The API server stamps objects with the real time."""
    return ManualClock(ago(0))


@pytest.fixture
def namespace(cluster):
    """Makes a new one, with the cluster's methods for it."""

    def namespace():
        name = f"shop-{os.urandom(3).hex()}"
        cluster.create({"kind": "Namespace", "metadata": {"name": name}})
        verbs = ("create", "get", "patch", "delete", "pods")
        methods = {verb: partial(getattr(cluster, verb), namespace=name) for verb in verbs}
        return SimpleNamespace(name=name, play=cluster.play, warn=cluster.warn, **methods)

    return namespace


@pytest.fixture
def shop(namespace):
    return namespace()


@pytest.fixture
def watch(make, line, until, monkeypatch):
    """Starts an instance. `shows(text)` waits for that in its `Workloads:` line, and gives that."""
    for name in ("PACE_S", "FIRST_PAUSE_S", "LONGEST_PAUSE_S"):
        monkeypatch.setattr(mirror, name, 0.1)

    def watch(table, *, store=None, **config):
        config |= {"sources": ["kubernetes", "changes"], "kubernetes": table}
        aware = make(config=config, store=store).start()

        def said(label="Workloads"):
            return line(aware.briefing(profile="ops").text, label) or ""

        def shows(text, label="Workloads"):
            try:
                return until(lambda: text in (now := said(label)) and now)
            except AssertionError:
                pytest.fail(f"{text!r} is not in:\n{aware.briefing(profile='ops').text}")

        def problems():
            return {each.key: each for each in aware.state.alerts.values() if each.standing}

        return SimpleNamespace(aware=aware, said=said, shows=shows, problems=problems)

    return watch


@pytest.fixture
def look(watch, cluster, shop):
    """Watches `shop`."""
    return lambda user="admin", **config: watch(cluster.table(shop.name, user=user), **config)
