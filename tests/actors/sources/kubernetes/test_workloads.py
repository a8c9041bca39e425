"""What is said of workloads, on a real control plane."""

import pytest

from ambient_awareness.events.evidence import MAX_TROUBLES
from tests.rigs.cluster import (
    ago,
    crashing,
    deployment,
    exited,
    pod,
    running,
    service,
    template,
    waiting,
)

pytestmark = pytest.mark.slow

TRACEBACK = """connecting with password=hunter2secret
Traceback (most recent call last):
  File "/app/pay.py", line 41, in charge
    currency = order["currency"]
KeyError: 'currency'
"""
PULL = 'Back-off pulling image "shop/api:9": ErrImagePull: failed to resolve reference: not found'


def serve(shop, name, replicas=1, **options):
    shop.create(deployment(name, replicas=replicas, **options))
    return [shop.play(each, running(since=3600)) for each in shop.pods(name, replicas)]


def roll(shop, name, image, **container):
    shop.patch("Deployment", name, {"spec": {"template": template(name, image, **container)}})
    return shop.pods(name, image=image)[0]


def set_status(shop, name, status):
    shop.patch("Pod", f"{name}/status", {"status": status})


def job(name, **metadata):
    spec = {"backoffLimit": 0, "template": template(name, spec={"restartPolicy": "Never"})}
    return {"kind": "Job", "metadata": {"name": name, **metadata}, "spec": spec}


def claim(name, storage_class):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    spec["storageClassName"] = storage_class
    return {"kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}


def test_a_crash_loop_gives_its_error_and_stands_until_the_container_has_lasted(shop, look, clock):
    [api] = serve(shop, "api")
    shop.create(service("api"))
    seen = look()
    assert seen.said() == "1 healthy"
    shop.play(api, crashing(), log=TRACEBACK)
    said = seen.shows("api crash-looping, KeyError: 'currency'")
    assert said.endswith("exit 1, 3 restarts, 0/1 ready")
    [(key, problem)] = seen.problems().items()
    assert (key, problem.severity) == ("workload:api", "critical")
    assert 'order["currency"]' in problem.evidence
    assert "hunter2secret" not in problem.evidence

    shop.play(api, running(restarts=4, after=exited()))
    seen.shows("4 restarts, 0/1 ready")
    assert seen.problems()[key].since == problem.since
    clock.advance(90)
    seen.shows("1 healthy")
    assert not seen.problems()


def test_each_hard_reason_shows_at_once(shop, look):
    seen = look()
    limits = {"resources": {"limits": {"memory": "128Mi"}}}
    shop.play(shop.create(pod("big", **limits)), crashing(137, "OOMKilled"))
    missing = waiting("CreateContainerConfigError", 'configmap "settings" not found')
    shop.play(shop.create(pod("web")), missing)
    migrate = {"initContainers": [{"name": "migrate", "image": "migrate"}]}
    shop.play(shop.create(pod("db", spec=migrate)), init=crashing(2))
    slow = shop.create(pod("slow"))
    shop.warn(slow, "Unhealthy", "Liveness probe failed: statuscode: 500")
    shop.play(slow, crashing(137))
    seen.shows("pod/big crash-looping, OOMKilled (memory limit 128Mi), 3 restarts")
    seen.shows('pod/web not starting, CreateContainerConfigError: configmap "settings" not found')
    seen.shows("pod/db crash-looping, init container migrate: exit 2")
    seen.shows("pod/slow crash-looping, Liveness probe failed: statuscode: 500, exit 137")


def test_one_kill_for_memory_is_a_warning_once_the_container_serves_again(shop, look, clock):
    shop.play(
        shop.create(pod("big")), running(restarts=1, after=exited(137, "OOMKilled", lasted=20))
    )
    seen = look()
    assert seen.said() == "pod/big restarting, OOMKilled (no memory limit), 1 restart, 1/1 ready"
    assert seen.problems()["workload:pod/big"].severity == "warning"
    clock.advance(90)
    seen.shows("1 healthy")


def test_a_bad_image_is_a_warning_while_old_pods_serve_and_its_deploy_is_shown(shop, look):
    serve(shop, "api", 2)
    seen = look(changes={})
    shop.play(roll(shop, "api", "shop/api:9"), waiting("ImagePullBackOff", PULL))
    seen.shows("api not starting, ImagePullBackOff shop/api:9 (not found), a new pod fails")
    assert seen.said().endswith("while 2 old ones serve")
    assert seen.problems()["workload:api"].severity == "warning"
    assert seen.shows("api image 1.4.1 → 9", "Changes")
    roll(shop, "api", "shop/api:1.4.1")
    assert seen.shows("1 healthy") == "1 healthy"


def test_ordinary_life_is_no_trouble(shop, look, cluster, clock, until):
    def deployed():
        return shop.get("Deployment", "api")["status"]

    [old] = serve(shop, "api")
    seen = look()
    shop.create(service("api"))
    shop.warn(old, "Unhealthy", "Readiness probe failed: timeout")
    new = roll(shop, "api", "shop/api:2")
    shop.play(new, waiting("ContainerCreating"))
    shop.warn(new, "Unhealthy", "Readiness probe failed: connection refused")
    shop.play(new, running(restarts=5, after=exited(lasted=86_400)))
    until(lambda: old["metadata"]["name"] not in str(shop.pods("api")))
    until(lambda: deployed().get("replicas") == 1)
    shop.patch("Deployment", "api", {"spec": {"replicas": 3}})
    shop.delete("Pod", shop.pods("api", 3, image="shop/api:2")[0]["metadata"]["name"])
    shop.create(job("report"))
    shop.play(shop.pods("report")[0], exited(0), phase="Succeeded")
    late = {"provisioner": "example.invalid/disk", "volumeBindingMode": "WaitForFirstConsumer"}
    cluster.create({"kind": "StorageClass", "metadata": {"name": shop.name}} | late)
    shop.create(claim("data", shop.name))
    shop.create(deployment("idle", replicas=0))
    for each in shop.pods("api", 3, image="shop/api:2"):
        shop.play(each)
    until(lambda: deployed().get("readyReplicas") == 3)
    shop.play(shop.create(pod("last")))
    seen.shows("2 healthy")
    clock.advance(3600)
    assert look().said() == seen.said() == "2 healthy"
    assert not seen.aware.state.alerts


def test_a_known_reason_shows_at_once_and_is_a_problem_once_it_has_lasted(shop, look, clock, until):
    serve(shop, "huge", 2)
    roll(shop, "huge", "shop/api:2", resources={"requests": {"cpu": "64"}})
    mounting, probed = shop.create(pod("mounting")), shop.create(pod("probed"))
    shop.play(mounting, waiting("ContainerCreating"))
    shop.warn(mounting, "FailedMount", 'configmap "settings" not found')
    shop.play(probed, running(ready=False), log="ERROR client went away\n")
    shop.warn(probed, "Unhealthy", "Readiness probe failed: statuscode: 503")
    seen = look()
    seen.shows("huge pending, Unschedulable: 0/1 nodes are available: 1 Insufficient cpu, a new")
    said = seen.shows('pod/mounting pending, FailedMount: configmap "settings" not found')
    assert said.endswith("| 1 starting") and not seen.problems()
    clock.advance(30)
    until(lambda: seen.problems().keys() == {"workload:huge", "workload:pod/mounting"})
    clock.advance(60)
    seen.shows("pod/probed not ready, Readiness probe failed: statuscode: 503, 0/1 ready")


@pytest.mark.parametrize("reason", ["TriggeredScaleUp", "Nominated"])
def test_a_pod_for_which_a_node_is_added_may_wait(shop, look, clock, until, reason):
    shop.create(deployment("huge", resources={"requests": {"cpu": "64"}}))
    [huge] = shop.pods("huge")
    about = {key: huge["metadata"][key] for key in ("name", "namespace", "uid")}
    event = {"involvedObject": about, "type": "Normal", "reason": reason}
    shop.create({"kind": "Event", "metadata": {"name": "coming"}} | event)
    clock.advance(200)
    seen = look()
    assert seen.shows("huge pending, Unschedulable") and not seen.problems()
    clock.advance(130)
    seen.aware.tick()
    until(seen.problems)


def test_what_starts_or_rolls_out_is_counted_apart(shop, look):
    serve(shop, "api")
    shop.create(deployment("web"))
    new = shop.play(roll(shop, "api", "shop/api:2"), running(ready=False))
    shop.warn(new, "Unhealthy", "Readiness probe failed: connection refused")
    seen = look()
    assert seen.said() == "2 starting"
    shop.play(new)
    assert seen.shows("healthy") == "1 healthy, 1 starting"


def test_a_quota_and_a_missing_class_show_at_once_and_are_soon_problems(shop, look, clock, until):
    serve(shop, "api", 2)
    shop.create(claim("data", "nowhere"))
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    shop.create(deployment("db", spec={"volumes": volumes}))
    shop.pods("db")
    quota = {"metadata": {"name": "pods"}, "spec": {"hard": {"pods": "3"}}}
    shop.create({"kind": "ResourceQuota"} | quota)
    until(lambda: shop.get("ResourceQuota", "pods")["status"].get("used"))
    shop.patch("Deployment", "api", {"spec": {"replicas": 6}})
    seen = look()
    seen.shows("api short of pods, FailedCreate: exceeded quota: pods")
    said = seen.shows("db pending, pvc/data: ProvisioningFailed")
    assert "healthy" not in said and not seen.problems()
    clock.advance(30)
    until(lambda: seen.problems().keys() == {"workload:api", "workload:db"})


def test_a_quota_and_a_stuck_rollout(shop, look, clock, until):
    stuck = deployment("stuck")
    stuck["spec"]["progressDeadlineSeconds"] = 1
    shop.create(stuck)
    shop.pods("stuck")
    quota = {"metadata": {"name": "pods"}, "spec": {"hard": {"pods": "1"}}}
    shop.create({"kind": "ResourceQuota"} | quota)
    until(lambda: shop.get("ResourceQuota", "pods")["status"].get("used"))
    shop.create(deployment("api"))
    shop.create(deployment("api", kind="StatefulSet"))
    until(lambda: "FailedCreate" in str(shop.get("Deployment", "api")["status"]))
    seen = look()
    seen.shows("stuck stuck in a rollout, ProgressDeadlineExceeded")
    clock.advance(90)
    seen.shows("statefulset/api short of pods, FailedCreate: exceeded quota: pods")
    assert "exceeded quota: pods" in seen.problems()["workload:api"].evidence


def test_services_and_claims(shop, look, clock, until):
    serve(shop, "api")
    shop.create(service("typo", "apj"))
    named = service("named", "api")
    named["spec"]["ports"][0]["targetPort"] = "http"
    shop.create(named)
    shop.create(deployment("redis", replicas=0))
    shop.create(service("redis"))
    shop.warn(shop.create(claim("data", "fast")), "ProvisioningFailed", '"fast" not found')
    seen = look()
    assert seen.said().startswith("pvc/data pending") and not seen.problems()
    clock.advance(90)
    seen.shows("service/typo unreachable, selector app=apj matches no pod")
    seen.shows("service/named unreachable, no pod has a port named http")
    seen.shows("service/redis unreachable, redis is scaled to 0")
    assert '"fast" not found' in seen.shows("pvc/data pending, ProvisioningFailed")


def test_an_eviction_is_a_problem_only_until_the_pod_is_replaced(shop, look, until):
    [api] = serve(shop, "api")
    seen = look()
    shop.play(api, exited(137), phase="Failed", reason="Evicted", message="Low on memory.")
    seen.shows("api evicted, Low on memory.")
    assert seen.problems()["workload:api"].severity == "critical"
    [new] = (each for each in shop.pods("api", 2) if each["status"]["phase"] == "Pending")
    shop.play(new)
    seen.shows("1/1 ready")
    assert not seen.problems()


def test_a_cron_job_has_failed_until_a_later_run_succeeds(shop, look):
    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "backup", "uid": "1"}
    owners = [owner | {"controller": True}]
    seen = look()
    shop.create(job("backup-1", ownerReferences=owners))
    shop.play(shop.pods("backup-1")[0], exited(3), phase="Failed", log="OSError: disk is full\n")
    assert "OSError: disk is full" in seen.shows("exit 3, BackoffLimitExceeded")
    assert seen.problems()["workload:cronjob/backup"].severity == "warning"
    shop.create(job("backup-2", ownerReferences=owners))
    shop.play(shop.pods("backup-2")[0], exited(0), phase="Succeeded")
    seen.shows("none")


def test_names_tell_namespaces_and_kinds_apart(shop, namespace, cluster, watch):
    other = namespace()
    shop.create(deployment("api", kind="DaemonSet"))
    other.create(deployment("api"))
    for each in (shop, other):
        each.play(each.pods("api")[0], crashing())
    keys = {f"workload:{shop.name}/daemonset/api", f"workload:{other.name}/api"}
    seen = watch(cluster.table(shop.name, other.name, "shpo"))
    assert seen.problems().keys() == keys
    assert seen.said().endswith("nothing found in shpo")
    assert watch(cluster.table("*")).problems().keys() >= keys


def test_the_worst_are_listed_and_the_rest_counted(shop, look, monkeypatch):
    monkeypatch.setattr("ambient_awareness.actors.sources.kubernetes.api.PAGE", 7)
    for number in range(MAX_TROUBLES + 2):
        shop.play(shop.create(pod(f"a{number}")), exited(1), phase="Failed")
    shop.play(shop.create(pod("z")), crashing())
    roster = look().aware.state.workloads
    assert (roster.troubles[0].name, len(roster.troubles), roster.more) == ("pod/z", 40, 3)


def test_edits_are_changes_from_old_to_new_and_masked(shop, look, until):
    def settings(memory, pool, password):
        env = [{"name": "POOL", "value": pool}, {"name": "DB_PASSWORD", "value": password}]
        command = ["serve", f"--password={password}", f"--pool={pool}"]
        return {"env": env, "command": command, "resources": {"limits": {"memory": memory}}}

    def data(pool, password):
        file = f"name: shop\npool_size: {pool}\npassword: {password}\n"
        return {"data": {"POOL": pool, "api_key": password, "app.yaml": file}}

    shop.create(deployment("api", **settings("1Gi", "20", "firstpass")))
    shop.create(service("api"))
    shop.create({"kind": "ConfigMap", "metadata": {"name": "app"}} | data("20", "firstpass"))
    seen, without = look(changes={}), look()
    edited = template("api", **settings("64Mi", "2", "secondpass"))
    shop.patch("Deployment", "api", {"spec": {"replicas": 2, "template": edited}})
    shop.patch("Service", "api", {"spec": {"selector": {"app": "apj"}}})
    shop.patch("ConfigMap", "app", data("2", "secondpass"))
    shop.delete("ConfigMap", "app")
    until(lambda: len(seen.aware.state.changes) >= 11)
    assert {each.what: (each.old, each.new) for each in seen.aware.state.changes} == {
        "api memory limit": ("1Gi", "64Mi"),
        "api replicas": ("1", "2"),
        "api command": ("serve --password=*** --pool=20", "serve --password=*** --pool=2"),
        "api env POOL": ("20", "2"),
        "api env DB_PASSWORD changed": (None, None),
        "service/api selector": ("app=api", "app=apj"),
        "configmap/app POOL": ("20", "2"),
        "configmap/app api_key changed": (None, None),
        "configmap/app app.yaml: pool_size": ("20", "2"),
        "configmap/app app.yaml: password changed": (None, None),
        "configmap/app deleted": (None, None),
    }
    assert "secondpass" not in repr(seen.aware.state.changes)
    assert not without.aware.state.changes


def test_objects_that_lack_what_is_optional_are_read(shop, look):
    probe = {"readinessProbe": {"httpGet": {"port": 80}}, "livenessProbe": {"grpc": {"port": 80}}}
    cores = {"name": "CORES", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}
    serve(shop, "api", env=[{"name": "EMPTY"}, cores], **probe)
    for name, spec in [
        ("headless", {"clusterIP": "None"}),
        ("outside", {"type": "ExternalName", "externalName": "db.invalid"}),
    ]:
        shop.create({"kind": "Service", "metadata": {"name": name}, "spec": spec})
    shop.create({"kind": "ConfigMap", "metadata": {"name": "empty"}})
    shop.create({"kind": "ConfigMap", "metadata": {"name": "bytes"}, "binaryData": {"a": "AA=="}})
    shop.create(job("idle") | {"spec": job("idle")["spec"] | {"suspend": True}})
    bare = {"phase": "Failed", "conditions": [{"type": "Ready", "status": "False"}]}
    bare["containerStatuses"] = [{"name": "bare", "state": {"terminated": {"exitCode": 139}}}]
    shop.create(pod("bare"))
    set_status(shop, "bare", bare)
    seen = look(changes={})
    assert seen.said() == "pod/bare failed, exit 139 (segmentation fault) | 1 healthy"


def test_an_object_that_is_not_understood_is_counted_and_hides_no_other(shop, look):
    shop.play(shop.create(pod("api")), crashing())
    shop.create(pod("odd"))
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": "0000-06-01T00:00:00Z"}
    set_status(shop, "odd", {"conditions": [ready]})
    seen = look()
    assert seen.said().startswith("pod/api crash-looping")
    assert seen.said().endswith(f"1 not understood in {shop.name}")


def test_a_rollout_from_before_the_start_is_known(shop, look, until):
    made = shop.create(deployment("api"))
    first = shop.pods("api")[0]["metadata"]["creationTimestamp"]
    until(lambda: ago(0) > max(first, made["metadata"]["creationTimestamp"]))
    roll(shop, "api", "shop/api:1.4.2")
    [change] = look(changes={}).aware.state.changes
    assert (change.what, change.old, change.new) == ("api image", "1.4.1", "1.4.2")
