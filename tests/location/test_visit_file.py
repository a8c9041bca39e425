from ambient_awareness import events
from ambient_awareness.location.visit_file import read_visits


def test_visits_are_on_disk_once_flushed(make, tmp_path):
    aware = make(store=tmp_path).start()
    aware.emit(events.Heartbeat(lat=35.82, lon=14.47, user="ann"))
    (tmp_path / "visits.json.new").mkdir()
    assert not aware.flush() and "visits" in aware.status()["faults"]
    (tmp_path / "visits.json.new").rmdir()
    assert aware.flush() and not aware.status()["faults"]
    assert len(read_visits(tmp_path)["ann"]) == 1
