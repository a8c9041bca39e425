"""Three healthy, noisy systems. Each gives the tables that watch it, and carries out steps."""

import itertools
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import urllib3

from benchmarks.plays.desk import Desk
from tests.rigs import cluster as k8s
from tests.rigs import engine as podman

# The last three are the usual errors: a traceback, an error's line and a warning.
_VISITS = [*["/checkout", "/products/{}"] * 9, "/products/{}x", "/declined", "/wp-admin/{}"]
_WORK = """work() { trap 'exit 0' TERM; n=-1; while n=$((n + 1)); do
    echo "level=info msg=served request=$RANDOM errors=0"
    [ $((n % 7)) = 0 ] && echo "level=error msg=\\"client went away\\" request=$RANDOM" >&2
    sleep PAUSE & wait; done; }; """
_POD_LOG = 'level=info msg=served\nlevel=error msg="client went away"\nlevel=info msg=served\n'


class Site:
    config: dict[str, Any]

    def do(self, steps: Any) -> None:
        for name, *arguments in steps:
            getattr(self, name)(*arguments)


class Shop(Site):
    """A web app under gunicorn, a worker in Node and Redis, with visitors."""

    def __init__(self, desk: Desk) -> None:
        self._desk, home = desk, desk.home
        names = ("API", "REDIS", "PROMETHEUS", "ALERTMANAGER", "WEBHOOK")
        self.ports = dict(zip(names, k8s._free_ports(5), strict=True))
        self._url = f"http://127.0.0.1:{self.ports['API']}"
        self._http = urllib3.PoolManager(retries=False, timeout=2)
        self.config = {
            "backends": {"shop": f"{self._url}/checkout"},
            "processes": {},
            "logs": {},
            "changes": {"files": [str(home / "etc/settings.json")]},
        }
        shutil.copytree(Path(__file__).with_name("shop"), home / "shop")
        self.do("install")
        for name in ("api", "worker", "redis"):
            self._watch(name)
        for number in range(2 * len(_VISITS)):
            self._visit(number)
        self.do("await 'grep bounced ~/log/worker.log'")

    def _watch(self, name: str) -> None:
        home = self._desk.home
        self.config["processes"][name] = {"pid_file": str(home / f"run/{name}.pid")}
        self.config["logs"][name] = str(home / f"log/{name}*.log")
        self.config["changes"]["files"] += map(str, home.glob(f"etc/{name}.env"))

    def do(self, steps: str) -> None:
        ports = " ".join(f"{name}={port}" for name, port in self.ports.items())
        self._desk.shell(f"{ports}; . ./ctl.sh\n{steps}", "shop")
        if "start_billing" in steps:
            self._watch("billing")
        if "monitor" in steps:
            self.config["alertmanager"] = {"url": f"http://127.0.0.1:{self.ports['ALERTMANAGER']}"}
            self.config["webhook_port"] = self.ports["WEBHOOK"]

    def _visit(self, number: int) -> None:
        with suppress(urllib3.exceptions.HTTPError):
            self._http.request("GET", self._url + _VISITS[number % len(_VISITS)].format(number))

    @contextmanager
    def visited(self, pause: float) -> Iterator["Shop"]:
        def visit() -> None:
            for number in itertools.takewhile(lambda _: not closed.wait(pause), itertools.count()):
                self._visit(number)

        closed = threading.Event()
        threading.Thread(target=visit, daemon=True).start()
        try:
            yield self
        finally:
            closed.set()


class Containers(Site):
    """A Compose project on Podman. In a script, `work` serves and logs until it is stopped."""

    def __init__(self, engine: podman.Engine, pause: float = 0.5) -> None:
        self.podman, self.check_health = engine.podman, engine.check_health
        self._engine, self._image = engine, podman.IMAGE
        self._work = _WORK.replace("PAUSE", str(pause))
        self.config = {"containers": {"host": engine.host}, "changes": {}}
        engine.clear()
        for name in ("web", "postgres"):
            self.up(name, "work")

    def once(self, name: str, *options: str) -> None:
        self._engine.run(name, "sleep 3; echo done", *options)

    def release(self, tag: str) -> None:
        self._image = f"localhost/shop:{tag}"
        self._engine.build(self._image)

    def up(self, name: str, script: str, *options: str) -> None:
        """As Compose does, it stops the old container before it removes it."""
        self.podman("stop", "--ignore", "--time=2", name)
        options = (*options, *podman.service(name))
        self._engine.run(name, self._work + script, *options, image=self._image)


class Workloads(Site):
    """A namespace with two deployments. The controllers are real, and this plays the kubelet."""

    def __init__(self, cluster: k8s.Cluster, namespace: str) -> None:
        self.cluster, self._namespace, self._new = cluster, namespace, {}
        self.config = {"kubernetes": cluster.table(namespace), "changes": {}}
        self._container = {"resources": {"limits": {"memory": "512Mi"}}}
        room = {"status": {"allocatable": {"memory": "512Gi"}}}  # For all the namespaces.
        cluster.patch("Node", f"{k8s.NODE}/status", room)
        cluster.create({"kind": "Namespace", "metadata": {"name": namespace}})
        for name in ("api", "web"):
            self.create(k8s.deployment(name, replicas=2, **self._container))
            self.create(k8s.service(name))
            for pod in self.pods(name, 2):
                cluster.play(pod, k8s.running(since=3600), log=_POD_LOG)
        cluster.warn(pod, "Unhealthy", "Readiness probe failed: connection refused", since=3000)
        k8s._until(lambda: self.ready("api") == self.ready("web") == 2)

    def pods(self, app: str, count: int = 1) -> list[dict[str, Any]]:
        return self.cluster.pods(app, count, self._namespace)

    def ready(self, name: str) -> int:
        status = self.cluster.get("Deployment", name, self._namespace)["status"]
        return status.get("availableReplicas", 0)

    def create(self, content: dict[str, Any]) -> None:
        self.cluster.create(content, self._namespace)

    def patch(self, kind: str, name: str, content: dict[str, Any]) -> None:
        self.cluster.patch(kind, name, content, self._namespace)

    def roll(self, change: dict[str, Any]) -> None:
        """Changes the container of `api`. The steps below are about its first new pod."""
        old = {pod["metadata"]["name"] for pod in self.pods("api")}
        template = k8s.template("api", **self._container | change)
        self.patch("Deployment", "api", {"spec": {"template": template}})
        pods = self.pods("api", len(old) + 1)
        self._new = next(pod for pod in pods if pod["metadata"]["name"] not in old)
        self.log("level=info msg=starting\n")

    def log(self, text: str) -> None:
        self.cluster.logs[self._new["metadata"]["name"]] = text

    def fail(self, state: str, *arguments: Any) -> None:
        self.cluster.play(self._new, getattr(k8s, state)(*arguments))

    def warn(self, reason: str, message: str) -> None:
        self.cluster.warn(self._new, reason, message, count=3)

    def start_pods(self, app: str, pause: float) -> bool:
        """Takes the new pods through a healthy start. Says whether there were any."""
        new = [pod for pod in self.pods(app) if "containerStatuses" not in pod["status"]]
        for state in (k8s.waiting("ContainerCreating"), k8s.running(ready=False), k8s.running()):
            for pod in new:
                self.cluster.play(pod, state, log=_POD_LOG)
            time.sleep(pause)
        return bool(new)
