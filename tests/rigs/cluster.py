"""A real Kubernetes control plane on the loopback interface. A test plays the kubelet.

with Cluster(folder, controllers=True) as cluster:
    cluster.create(deployment("api"))
    cluster.play(cluster.pods("api")[0], crashing(), log="KeyError: 'currency'\\n")
    Awareness(config={"kubernetes": cluster.table()})
"""

import json
import socket
import ssl
import subprocess
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote
from uuid import uuid4

import urllib3

from tests.programs import program

NAMESPACE = "shop"
NODE = "node-1"
USERS = ("admin", "reader", "guest")  # Only the first may do anything without a role.
_VERSIONS = {
    **dict.fromkeys(["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"], "apps/v1"),
    **dict.fromkeys(["Job", "CronJob"], "batch/v1"),
    **dict.fromkeys(["Role", "RoleBinding"], "rbac.authorization.k8s.io/v1"),
    **dict.fromkeys(["ClusterRole", "ClusterRoleBinding"], "rbac.authorization.k8s.io/v1"),
    "EndpointSlice": "discovery.k8s.io/v1",
    "StorageClass": "storage.k8s.io/v1",
}
_UNSCOPED = ("Namespace", "Node", "StorageClass", "ClusterRole", "ClusterRoleBinding")
# Not that of nodes, which would find that ours has no heartbeat.
_CONTROLLERS = "deployment,replicaset,statefulset,daemonset,job,endpointslice,resourcequota"
_CONTROLLERS += ",persistentvolume-binder"


class Cluster:
    """With `controllers`, the controller manager and the scheduler run too."""

    def __init__(self, folder, *, controllers=False):
        self.folder, self._has_controllers = folder, controllers
        self._processes, self._kubelet, self.logs = {}, None, {}
        self.port, self._etcd_port, self._peer_port = _free_ports(3)
        self.url = f"https://127.0.0.1:{self.port}"
        self._certificate, self._key = folder / "apiserver.crt", folder / "apiserver.key"

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        for name in list(self._processes):
            self.kill(name)
        if self._kubelet:
            self._kubelet.shutdown()
            self._kubelet.server_close()

    def _start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        etcd, peer = (f"http://127.0.0.1:{port}" for port in (self._etcd_port, self._peer_port))
        self._run(
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            *(f"--{each}-client-urls={etcd}" for each in ("listen", "advertise")),
            *(f"--{each}-peer-urls={peer}" for each in ("listen", "initial-advertise")),
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
            "--heartbeat-interval=10",
            "--election-timeout=50",
        )
        # One key serves the API server, its service accounts and the kubelet.
        command = [program("openssl"), "req", "-x509", "-nodes", "-subj", "/CN=cluster"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        command += ["-addext", "subjectAltName=IP:127.0.0.1"]
        command += ["-keyout", self._key, "-out", self._certificate]
        subprocess.run(command, check=True, capture_output=True)
        tokens = (f"{each}-token,{each},{each},system:masters\n" for each in USERS[:1])
        others = (f"{each}-token,{each},{each}\n" for each in USERS[1:])
        (self.folder / "tokens.csv").write_text("".join([*tokens, *others]))
        self._http = urllib3.PoolManager(ca_certs=str(self._certificate), retries=False, maxsize=8)
        self.start_server()
        self.create({"kind": "Namespace", "metadata": {"name": NAMESPACE}})
        self._add_node()

    def _run(self, name, *arguments):
        if name in self._processes:
            self.kill(name)
        with open(self.folder / f"{name}.log", "ab") as log:
            self._processes[name] = subprocess.Popen(
                [program(name), *arguments], stdout=log, stderr=log, env={"HOME": str(self.folder)}
            )

    def kill(self, name="kube-apiserver"):
        process = self._processes.pop(name)
        process.kill()
        process.wait()

    def start_server(self):
        """Also after `kill()`. It then has the same address and objects."""
        self._run(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            *(f"--{each}-address=127.0.0.1" for each in ("bind", "advertise")),
            f"--secure-port={self.port}",
            f"--tls-cert-file={self._certificate}",
            f"--tls-private-key-file={self._key}",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            f"--service-account-key-file={self._certificate}",
            f"--service-account-signing-key-file={self._key}",
            f"--service-account-issuer={self.url}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--authorization-mode=RBAC",
            "--endpoint-reconciler-type=none",
            "--kubelet-preferred-address-types=InternalIP",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        )
        _until(self._is_ready)
        if self._has_controllers:  # Anew, as those that lost the server are slow to come back.
            common = [f"--kubeconfig={self.kubeconfig()}", "--secure-port=0"]
            common += ["--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500"]
            self._run("kube-controller-manager", *common, f"--controllers={_CONTROLLERS}")
            self._run("kube-scheduler", *common)

    def _is_ready(self):
        for name, process in self._processes.items():
            assert process.poll() is None, (self.folder / f"{name}.log").read_text()[-2000:]
        try:
            return self._send("GET", "/readyz").status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def _add_node(self):
        """Its kubelet only serves `logs`, whose keys are the names of pods."""
        logs = self.logs

        class Kubelet(BaseHTTPRequestHandler):
            def do_GET(self):  # /containerLogs/NAMESPACE/POD/CONTAINER
                text = logs.get(self.path.split("/")[3])
                self.send_response(404 if text is None else 200)
                self.end_headers()
                self.wfile.write((text or "").encode())

            def log_message(self, *args):
                pass

        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self._certificate, self._key)
        self._kubelet = server = ThreadingHTTPServer(("127.0.0.1", 0), Kubelet)
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
            "allocatable": {"cpu": "8", "memory": "16Gi", "pods": "10000"},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        self.create({"kind": "Node", "metadata": {"name": NODE}, "status": status})

    def kubeconfig(self, user="admin", *, port=None):
        """The path of a file that names this cluster, or a relay to it on `port`."""
        server = f"https://127.0.0.1:{port or self.port}"
        cluster = {"server": server, "certificate-authority": str(self._certificate)}
        content = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "rig",
            "clusters": [{"name": "rig", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": f"{user}-token"}}],
            "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": user}}],
        }
        path = self.folder / f"{user}-{port or self.port}.kubeconfig"
        path.write_text(json.dumps(content))
        return str(path)

    def table(self, *namespaces, user="admin", port=None):
        """For `config["kubernetes"]`."""
        kubeconfig = self.kubeconfig(user, port=port)
        return {"namespaces": list(namespaces or [NAMESPACE]), "kubeconfig": kubeconfig}

    def _send(self, method, path, body=None):
        form = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": "Bearer admin-token", "Content-Type": form}
        return self._http.request(method, self.url + path, json=body, headers=headers, timeout=60)

    def request(self, method, path, body=None):
        response = self._send(method, path, body)
        assert response.status < 300, response.data
        return response.json()

    def create(self, content, namespace=NAMESPACE):
        content = {"apiVersion": _VERSIONS.get(content["kind"], "v1")} | content
        return self.request("POST", _path(content["kind"], namespace), content)

    def get(self, kind, name, namespace=NAMESPACE):
        return self.request("GET", f"{_path(kind, namespace)}/{name}")

    def patch(self, kind, name, content, namespace=NAMESPACE):
        """A merge patch, so a list replaces a list. `name` may end with `/status`."""
        return self.request("PATCH", f"{_path(kind, namespace)}/{name}", content)

    def delete(self, kind, name, namespace=NAMESPACE):
        self.request("DELETE", f"{_path(kind, namespace)}/{name}?gracePeriodSeconds=0")

    def pods(self, app, count=1, namespace=NAMESPACE, *, image=None):
        """Waits until that many pods have the label `app`, and the scheduler has seen each."""

        def found():
            path = f"{_path('Pod', namespace)}?labelSelector={quote(f'app={app}')}"
            pods = [
                each
                for each in self.request("GET", path)["items"]
                if image in (None, each["spec"]["containers"][0]["image"])
                and (each["spec"].get("nodeName") or each["status"].get("conditions"))
            ]
            return pods if len(pods) >= count else None

        return _until(found)

    def play(self, pod, state=None, *, log=None, init=None, **status):
        """Reports the state of its containers, or of its `init` containers, as a kubelet does."""
        state = state or (waiting("PodInitializing") if init else running())
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        if log is not None:
            self.logs[name] = log

        def statuses(key, state):
            base = {"imageID": "", "ready": False, "restartCount": 0}
            containers = pod["spec"].get(key, ())
            return [base | {"name": c["name"], "image": c["image"]} | state for c in containers]

        ready = {"type": "Ready", "status": str(bool(state.get("ready")))}
        has_run = "waiting" not in state["state"] or state.get("restartCount")
        status = {
            "phase": "Running" if has_run else "Pending",
            "podIP": "10.244.0.5",  # Only written down: nothing connects to it.
            "conditions": [ready | {"lastTransitionTime": ago(state.get("_for", 0))}],
            "containerStatuses": statuses("containers", state),
            "initContainerStatuses": statuses("initContainers", init or exited(0)),
        } | status
        status["podIPs"] = [{"ip": status["podIP"]}]
        return self.patch(
            "Pod", f"{name}/status?fieldValidation=Ignore", {"status": status}, namespace
        )

    def warn(self, about, reason, message, *, count=1, since=0):
        """A warning event about an object, first seen `since` seconds ago."""
        involved = {key: about["metadata"][key] for key in ("name", "namespace", "uid")}
        event = {
            "kind": "Event",
            "metadata": {"name": f"{involved['name']}.{uuid4().hex[:8]}"},
            "involvedObject": involved | {"kind": about.get("kind", "Pod")},
            "type": "Warning",
            "reason": reason,
            "message": message,
            "count": count,
            "firstTimestamp": ago(since),
            "lastTimestamp": ago(0),
        }
        return self.create(event, involved["namespace"])


def ago(seconds):
    return datetime.fromtimestamp(time.time() - seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def running(*, ready=True, since=0, restarts=0, after=None):
    """A container's state, as are the next three. `after` is an `exited()`."""
    state = {"state": {"running": {"startedAt": ago(since)}}, "ready": ready, "_for": since}
    return state | {"restartCount": restarts, "lastState": after["state"] if after else {}}


def waiting(reason, message="", *, since=0):
    return {"state": {"waiting": {"reason": reason, "message": message}}, "_for": since}


def exited(code=1, reason=None, *, since=0, lasted=1):
    reason = reason or ("Error" if code else "Completed")
    times = {"startedAt": ago(since + lasted), "finishedAt": ago(since)}
    return {"state": {"terminated": {"exitCode": code, "reason": reason} | times}}


def crashing(code=1, reason=None, *, restarts=3):
    state = waiting("CrashLoopBackOff", "back-off 40s restarting failed container")
    return state | {"restartCount": restarts, "lastState": exited(code, reason)["state"]}


def template(name, image=None, *, spec=None, **container):
    containers = [{"name": name, "image": image or f"shop/{name}:1.4.1"} | container]
    spec = {"containers": containers, "terminationGracePeriodSeconds": 0} | (spec or {})
    return {"metadata": {"labels": {"app": name}}, "spec": spec}


def pod(name, image=None, *, spec=None, **container):
    made = template(name, image, spec={"nodeName": NODE} | (spec or {}), **container)
    return made | {"kind": "Pod", "metadata": made["metadata"] | {"name": name}}


def deployment(name, image=None, *, replicas=1, kind="Deployment", **container):
    spec = {"selector": {"matchLabels": {"app": name}}}
    spec |= {} if kind == "DaemonSet" else {"replicas": replicas}
    spec |= {"template": template(name, image, **container)}
    return {"kind": kind, "metadata": {"name": name}, "spec": spec}


def service(name, app=None):
    spec = {"selector": {"app": app or name}, "ports": [{"port": 80}]}
    return {"kind": "Service", "metadata": {"name": name}, "spec": spec}


def _path(kind, namespace):
    root = f"/apis/{_VERSIONS[kind]}" if kind in _VERSIONS else "/api/v1"
    scope = "" if kind in _UNSCOPED else f"/namespaces/{namespace}"
    return f"{root}{scope}/{kind.lower()}{'es' if kind.endswith('s') else 's'}"


def _free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in listeners]
    for each in listeners:
        each.close()
    return ports


def _until(condition, timeout=80):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the cluster never got there"
        time.sleep(0.05)
    return value
