from ambient_awareness import events
from ambient_awareness.actors.location import visit_file
from ambient_awareness.actors.location.visit_file import path_of, read_trail


def test_visits_are_on_disk_once_flushed(make, tmp_path):
    aware = make(store=tmp_path).start()
    (draft := path_of(tmp_path, "ann").with_suffix(".json.new")).mkdir(parents=True)
    aware.emit(events.Heartbeat(lat=35.82, lon=14.47, user="ann"))
    assert not aware.flush() and "visits" in aware.status()["faults"]
    draft.rmdir()
    assert aware.flush() and not aware.status()["faults"]
    assert len(read_trail(tmp_path, "ann").visits) == 1


def test_a_position_reads_and_writes_only_its_own_users_visits(make, tmp_path, monkeypatch):
    with make(store=tmp_path) as aware:
        for user in ("ann", "bob"):
            aware.emit(events.Heartbeat(lat=35.82, lon=14.47, user=user))
    opened = []
    monkeypatch.setattr(visit_file, "path_of", lambda *of: opened.append(of[1]) or path_of(*of))
    with make(store=tmp_path) as aware:
        aware.emit(events.Heartbeat(lat=35.82, lon=14.47, user="ann"))
    assert set(opened) == {"ann"}
    assert [read_trail(tmp_path, user).visits[0].fixes for user in ("ann", "bob")] == [2, 1]
