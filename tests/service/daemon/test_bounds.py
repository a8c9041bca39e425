"""Many projects leave few daemons, and a deleted project leaves no store."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

from ambient_awareness import Awareness
from ambient_awareness.link import daemon_files
from ambient_awareness.link.daemon import Daemon
from ambient_awareness.link.folders import store_of
from ambient_awareness.service import old_stores
from ambient_awareness.service.daemon.crowd import KEPT

DAY = 24 * 3600


def backdate(paths, seconds):
    for each in paths:
        os.utime(each, (time.time() - seconds,) * 2)


@pytest.mark.slow
def test_only_the_daemons_that_were_used_last_stay_once_they_are_idle(tmp_path, until):
    stores = []
    for number in range(KEPT + 2):
        (project := tmp_path / str(number)).mkdir()
        stores.append(store_of(str(project)))
        Daemon(stores[-1], (project,), wait=30, is_keeper=True, may_start=True).ask("status", {})
    assert all(map(daemon_files.is_locked, stores))
    for number, store in enumerate(stores):
        backdate([Path(store, "daemon.sock")], 100 - number)
    until(lambda: not any(map(daemon_files.is_locked, stores[:2])))
    assert all(map(daemon_files.is_locked, stores[2:]))


@pytest.mark.slow
@pytest.mark.parametrize("daemon", ["0", "1"])
def test_a_hook_in_another_project_removes_a_deleted_ones_store(
    project, tmp_path, monkeypatch, until, daemon
):
    monkeypatch.setenv("AMBIENT_DAEMON", daemon)
    project.hook()
    until(Path(store := project.store, old_stores.NOTE_FILE).exists)
    project.out("daemon", "stop")
    project.path = project.path.rename(tmp_path / "other")
    backdate(Path(store).iterdir(), DAY + 60)
    project.hook()
    until(lambda: not os.path.exists(store))


@pytest.mark.parametrize(
    "case",
    ["deleted", "there", "recent", "memories", "unmounted", "elsewhere", "named", "held"],
)
def test_a_store_goes_only_when_nobody_can_miss_it(tmp_path, case):
    (project := tmp_path / "project").mkdir()
    store = Path(store_of(str(project)) + "-mine" * (case == "named"))
    with Awareness(config={"sources": []}, store=store) as aware:
        if case == "memories":
            aware.engage("I keep a quokka", user="ann")
        old_stores.note_project(str(store), str(project))
        other = {"unmounted": {"drive": str(tmp_path)}, "elsewhere": {"machine": "another"}}
        if case in other:
            note = store / old_stores.NOTE_FILE
            note.write_text(json.dumps(json.loads(note.read_text()) | other[case]))
        if case != "there":
            shutil.rmtree(project)
        if case != "held":
            aware.stop()
        backdate(store.iterdir(), DAY - 60 if case == "recent" else DAY + 60)
        old_stores.remove_abandoned()
        assert store.exists() == (case != "deleted")
