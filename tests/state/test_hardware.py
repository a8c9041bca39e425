from ambient_awareness import events


def test_a_fault_that_nothing_reports_on_after_a_restart_is_dropped_and_not_cured(make, tmp_path):
    with make(store=tmp_path) as aware:
        aware.emit(events.GpuLoad(index=3, faults=["lost"]))
        aware.emit(events.SystemLoad(cpu=1, ram=1, disk_faults={"/data": "gone"}))
        assert aware.flush() and set(aware.state.alerts) == {"gpu:3:lost", "mount:/data"}
    aware = make(store=tmp_path).start()
    aware.tick()
    assert aware.state.alerts == {}
    assert "no longer checked: GPU 3 is lost" in aware.briefing().text


def test_a_hot_card_that_is_lost_has_not_cooled(sim):
    for fault in ("thermal", "lost"):
        sim.emit(events.GpuLoad(index=0, faults=[fault]))
    assert "no longer checked: GPU 0 is slowed down" in sim.briefing().text
