import json
import os
from contextlib import suppress

import psutil
import pytest

from ambient_awareness import daemon_files, daemon_link, discovery


class Project:
    """A repository, and its store and daemon as hooks and commands meet them."""

    def __init__(self, path, ambient):
        self.path, self._ambient = path, ambient
        self.store = discovery.default_store(str(path))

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

    def start(self, config=None):
        request = {"op": "flush"}
        assert daemon_link.ask_or_start(self.store, str(self.path), config, request, 30)
        return psutil.Process(self.status()["pid"])

    def status(self):
        return self.ask("status")

    def ask(self, op, **fields):
        return daemon_link.ask(self.store, {"op": op} | fields, 20)

    def emit(self, name):
        return self.ask("emit", events=[{"kind": "task", "name": name, "status": "failed"}])

    def is_running(self):
        return daemon_files.is_locked(self.store)

    def daemons(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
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
