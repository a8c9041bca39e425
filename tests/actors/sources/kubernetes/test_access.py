"""Roles, credentials and kubeconfigs."""

import json
import sys
from pathlib import Path

import pytest
import yaml

from tests.rigs.cluster import crashing, deployment, pod

pytestmark = pytest.mark.slow

ROLE = yaml.safe_load((Path(__file__).parents[4] / "examples/kubernetes-role.yaml").read_text())
STALE = "Possibly out of date"


@pytest.fixture
def grant(cluster, shop, until):
    """Gives `reader` the manual's role in `shop`, but for those resources."""
    cluster.create(ROLE | {"metadata": {"name": shop.name}})
    binding = {"kind": "RoleBinding", "metadata": {"name": "ambient"}}
    binding["roleRef"] = {"kind": "ClusterRole", "name": shop.name}
    shop.create(binding | {"subjects": [{"kind": "User", "name": "reader"}]})

    def may_list(resource):
        asked = {"namespace": shop.name, "verb": "list", "resource": resource}
        review = {"spec": {"user": "reader", "resourceAttributes": asked}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return cluster.request("POST", path, review)["status"]["allowed"]

    def grant(*but):
        kept = ((rule, sorted({*rule["resources"]} - {*but})) for rule in ROLE["rules"])
        rules = [rule | {"resources": resources} for rule, resources in kept if resources]
        cluster.patch("ClusterRole", shop.name, {"rules": rules})
        until(lambda: all(may_list(each) == (each not in but) for each in ("pods", "events")))
        assert not may_list("secrets")

    return grant


def test_the_role_of_the_manual_is_enough(shop, look, grant):
    grant()
    shop.play(shop.create(pod("api")), crashing(), log="ValueError: no port\n")
    said = look("reader", changes={}).said()
    assert "ValueError: no port" in said
    assert "may not" not in said
    assert {verb for rule in ROLE["rules"] for verb in rule["verbs"]} == {"get", "list", "watch"}


def test_what_may_not_be_read_is_named_and_the_rest_goes_on(shop, look, grant):
    grant("events", "pods/log")
    shop.play(shop.create(pod("api")), crashing(), log="ValueError: no port\n")
    said = look("reader").said()
    assert said.startswith("pod/api crash-looping, exit 1")
    assert f"may not read events in {shop.name}" in said
    assert "may not read pods/log" in said


def test_a_source_that_may_read_nothing_fails(shop, look):
    assert f"may not read anything in {shop.name}" in look("guest").said(STALE)


def test_losing_a_right_clears_nothing_even_over_a_restart(shop, look, grant, tmp_path):
    grant()
    shop.create(deployment("api"))
    pods = [*shop.pods("api"), shop.create(pod("bare"))]
    for each in pods:
        shop.play(each, crashing())
    look("reader", store=tmp_path / "store").aware.stop()
    grant("pods")
    seen = look("reader", store=tmp_path / "store")
    assert "healthy" not in seen.shows("may not read pods")
    assert seen.problems().keys() == {"workload:api", "workload:pod/bare"}
    assert "CrashLoopBackOff" in seen.problems()["workload:api"].evidence
    for each in pods:
        shop.play(each)
    grant()
    assert seen.shows("2 healthy") == "2 healthy"


def test_a_kubeconfig_that_is_mended_is_read_again(shop, cluster, watch, tmp_path):
    path, good = tmp_path / "config", Path(cluster.kubeconfig()).read_text()
    path.write_text(good.replace("admin-token", "expired"))
    seen = watch({"namespaces": [shop.name], "kubeconfig": str(path)})
    assert "401 Unauthorized: the credentials are refused" in seen.said(STALE)
    content = json.loads(good)
    sign_in = ["-c", """print('{"status": {"token": "admin-token"}}')"""]
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable}
    content["users"][0]["user"] = {"exec": plugin | {"args": sign_in}}
    path.write_text(json.dumps(content))
    seen.shows("nothing found")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "kubeconfig: Configuration file"),
        ("users: [token: hunter2", "kubeconfig: not valid (ParserError)"),
        ("{clusters: [], contexts: []}", "kubeconfig: Context 'prod' not found"),
    ],
)
def test_a_bad_kubeconfig_is_named_and_not_quoted(watch, tmp_path, content, cause):
    if content:
        (tmp_path / "config").write_text(content)
    seen = watch(
        {"namespaces": ["shop"], "kubeconfig": str(tmp_path / "config"), "context": "prod"}
    )
    assert cause in seen.said(STALE)
    assert seen.said() == ""
