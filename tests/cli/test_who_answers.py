"""`ambient daemon stop --all`, and what `ambient status` says of a server."""

import json

import pytest

from ambient_awareness.link import daemon_files
from ambient_awareness.link.daemon import Daemon
from ambient_awareness.link.folders import store_of
from ambient_awareness.service.daemon import crowd

pytestmark = pytest.mark.slow


def test_stop_all_ends_the_daemons_of_default_and_named_stores(ambient, tmp_path, until):
    (project := tmp_path / "project").mkdir()
    stores = [store_of(str(project)), str(tmp_path / "named")]
    for store in stores:
        Daemon(store, (project,), wait=30, is_keeper=True, may_start=True).ask("status", {})
    until(lambda: len(crowd.stores()) == 2)
    assert ambient("daemon", "stop", "--all", "--store", stores[0]).returncode == 2
    assert ambient("daemon", "stop", "--all").stdout == "stopped 2\n"
    assert not any(map(daemon_files.is_locked, stores))
    assert ambient("daemon", "stop", "--all").stdout == "not running\n"


def test_status_names_a_server_of_another_version(ambient, python, server, git, line):
    words = ["status", git.path, "--store", server.store]
    assert json.loads(ambient(*words, "--format=json").stdout)["server"]["problem"] is None
    older = "from ambient_awareness.link import server; server.__version__ = '9'; "
    done = python(older + "from ambient_awareness.cli import main; main()", *words)
    assert "is not a server of this version, 9" in line(done.stdout, "server")
