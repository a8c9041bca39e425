"""A server that answers as Docker does where Podman differs, after moby's `state.go`."""

import json
import tempfile
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler
from queue import SimpleQueue
from socketserver import ThreadingUnixStreamServer
from urllib.parse import urlsplit

NEVER = "0001-01-01T00:00:00Z"


class Handler(BaseHTTPRequestHandler):
    """It has no method but GET."""

    def do_GET(self):
        docker, path = self.server.docker, urlsplit(self.path).path
        found = docker.containers.get(path.split("/")[-2])
        if path == "/version":
            self.answer({"ApiVersion": "1.47", "Components": [{"Name": "Engine"}]})
        elif path.endswith("/events"):
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for line in iter(docker.events.get, None):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(line), line))
        elif path.endswith("/containers/json"):
            self.answer([] if "unhealthy" in self.path else docker.listing())
        elif found and "is_broken" in found:
            self.answer({"message": "RWLayer of container is unexpectedly nil"}, 500)
        elif found and path.endswith("/logs"):
            self.answer({"message": "configured logging driver does not support reading"}, 501)
        else:
            self.answer(found or {"message": "No such container"}, 200 if found else 404)

    def answer(self, body, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


class Server(ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 128

    def handle_error(self, request, address):
        """A client may hang up before its answer."""


class FakeDocker:
    def __init__(self, now):
        self.containers, self.events, self._now = {}, SimpleQueue(), now
        self._folder = tempfile.TemporaryDirectory()
        self.host = f"unix://{self._folder.name}/socket"
        self._server = Server(f"{self._folder.name}/socket", Handler)
        self._server.docker = self
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.events.put(None)
        self._server.shutdown()
        self._server.server_close()
        self._folder.cleanup()

    def stamp(self, ago=0):
        return f"{datetime.fromtimestamp(self._now() - ago, UTC):%Y-%m-%dT%H:%M:%S.%f}000Z"

    def listing(self):
        return [
            {"Id": id, "State": e["State"]["Status"], "Labels": e["Config"]["Labels"], "Ports": []}
            for id, e in list(self.containers.items())
        ]

    def run(self, name, service=None, *, policy="no", ago=0, port=None, command=(), **more):
        project, folder = more.get("project", "shop"), str(more.get("folder", "/srv/shop"))
        labels = {"service": service, "project": project, "project.working_dir": folder}
        labels = {f"com.docker.compose.{key}": value for key, value in labels.items() if service}
        ports = port and {"80/tcp": [{"HostIp": "0.0.0.0", "HostPort": str(port)}], "9/tcp": None}
        state = {"Status": "running", "ExitCode": 0, "OOMKilled": False, "Error": ""}
        self.containers[name] = {
            "Name": f"/{name}",
            "Created": self.stamp(ago),
            "Image": f"sha256:{more.get('image_id', 'aaa')}",
            "Path": "serve",
            "Args": list(command),
            "RestartCount": 0,
            "State": state | {"StartedAt": self.stamp(ago), "FinishedAt": NEVER},
            "Config": {"Image": "registry:5000/shop", "Tty": False, "Labels": labels, "Env": None},
            "HostConfig": {"RestartPolicy": {"Name": policy}, "PortBindings": ports},
            "NetworkSettings": {"Ports": ports},
        }

    def set(self, name, **state):
        self.containers[name]["State"] = self.containers[name]["State"] | state

    def exit(self, name, code, ago=0):
        self.set(name, Status="exited", ExitCode=code, FinishedAt=self.stamp(ago))

    def crash_and_restart(self, name, code):
        """So quickly that only the event has the code."""
        self.containers[name]["RestartCount"] += 1
        self.set(name, StartedAt=self.stamp(), FinishedAt=self.stamp())
        self.tell(name, "die", exitCode=str(code))

    def tell(self, name, action, **attributes):
        attributes |= self.containers[name]["Config"]["Labels"]
        event = {"Action": action, "Actor": {"ID": name, "Attributes": attributes}}
        self.events.put(json.dumps(event).encode() + b"\n")
