from ambient_awareness.actors.fleet.hosts import HostsHeard, HostSummary
from ambient_awareness.fleet import SECTIONS
from ambient_awareness.testing import Simulation


def test_the_line_names_the_troubled_and_the_silent_and_the_json_has_every_host(line):
    sim = Simulation(extensions=SECTIONS)
    start = sim.now

    def hear(names, listening_since):
        full = [{"key": "ram", "text": "RAM is high"}]
        summaries = [
            HostSummary(host=n, ram=96, problems=full * (n == "gpu-7"), at=sim.now) for n in names
        ]
        sim.emit(HostsHeard(summaries=summaries, listening_since=listening_since))
        return line(sim.briefing(), "Hosts")

    names = [f"gpu-{number}" for number in range(50)]
    hear(names, start)
    sim.advance(360)
    names.remove("gpu-9")
    assert hear(names, sim.now) == "48 ok, gpu-7 RAM 96%, 1 not heard lately"
    assert hear(names, start) == "48 ok, gpu-7 RAM 96%, gpu-9 silent 6m"
    assert len(sim.briefing().data["sections"]["hosts"]["reports"]) == 50
    sim.advance(360)
    assert hear([], start).endswith("44 more silent")


def test_each_host_that_falls_silent_reaches_a_person_and_is_never_called_cured(line):
    sim = Simulation({"tick_seconds": 600}, SECTIONS)
    start = sim.now

    def hear(*names, leaving=False):
        summaries = [HostSummary(host=each, leaving=leaving, at=sim.now) for each in names]
        sim.emit(HostsHeard(summaries=summaries, listening_since=start))
        sim.advance(3600)

    for names in ("abc", "bc", "c", "c"):
        hear(*names)
    assert sim.counts["alert_escalated"] == 2
    sim.advance(2 * 86_400)
    hear("c")
    assert line(sim.briefing(), "Alerts") == "2 hosts silent: a, b (escalated)"
    hear("a", "b", "c", leaving=True)
    assert not sim.state.alerts
