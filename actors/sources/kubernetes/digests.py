"""The kinds of object that are read, and the little that is kept of each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from ambient_awareness.actors.sources.changes.settings import (
    Setting,
    Settings,
    Shows,
    public,
    variable,
)
from ambient_awareness.actors.sources.changes.values import is_config
from ambient_awareness.actors.sources.kubernetes.settings import Json, of_pods
from ambient_awareness.events.frozen import EMPTY
from ambient_awareness.events.masking import safe_text

Labels = frozenset[tuple[str, str]]
_LARGEST_FILE = 1 << 16


class Key(NamedTuple):
    namespace: str
    kind: str  # In lower case, as kubectl takes it.
    name: str


class Condition(NamedTuple):
    """Or a warning event."""

    reason: str
    message: str
    since: float


class Exit(NamedTuple):
    code: int
    reason: str
    message: str
    began: float
    ended: float
    is_previous: bool  # The container has been started again, or waits for that.


class Container(NamedTuple):
    name: str
    is_init: bool
    image: str
    memory_limit: str | None
    restarts: int
    waiting: str
    message: str
    running_since: float
    exit: Exit | None


@dataclass(slots=True, kw_only=True)
class Digest:
    key: Key
    uid: str
    owner: Key  # What it is reported as a part of, which may be itself.
    created: float
    settings: Settings = EMPTY


@dataclass(slots=True, kw_only=True)
class Pod(Digest):
    labels: Labels
    node: str | None
    phase: str
    is_ready: bool
    since: float  # For so long it has been ready, or not.
    is_finite: bool  # It is meant to end.
    is_leaving: bool
    setback: Condition | None  # Why it has no node, or was evicted from it.
    containers: tuple[Container, ...]  # Those that are not ready, or have been restarted.
    claims: tuple[str, ...]
    port_names: tuple[str, ...]


@dataclass(slots=True, kw_only=True)
class Workload(Digest):
    labels: Labels  # Those of its pods.
    wanted: int
    ready: int
    has_succeeded: bool
    failure: Condition | None  # Of a job or a rollout.
    refusal: Condition | None  # Why its pods are not created.


@dataclass(slots=True, kw_only=True)
class Service(Digest):
    selector: Labels
    port_names: tuple[str, ...]  # Of its targets, if none of them is a number.


@dataclass(slots=True, kw_only=True)
class Claim(Digest):
    phase: str
    awaits_pod: bool  # Its class may bind it only once a pod uses it.


@dataclass(slots=True, kw_only=True)
class Event(Digest):
    about: str  # A uid.
    warning: Condition
    last: float


@dataclass(slots=True, kw_only=True)
class ConfigMap(Digest):
    files: Mapping[str, str]  # The text of those settings that are compared key by key.


def _time(text: str | None) -> float:
    return datetime.fromisoformat(text).timestamp() if text else 0.0


def _message(holder: Json) -> str:
    return " ".join(safe_text(holder.get("message", ""), 600).split())


def _condition(status: Json, kind: str, value: str) -> Condition | None:
    for each in status.get("conditions") or ():
        if (each["type"], each["status"]) == (kind, value):
            since = _time(each.get("lastTransitionTime"))
            return Condition(each.get("reason", ""), _message(each), since)
    return None


@lru_cache(maxsize=1024)
def _shared(labels: Labels) -> Labels:
    """The pods of a workload keep one copy between them."""
    return labels


def _container(status: Json, spec: Json, is_init: bool) -> Container:
    state, exit = status.get("state", {}), None
    if end := state.get("terminated") or status.get("lastState", {}).get("terminated"):
        began, ended = _time(end.get("startedAt")), _time(end.get("finishedAt"))
        how = end["exitCode"], end.get("reason", ""), _message(end)
        exit = Exit(*how, began or ended, ended, is_previous="terminated" not in state)
    return Container(
        name=status["name"],
        is_init=is_init,
        image=spec.get("image", ""),
        memory_limit=spec.get("resources", {}).get("limits", {}).get("memory"),
        restarts=status.get("restartCount", 0),
        waiting=state.get("waiting", {}).get("reason", ""),
        message=_message(state.get("waiting", {})),
        running_since=_time(state.get("running", {}).get("startedAt")),
        exit=exit,
    )


def _pod(raw: Json, base: Json) -> Pod:
    spec, status, metadata = raw["spec"], raw["status"], raw["metadata"]
    specs = {each["name"]: each for each in (*spec["containers"], *spec.get("initContainers", ()))}
    ready = _condition(status, "Ready", "True")
    setback = _condition(status, "PodScheduled", "False")
    latest = ready or _condition(status, "Ready", "False") or setback
    since = (latest and latest.since) or base["created"]
    if status.get("reason") == "Evicted":
        setback = Condition("Evicted", _message(status), since)
    claims = (each.get("persistentVolumeClaim") for each in spec.get("volumes", ()))
    ports = (port for each in specs.values() for port in each.get("ports", ()))
    return Pod(
        **base,
        labels=_shared(frozenset(metadata.get("labels", {}).items())),
        node=spec.get("nodeName"),
        phase=status.get("phase", "Pending"),
        is_ready=bool(ready),
        since=since,
        is_finite=spec.get("restartPolicy") != "Always",
        is_leaving="deletionTimestamp" in metadata,
        setback=setback,
        containers=tuple(
            _container(each, specs.get(each["name"], {}), key.startswith("init"))
            for key in ("initContainerStatuses", "containerStatuses")
            for each in status.get(key, ())
            if each.get("restartCount") or not each.get("ready")
        ),
        claims=tuple(each["claimName"] for each in claims if each),
        port_names=tuple(port["name"] for port in ports if "name" in port),
    )


def _workload(raw: Json, base: Json) -> Workload:
    spec, status, template = raw["spec"], raw["status"], raw["spec"]["template"]
    settings = dict(of_pods(template["spec"]))
    if "replicas" in spec and base["key"].kind != "replicaset":
        settings["replicas"] = public(spec["replicas"])
    return Workload(
        **base,
        settings=settings,
        labels=frozenset(template.get("metadata", {}).get("labels", {}).items()),
        wanted=spec.get("replicas", status.get("desiredNumberScheduled", 0)),
        ready=status.get("readyReplicas", status.get("numberReady", 0)),
        has_succeeded=bool(_condition(status, "Complete", "True")),
        failure=_condition(status, "Failed", "True") or _condition(status, "Progressing", "False"),
        refusal=_condition(status, "ReplicaFailure", "True"),
    )


def _service(raw: Json, base: Json) -> Service:
    spec = raw["spec"]
    selector = {} if spec.get("type") == "ExternalName" else spec.get("selector", {})
    targets = [each.get("targetPort") for each in spec.get("ports", ())]
    labels = frozenset(selector.items())
    shown = {"selector": label_words(labels), "target ports": ", ".join(map(str, targets))}
    settings = {key: public(value) for key, value in shown.items() if value}
    names = tuple(targets) if all(isinstance(each, str) for each in targets) else ()
    return Service(**base, settings=settings, selector=labels, port_names=names)


def label_words(labels: Labels) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels))


def _claim(raw: Json, base: Json) -> Claim:
    is_asked = "volume.kubernetes.io/storage-provisioner" in raw["metadata"].get("annotations", {})
    awaits_pod = bool(raw["spec"].get("storageClassName")) and not is_asked
    return Claim(**base, phase=raw["status"].get("phase", "Pending"), awaits_pod=awaits_pod)


def _event(raw: Json, base: Json) -> Event:
    first = _time(raw.get("firstTimestamp") or raw.get("eventTime")) or base["created"]
    last = _time((raw.get("series") or {}).get("lastObservedTime") or raw.get("lastTimestamp"))
    warning = Condition(raw.get("reason", ""), _message(raw), first)
    about = raw["involvedObject"].get("uid", "")
    return Event(**base, about=about, warning=warning, last=last or first)


def _config_map(raw: Json, base: Json) -> ConfigMap:
    """A long value is known only by its hash, as a cluster may hold many."""
    settings, files = {}, {}
    for name, value in raw.get("data", {}).items():
        if len(value) > _LARGEST_FILE:
            settings[name] = Setting((str(hash(value)),), Shows.NOTHING)
        elif is_config(name):
            settings[name], files[name] = Setting((value,), Shows.NOTHING), value
        else:
            settings[name] = variable(name, value)
    return ConfigMap(**base, settings=settings, files=files)


class Kind(NamedTuple):
    name: str
    root: str
    plural: str
    read: Callable[[Json, Json], Digest]
    selector: str = ""
    is_watched: bool = True


_CORE, _APPS = "/api/v1", "/apis/apps/v1"
NODE_IS_COMING = ("TriggeredScaleUp", "Nominated")  # From the cluster autoscaler, and Karpenter.
KINDS = (
    Kind("pod", _CORE, "pods", _pod),
    Kind("deployment", _APPS, "deployments", _workload),
    Kind("statefulset", _APPS, "statefulsets", _workload),
    Kind("daemonset", _APPS, "daemonsets", _workload),
    Kind("job", "/apis/batch/v1", "jobs", _workload),
    Kind("service", _CORE, "services", _service),
    Kind("pvc", _CORE, "persistentvolumeclaims", _claim),
    Kind("event", _CORE, "events", _event, selector="type=Warning"),
    # These are no warnings, and a selector has no "or".
    *(Kind("event", _CORE, "events", _event, f"reason={each}") for each in NODE_IS_COMING),
)
KINDS_FOR_CHANGES = (
    Kind("configmap", _CORE, "configmaps", _config_map),
    Kind("replicaset", _APPS, "replicasets", _workload, is_watched=False),
)


def digest(kind: Kind, raw: Json) -> Digest:
    metadata = raw["metadata"]
    key = owner = Key(metadata["namespace"], kind.name, metadata["name"])
    for each in metadata.get("ownerReferences", ()):
        if each.get("controller") and each["kind"] != "Node":
            owner = Key(key.namespace, each["kind"].lower(), each["name"])
    # A deployment names its replica sets so, which saves watching them.
    suffix = f"-{metadata.get('labels', {}).get('pod-template-hash')}"
    if owner.kind == "replicaset" and owner.name.endswith(suffix):
        owner = Key(key.namespace, "deployment", owner.name.removesuffix(suffix))
    created = _time(metadata["creationTimestamp"])
    return kind.read(raw, {"key": key, "uid": metadata["uid"], "owner": owner, "created": created})
