"""A real container engine in a scratch folder: Podman's service, with an image of busybox.

It needs root, and Debian's `podman`, `runc` and `busybox-static`.

    with Engine() as engine:
        engine.run("api", "echo ready; serve", "--restart", "always")
        Awareness(config={"containers": {"host": engine.host}})
"""

import os
import shutil
import socket
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

PROGRAMS = ("podman", "runc", "busybox")
IMAGE = "localhost/shop:1.4.1"
# A script ends with `serve` to stay up. As process 1, a shell would ignore the signal to stop.
_SERVE = "serve() { trap 'exit 0' TERM; sleep 86400 & wait; }; "
_SETTINGS = """
[containers]
netns = "none"
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
log_driver = "k8s-file"

[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
runtime = "runc"  # crun does not support hybrid cgroups.
tmp_dir = "{folder}/tmp"
events_logfile_path = "{folder}/events.log"

[network]
network_config_dir = "{folder}/networks"
"""


class Engine:
    def __init__(self):
        # Not a test's own folder, as the path of a socket must be short.
        self.folder = Path(tempfile.mkdtemp(prefix="engine"))
        self.socket = self.folder / "socket"
        self.host = f"unix://{self.socket}"
        settings = self.folder / "containers.conf"
        settings.write_text(_SETTINGS.format(folder=self.folder))
        environ = {"PATH": os.environ["PATH"], "HOME": self.folder, "CONTAINERS_CONF": settings}
        # Podman's monitor leaves a file called `oom` in the current folder.
        self._options = {"env": environ, "cwd": self.folder, "stdin": subprocess.DEVNULL}
        self._command = [shutil.which("podman"), "--storage-driver", "vfs"]
        self._command += ["--root", self.folder / "root", "--runroot", self.folder / "run"]
        self._busybox = Path(shutil.which("busybox")).resolve()
        self._service, self._ids = None, {}

    def __enter__(self):
        try:
            self.build(IMAGE)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.stop()
        try:
            self.clear()
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)

    def podman(self, *words, check=True):
        command = [*self._command, *words]
        done = subprocess.run(command, capture_output=True, text=True, **self._options)
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def build(self, image):
        """An image of that name with a new id. Its shell has every program of busybox."""
        with tarfile.open(archive := self.folder / "image.tar", "w") as tar:
            tar.add(self._busybox, "bin/busybox")
            for name in ("sh", "sleep", "cat"):
                link = tarfile.TarInfo(f"bin/{name}")
                link.type, link.linkname = tarfile.SYMTYPE, "busybox"
                tar.addfile(link)
        self.podman("import", "--quiet", "--change", "ENV PATH=/bin", archive, image)

    def run(self, name, script="serve", *options, image=IMAGE):
        """Starts a shell script in a container, which replaces any of that name. Gives its id."""
        if name in self._ids:  # `--replace` would take a name like "db" for the start of an id.
            self.podman("rm", "--force", "--ignore", self._ids[name])
        options = ("--detach", "--pull", "never", "--name", name, *options)
        self._ids[name] = self.podman("run", *options, image, "sh", "-c", _SERVE + script)
        return self._ids[name]

    def check_health(self, name):
        """Runs its `--health-cmd` once. Podman leaves the schedule to systemd."""
        self.podman("healthcheck", "run", name, check=False)

    def clear(self):
        """Removes every container. One that is restarting may slip through an attempt."""
        for _ in range(10):
            self.podman("rm", "--all", "--force", "--time", "0", check=False)
            if not self.podman("ps", "--all", "--quiet"):
                return
        raise AssertionError("some containers could not be removed")

    def start(self):
        """Starts the service. Containers run on without it."""
        command = [*self._command, "system", "service", "--time", "0", self.host]
        log = self.folder / "service.log"
        with log.open("w") as output:
            self._service = subprocess.Popen(command, stdout=output, stderr=output, **self._options)
        deadline = time.monotonic() + 30
        while not self._is_listening():
            assert self._service.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.01)

    def stop(self):
        if self._service:
            self._service.kill()
            self._service.wait()
        self.socket.unlink(missing_ok=True)

    def _is_listening(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0


def service(name, project="shop", folder="/srv/shop"):
    """The options that give a container the labels of a Compose service."""
    labels = {"service": name, "project": project, "project.working_dir": folder, "oneoff": False}
    return [f"--label=com.docker.compose.{key}={value}" for key, value in labels.items()]
