"""Rules, remedies and investigators as a host registers them."""

import os
import subprocess

import pytest

from ambient_awareness import events
from tests.programs import installed


def test_a_rule_function_fires_and_clears_and_its_failure_clears_nothing(aware):
    broken = False

    @aware.rule("goals", severity="critical")
    def too_many(state, now):
        assert not broken
        return (
            "too many goals"
            if any(goal.status == "on_track" for goal in state.goals.values())
            else None
        )

    def keys_after(ticks):
        for _ in range(ticks):
            aware.tick()
        return set(aware.state.alerts)

    aware.emit(events.Goal(name="one"))
    assert (keys_after(1), keys_after(1)) == (set(), {"goals"})
    broken = True
    aware.emit(events.Goal(name="one", status="done"))
    assert keys_after(3) == {"goals", "source:rule:goals"}
    broken = False
    assert keys_after(2) == set()


def test_a_problem_whose_rule_is_gone_after_a_restart_clears(make, tmp_path):
    with make(store=tmp_path) as aware:
        aware.rule("always")(lambda state, now: "it holds")
        aware.tick()
        aware.tick()
        assert aware.state.alerts
    assert not make(store=tmp_path).start().state.alerts


def test_a_remedy_waits_for_approval_and_gets_the_alert(aware, until):
    @aware.remedy("db*", auto=False)
    async def failover(alert):
        aware.emit(events.ProblemCleared(key=alert.key))

    aware.emit(events.Problem(key="db1", text="down"))
    aware.flush()
    with pytest.raises(ValueError, match="no remedy is waiting"):
        aware.approve("fix-9")
    aware.approve(aware.state.fixes["db1"].id)
    until(lambda: "Remediation: 1 succeeded" in aware.briefing().text)


@pytest.mark.parametrize("way", ["exits", "hangs", "says no"])
def test_a_remedy_that_goes_wrong_is_an_alert_that_no_remedy_answers(
    aware, clock, hang, until, way
):
    calls = []
    act = {"exits": exit, "hangs": hang, "says no": bool}[way]
    aware.remedy("*", name="fix")(lambda: calls.append(1) or act())
    aware.emit(events.Problem(key="db", text="down"))
    until(lambda: calls)
    clock.advance(90 * (way == "hangs"))
    until(lambda: "remediation:fix" in aware.state.alerts)
    aware.flush()
    assert (len(calls), aware.state.remediations.failed) == (1, 1)


@pytest.mark.parametrize("is_async", [False, True])
def test_an_investigators_own_events_do_not_set_it_off_again(aware, clock, until, is_async):
    calls = []

    def investigate(investigation):
        calls.append(investigation.alert.key)
        aware.engage("a sub-agent's turn")
        aware.emit(events.Problem(key=f"found{len(calls)}", text="while looking"))
        aware.emit(events.ProblemCleared(key="db"))
        aware.emit(events.Problem(key="db", text="down"))

    async def investigate_async(investigation):
        investigate(investigation)

    aware.investigator()(investigate_async if is_async else investigate)
    aware.emit(events.Problem(key="db", text="down"))
    until(lambda: aware.state.alerts_raised == 3)
    clock.advance(300)
    assert calls == ["db"]
    assert not aware.state.users


def test_acknowledging_and_silencing(aware, clock):
    aware.silence("b*", 600)
    for key in "ab":
        aware.emit(events.Problem(key=key, text=f"{key} is down"))
    aware.acknowledge("a")
    clock.advance(300)
    assert "Alerts: a is down (acknowledged) | 1 silenced" in aware.briefing().text


@pytest.fixture
def small_disk(tmp_path):
    image, mount = tmp_path / "image", tmp_path / "mount"
    mount.mkdir()
    image.touch()
    os.truncate(image, 8 << 20)
    if not installed("mkfs.ext4"):
        pytest.skip("needs mkfs.ext4")
    try:
        subprocess.run(["mkfs.ext4", "-q", image], check=True, capture_output=True)
        subprocess.run(["mount", "-o", "loop", image, mount], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs the right to mount a loop device")
    yield mount
    subprocess.run(["umount", "--lazy", mount], check=True)


def test_a_filesystem_that_fills_is_alerted_investigated_and_cleared(make, small_disk, until, line):
    quiet = {name: {"enabled": False} for name in ("cpu", "ram", "disk")}
    key, filler = f"disk:{small_disk}", small_disk / "filler"
    aware = make(config={"sources": ["system"], "rules": quiet | {key: {"enabled": True}}})
    aware.investigator(name="atlas")(
        lambda each: f"delete {os.listdir(small_disk).count('filler')} filler"
    )
    aware.start()
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(9 << 20))
    aware.tick()
    aware.tick()
    until(lambda: "atlas resolved" in (line(aware.briefing(), "Since last chat") or ""))
    (alert,) = aware.briefing().data["alerts"]
    assert (alert["key"], alert["severity"], alert["recommendation"]) == (
        key,
        "critical",
        "delete 1 filler",
    )
    aware.engage("thanks")
    filler.unlink()
    aware.tick()
    aware.tick()
    assert line(aware.briefing(), "Since last chat").startswith("cleared: disk ")
    assert aware.briefing().data["health"] == "HEALTHY"


def test_an_approval_is_for_the_remedy_that_asked(aware):
    aware.remedy("*", auto=False, name="gentle")(bool)
    aware.emit(events.Problem(key="db", text="down"))
    aware.remedy("db", auto=False, name="wipe")(bool)
    aware.flush()
    with pytest.raises(ValueError, match="no remedy is waiting"):
        aware.approve("fix-1")
    assert "remedy wipe needs approval (id fix-2)" in aware.briefing().text


def test_a_backend_that_is_no_longer_probed_clears_at_a_restart(make, tmp_path):
    with make(store=tmp_path) as aware:
        aware.emit(events.BackendHealth(name="chat", ok=False, source="backends"))
    aware = make(store=tmp_path).start()
    assert (aware.briefing().data["alerts"], aware.state.backends) == ([], {})
