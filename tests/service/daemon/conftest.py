import json
import os
import socket
from contextlib import suppress

import psutil
import pytest

from ambient_awareness.link import daemon_files, folders
from ambient_awareness.link.daemon import Daemon
from ambient_awareness.link.failures import Absent


class Project:
    """A repository, and its store and daemon as hooks and commands meet them."""

    def __init__(self, path, ambient):
        self.path, self._ambient = path, ambient
        self.store = folders.find_store(path=str(path))

    def run(self, *words, **options):
        return self._ambient(*words, **{"cwd": self.path} | options)

    def out(self, *words, **options):
        done = self.run(*words, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def hook(self, *words, session=None, **options):
        """What a new conversation is told."""
        given = {"hook_event_name": "SessionStart", "source": "startup", "cwd": str(self.path)}
        given["session_id"] = session or os.urandom(4).hex()
        said = self.out("hook", "claude-code", *words, input=json.dumps(given), **options)
        return json.loads(said)["hookSpecificOutput"]["additionalContext"]

    def keeper(self, config=None, wait=30):
        paths = (str(self.path),)
        return Daemon(self.store, paths, config, wait=wait, is_keeper=True, may_start=True)

    def start(self, config=None):
        assert self.keeper(config).ask("flush", {})
        return psutil.Process(self.status()["pid"])

    def status(self):
        return Daemon(self.store, wait=20).command("status")

    def connect(self):
        """A socket on which the daemon waits for a request."""
        link = socket.socket(daemon_files.FAMILY)
        proof = daemon_files.connect(self.store, link)
        link.settimeout(20)
        assert not proof or link.recv(len(proof)) == proof
        return link

    def ask(self, operation, **arguments):
        """`None` if it is declined."""
        with suppress(Absent):
            return Daemon(self.store, wait=20).ask(operation, arguments)

    def emit(self, name):
        return self.ask("emit", events=[{"kind": "task", "name": name, "status": "failed"}])

    def is_running(self):
        return daemon_files.is_locked(self.store)

    def daemons(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):  # The second, under Wine for one that is ending.
                if {daemon_files.MODULE, str(self.path)} <= {*process.cmdline()}:
                    found.append(process)
        return found


@pytest.fixture
def project(git, ambient):
    project = Project(git.path, ambient)
    yield project
    for each in project.daemons():  # Also one whose store is gone.
        with suppress(psutil.Error):
            each.kill()


@pytest.fixture
def user_config(own_home):
    path = own_home / "config" / "ambient-awareness" / "config.toml"
    path.parent.mkdir(parents=True)
    return path
