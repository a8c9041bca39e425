"""A stretch of a recording becomes a small scenario that passes, and that can fail."""

import gzip
import json
from pathlib import Path

import pytest

from ambient_awareness import Awareness, Section, events
from ambient_awareness.scenarios import ScenarioError, replay, shrinking
from ambient_awareness.scenarios.cutting import cut


@pytest.fixture
def day(make, clock, tmp_path):
    """Two hours, with a disk that fills at 15:00, and many users who have nothing to do with it."""
    aware = make(
        record=tmp_path / "day.jsonl", config={"profile": "ops", "tick_seconds": 60}
    ).start()
    for number in range(200):
        aware.engage(f"private matter {number}", user=f"user{number}")
    for minute in range(120):
        aware.emit(events.SystemLoad(cpu=10 + minute % 7, ram=40))
        if minute == 60:
            aware.emit(events.Problem(key="db", text="db1 is out of disk", severity="critical"))
        aware.flush()
        if minute in (30, 62):
            with aware.turn("Can I deploy?", user="ann", facts={"Shift": "day"}):
                pass
            aware.engage("another private matter", user="bob")
        clock.advance(60)
    aware.stop()
    return tmp_path / "day.jsonl", aware.state.runs[-1][0]


def written(path, *arguments, **options):
    warnings = []
    out = path.with_name("cut.jsonl")
    out.write_bytes(cut(path, *arguments, warnings.append, **options).text())
    return out, warnings


@pytest.mark.slow
def test_the_command_writes_a_small_file_that_expects_what_was_shown(day, ambient, tmp_path):
    (path, run), out = day, tmp_path / "cut.jsonl"
    done = ambient(
        "replay", path, "--cut", out, "--from", "14:59", "--to", "15:05", "--user", "ann"
    )
    assert done.returncode == 0 and "1 of the lines" in done.stderr
    text, result = out.read_text(), replay(out)
    assert (result.failed, result.checked, result.warnings) == (0, 4, [])
    assert '"Alerts: [critical] db1 is out of disk (for 2m)"' in text
    assert "# Also shown: Facts: Shift: day" in text
    assert "private matter" not in text and run not in text
    assert len(text) < 6000 < path.stat().st_size / 20
    assert out.stat().st_mode & 0o077 == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "unmet"),
    [
        ('"config":{}', '"config":{"escalate_ticks":10}', "1 alert_escalated so far, not 0"),
        ('"text":"db1 is out of disk"', '"text":"fine"', "the briefing to contain 'Alerts: "),
    ],
)
def test_it_fails_when_decisions_or_the_briefing_would_differ(day, old, new, unmet):
    out, _ = written(day[0], "14:59", "15:05")
    out.write_text(out.read_text().replace(old, new))
    assert any(unmet in each for failure in replay(out).failures for each in failure.unmet)


@pytest.mark.slow
def test_an_alert_that_stood_before_the_stretch_escalates_in_it(day):
    out, warnings = written(day[0], "15:02:30", "15:04")
    result = replay(out)
    assert (result.failed, warnings, result.simulation.counts["alert_escalated"]) == (0, [], 1)
    assert '"kind":"alert_escalated"' not in out.read_text()


class Orders(events.Event):
    count: int


@pytest.mark.slow
def test_a_hosts_section_and_a_real_workspace_are_kept(git, tmp_path):
    section = Section(
        "Orders", events=[Orders], initial=0, fold=lambda _, e: e.count, line=lambda n, now: str(n)
    )
    path = tmp_path / "live.jsonl"
    with Awareness(git.path, record=path, extensions=[section]) as aware:
        aware.emit(Orders(count=7))
        (git.path / "a.txt").write_text("edited")
        aware.tick()
        context = aware.engage("Hi")
    out, warnings = written(path, None, None, extensions=[section])
    lines = [json.loads(each) for each in out.read_text().splitlines() if each[0] != "#"]
    assert (
        next(e["expect"]["contains"] for e in lines if "expect" in e and "user" in e["expect"])
        == context.split("\n")[1:]
    )
    assert "Orders: 7" in context and "1 modified" in context
    assert (replay(out, extensions=[section]).failed, warnings) == (0, [])


def test_a_released_recording_can_be_cut_without_its_turns(tmp_path):
    old = next((Path(__file__).parent.parent / "fixtures" / "format-1").glob("*.jsonl*"))
    (copy := tmp_path / old.name).write_bytes(old.read_bytes())
    out, warnings = written(copy, None, None)
    result = replay(out)
    assert result.checked and not result.failed
    assert any("lacks what its turns were told" in each for each in warnings)


@pytest.mark.slow
def test_what_cannot_be_cut_is_refused_and_no_recording_is_written_over(day, ambient, tmp_path):
    path, typed = day[0], tmp_path / "typed.jsonl"
    typed.write_text('{"kind": "note", "text": "hi"}\n')
    with pytest.raises(ScenarioError, match="only a recording can be cut"):
        written(typed, None, None)
    with pytest.raises(ScenarioError, match="nothing was recorded in that stretch"):
        written(path, "17:00", None)
    with pytest.raises(ScenarioError, match="before it begins at 2026-03-06 13:00:00; the file"):
        written(path, "13:00", "15:05")
    before = path.read_bytes()
    for option in ("--cut", "--html"):
        done = ambient("replay", typed, option, path)
        assert done.returncode == 2 and "is a recording" in done.stderr
    assert path.read_bytes() == before


def test_a_users_cut_holds_nothing_of_others_and_no_words_that_were_not_shown(
    make, clock, tmp_path
):
    aware = make(record=tmp_path / "day.jsonl", config={"tick_seconds": 10}).start()
    for when in ("early", "late"):
        aware.emit(events.Problem(key=f"hidden-{when}", text="hidden trouble", user="bob"))
        aware.emit(events.Problem(key=f"own-{when}", text=f"{when} trouble", user="ann"))
        aware.emit(events.Note(text="hidden note", user="bob"))
        for user, prompt in [("bob", "hidden question"), ("ann", f"{when} question")]:
            aware.flush()
            with aware.turn(prompt, user=user) as turn:
                turn.reply("hidden reply")
        clock.advance(20)
    clock.advance(20)
    aware.stop()
    out, warnings = written(tmp_path / "day.jsonl", "15s", None, user="ann", profile="ops")
    text, result = out.read_text(), replay(out)
    assert (result.failed, warnings, result.simulation.counts["alert_escalated"]) == (0, [], 2)
    assert "Recent: early question" in text
    assert [each for each in ("hidden", "bob", "late question") if each in text] == []


def test_a_sooner_escalation_can_be_tried_on_an_alert_that_never_escalated(make, clock, tmp_path):
    config = {"tick_seconds": 10, "escalate_ticks": 100}
    aware = make(record=tmp_path / "day.jsonl", config=config).start()
    clock.advance(300)
    aware.emit(events.Problem(key="db", text="down"))
    aware.flush()
    clock.advance(60)
    aware.stop()
    out, _ = written(tmp_path / "day.jsonl", None, None)
    assert out.read_text().count('"kind":"tick"') == 6
    out.write_text(out.read_text().replace('"config":{}', '"config":{"escalate_ticks":3}'))
    assert replay(out).simulation.counts["alert_escalated"] == 1


@pytest.mark.slow
def test_the_file_is_private_even_if_it_was_there_and_is_compressed_by_its_name(
    day, ambient, tmp_path
):
    (out := tmp_path / "cut.jsonl.gz").touch(0o644)
    assert ambient("replay", day[0], "--cut", out, "--from", "15:50").returncode == 0
    assert out.stat().st_mode & 0o077 == 0 and not replay(out).failed
    assert gzip.decompress(out.read_bytes()).startswith(b'{"scenario":1')


def test_news_for_others_goes_though_it_was_numbered_among_a_users_own(make, clock, tmp_path):
    aware = make(record=tmp_path / "day.jsonl").start()
    for number in range(6):
        for text, user in [("hidden", "bob"), ("hidden too", "bob"), (f"own {number}", "ann")]:
            aware.emit(events.Note(text=text, user=user))
        aware.flush()
        with aware.turn("Hi", user="ann", profile="ops"):
            aware.emit(events.Note(text=f"unread {number}"))
            aware.flush()
        aware.flush()
        clock.advance(10)
    aware.stop()
    out, warnings = written(tmp_path / "day.jsonl", "25s", None, user="ann")
    text = out.read_text()
    assert (replay(out).failed, warnings) == (0, []) and "own 4; unread 3" in text
    assert [each for each in ("hidden", "own 2", "unread 1") if each in text] == []
    _, warnings = written(tmp_path / "day.jsonl", None, None, user="anne")
    assert "'anne' has no turn in that stretch" in warnings[0]


@pytest.mark.slow
def test_it_ends_when_the_recording_did_after_the_clock_was_set_back(make, clock, tmp_path):
    aware = make(record=tmp_path / "day.jsonl", config={"tick_seconds": 10}).start()
    clock.advance(600)
    aware.engage("Hi")
    aware.flush()
    clock.step(-300)
    clock.advance(20)
    aware.stop()
    out, _ = written(tmp_path / "day.jsonl", None, None)
    assert "# 14:05:20 the end" in out.read_text() and not replay(out).failed


def test_polls_that_only_kept_their_source_fresh_are_left_out(make, clock, git, tmp_path):
    config = {"sources": ["git"], "tick_seconds": 30}
    aware = make(git.path, record=tmp_path / "day.jsonl", config=config).start()
    aware.emit(events.Problem(key="db", text="down"))
    for _ in range(20):
        clock.advance(30)
        aware.tick()
    aware.stop()
    out, _ = written(tmp_path / "day.jsonl", None, None, profile="ops")
    assert "source_polled" not in out.read_text() and not replay(out).failed


@pytest.mark.slow
def test_words_are_left_out_when_there_is_no_time_to_shrink_the_rest(day, monkeypatch):
    monkeypatch.setattr(shrinking, "_MOST_PLAYED", 0)
    out, _ = written(day[0], "14:59", "15:05")
    assert "private matter" not in out.read_text() and not replay(out).failed


def test_a_reading_that_a_section_overlooked_is_kept_for_its_mend(make, clock, tmp_path):
    def backlog(most):
        def problems(queued):
            return events.Problem(key="queue", text="stuck") if queued > most else None

        fold, line = lambda _, event: event.queued, lambda queued, now: None
        return Section("Backlog", [events.Scheduler], 0, fold, line, problems=problems)

    path = tmp_path / "day.jsonl"
    with make(record=path, config={"profile": "ops"}, extensions=[backlog(100)]) as aware:
        aware.rule("quiet")(lambda state, now: None)
        aware.emit(events.Scheduler(iteration=1, active=0, queued=40))
        clock.advance(60)
    for since in (None, "10s"):  # Within the stretch, and before it.
        out, (warning,) = written(path, since, None, extensions=[backlog(100)])
        assert backlog(100).value(replay(out, extensions=[backlog(100)]).simulation.state) == 40
        assert "does not run rules written in Python (quiet)" in warning
    out, _ = written(path, None, None, extensions=[backlog(100)])
    assert "Alerts: stuck" in replay(out, extensions=[backlog(0)]).briefing().text


@pytest.mark.slow
def test_a_scenario_is_not_written_over(make, ambient, tmp_path):
    with make(record=tmp_path / "day.jsonl") as aware:
        aware.engage("Hello")
    (tmp_path / "cut.jsonl").write_text('{"expect": {"health": "CRITICAL"}}')
    done = ambient("replay", "day.jsonl", "--cut", "cut.jsonl")
    assert done.returncode == 2 and "is there already" in done.stderr
    assert "CRITICAL" in (tmp_path / "cut.jsonl").read_text()
