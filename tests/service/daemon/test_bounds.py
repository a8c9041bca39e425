"""Many projects leave few daemons, and a deleted project leaves no store."""

import json
import os
import time
from pathlib import Path

import pytest

from ambient_awareness import Awareness, Section
from ambient_awareness.cli.sending import send
from ambient_awareness.events import Event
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
    project.hook()
    until(Path(store, old_stores.MISSED_FILE).exists)
    project.out("daemon", "stop")
    backdate(Path(store).iterdir(), DAY + 120)
    backdate([Path(store, old_stores.MISSED_FILE)], DAY + 60)
    project.hook()
    until(lambda: not os.path.exists(store))


def sweep_after(store, seconds):
    """Whether the store is left, when that long has gone by."""
    for each in store.iterdir():
        os.utime(each, (each.stat().st_mtime - seconds,) * 2)
    old_stores.remove_abandoned()
    return store.exists()


@pytest.fixture
def used(tmp_path):
    """A project, and its default store."""
    (project := tmp_path / "project").mkdir()
    store = Path(store_of(str(project)))
    Awareness(config={"sources": []}, store=store).start().stop()
    old_stores.note_project(str(store), str(project))
    return project, store


def test_the_day_counts_from_when_the_project_was_last_missed(used, tmp_path):
    project, store = used
    away = project.rename(tmp_path / "away")
    assert sweep_after(store, 30 * DAY)
    away.rename(project)
    assert sweep_after(store, 30 * DAY)
    project.rmdir()
    assert sweep_after(store, 30 * DAY)
    assert sweep_after(store, DAY - 60)
    assert not sweep_after(store, 120)


@pytest.mark.parametrize("is_spooled", [False, True])
@pytest.mark.parametrize(
    "event",
    [
        {"kind": "task", "name": "build", "status": "passed"},
        {"kind": "goal", "name": "ship"},
        {"kind": "fact", "name": "owner", "text": "Ann"},
        {"kind": "commitment", "title": "launch", "starts_at": 4e9},
        {"kind": "task", "name": "build", "status": "passed", "user": "ann"},
        {"kind": "fact", "name": "plan", "text": "gold", "user": "ann"},
    ],
    ids=lambda event: event["kind"],
)
def test_a_renamed_projects_store_stays_if_it_holds_more_than_results(
    used, tmp_path, event, is_spooled
):
    project, store = used
    if is_spooled:
        assert send(str(store), [event]).is_spooled
        old_stores.note_project(str(store), str(project))
    else:
        with Awareness(config={"sources": []}, store=store) as aware:
            aware.emit(event)
    project.rename(tmp_path / "renamed")
    assert sweep_after(store, 0)
    assert sweep_after(store, DAY + 60) == (event["kind"] != "task")


class Ordered(Event):
    count: int


HELD = pytest.param("held", marks=pytest.mark.not_on_windows("an open file cannot be backdated"))
LINK = pytest.param("link", marks=pytest.mark.not_on_windows("Wine makes no symbolic links"))


@pytest.mark.parametrize("case", ["memories", "section", "unmounted", "elsewhere", HELD, LINK])
def test_a_store_stays_when_somebody_can_miss_it(used, tmp_path, case):
    project, store = used
    orders = Section("orders", [Ordered], 0, lambda n, e: n + e.count, lambda n, now: str(n))
    extensions = [orders] if case == "section" else []
    with Awareness(config={"sources": []}, store=store, extensions=extensions) as aware:
        if case == "memories":
            aware.engage("I keep a quokka", user="ann")
        if case == "section":
            aware.emit(Ordered(count=2))
        other = {"unmounted": {"drive": str(tmp_path)}, "elsewhere": {"machine": "another"}}
        note = store / old_stores.NOTE_FILE
        note.write_text(json.dumps(json.loads(note.read_text()) | other.get(case, {})))
        moved = project.rename(tmp_path / "moved")
        if case == "link":
            project.symlink_to(moved)
        if case == "held":
            aware.flush()
        else:
            aware.stop()
        assert sweep_after(store, 0)
        assert sweep_after(store, DAY + 60)


@pytest.mark.parametrize("by", ["report", "host"])
def test_a_moved_projects_store_stays_once_it_has_been_named(used, tmp_path, monkeypatch, by):
    project, store = used
    monkeypatch.chdir(project.rename(tmp_path / "moved"))
    if by == "report":
        send(str(store), [{"kind": "task", "name": "build", "status": "passed"}])
    assert sweep_after(store, 0)
    if by == "host":
        assert sweep_after(store, 60)
        Awareness(config={"sources": []}, store=store).start().stop()
    assert sweep_after(store, DAY + 60)


def test_a_store_outside_the_state_folder_gets_no_note(tmp_path):
    (store := tmp_path / "mine").mkdir()
    old_stores.note_project(str(store), str(tmp_path))
    assert not any(store.iterdir())
