import os
import shutil
import threading

import pytest

from ambient_awareness import Awareness, Section, events
from ambient_awareness.conversation.reader import Reader
from ambient_awareness.scenarios import replay
from ambient_awareness.testing import Simulation

USERS = ("default", "user0", "user1")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "day.jsonl"


def texts(state):
    reader = Reader(lambda: state.now)
    reader.publish(state)
    return [reader.briefing(user).text for user in USERS]


@pytest.mark.slow
def test_a_concurrent_run_replays_to_the_same_briefing_at_every_tick(file, git, monkeypatch):
    from ambient_awareness.actors.aggregator import Aggregator

    live, replayed = [], []
    for owner, states in ((Aggregator, live), (Simulation, replayed)):

        def note(self, event, state, real=owner._note, states=states):
            real(self, event, state)
            if isinstance(event, events.Tick):
                states.append(state)

        monkeypatch.setattr(owner, "_note", note)
    aware = Awareness(git.path, config={"tick_seconds": 0.02}, record=file)
    aware.investigator(match="p0")(lambda investigation: "advice")

    def work(me):
        number = 0
        while len(live) < 30:
            number += 1
            aware.emit(events.Goal(name=f"g{me}", progress=number % 10 / 10))
            aware.emit(events.Problem(key=f"p{me}", text="down", severity="critical"))
            with aware.turn(f"question {number}", user=f"user{me}") as turn:
                turn.reply("answer")
            if number % 40 == 0:
                aware.emit(events.ProblemCleared(key=f"p{me}"))
            aware.flush()

    with aware:
        threads = [threading.Thread(target=work, args=[me]) for me in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    result = replay(file)
    assert result.simulation.counts["alert_escalated"]
    assert list(map(texts, replayed)) == list(map(texts, live))
    assert result.simulation.state == aware.state


@pytest.mark.slow
def test_it_replays_the_same_from_restored_state_in_any_zone_and_hash_seed(
    make, clock, file, tmp_path, ambient
):
    with make(store=tmp_path / "store") as aware:
        for name in "abcdefgh":
            aware.emit(events.Goal(name=name, status="at_risk"))
            aware.emit(events.GpuLoad(index=ord(name), util=5))
    clock.advance(100.25)
    with make(store=tmp_path / "store", record=file) as aware:
        aware.emit(events.Pain(service="long ago", at=0.1))
        aware.emit(events.Problem(key="db", text="down"))
        clock.advance(90)
    for zone, seed in (("Asia/Kathmandu", "1"), ("America/Anchorage", "2")):
        done = ambient("replay", file, env=os.environ | {"TZ": zone, "PYTHONHASHSEED": seed})
        assert done.stdout == aware.briefing().text + "\n"
    assert replay(file).simulation.state == aware.state


@pytest.mark.parametrize("name", ["day.jsonl", "day.jsonl.gz"])
def test_it_rotates_and_each_part_replays_alone(make, tmp_path, name):
    count = Section(
        "Count", [events.Scheduler], 0, lambda n, e: n + 1, lambda n, now: f"{n} so far"
    )
    config = {"record_max_mb": 0.005, "record_parts": 3}
    with make(record=tmp_path / name, config=config, extensions=[count]) as aware:
        for number in range(1, 1001):
            aware.emit(events.Scheduler(iteration=number, active=0))
    parts = sorted(tmp_path.iterdir())
    assert len(parts) >= 4
    assert sum(part.stat().st_size for part in parts) <= 4 * 0.005 * 2**20
    assert all(part.stat().st_size <= 0.005 * 2**20 for part in parts)
    states = [replay(part, extensions=[count]).simulation.state for part in parts]
    assert all(state.custom["count"] == state.scheduler.iteration for state in states)
    assert states[-1] == aware.state


def test_a_snapshot_too_long_for_one_line_is_written_in_pieces(make, file):
    aware = make(record=file).start()
    for number in range(256):
        aware.emit(events.Task(name=str(number), status="running", detail='é"' * 3000))
    aware.stop()
    aware.start().stop()
    assert file.stat().st_size > 2**20
    assert replay(file).simulation.state == aware.state


@pytest.mark.parametrize("name", ["day.jsonl", "day.jsonl.gz"])
def test_one_that_was_cut_off_replays_up_to_there(make, tmp_path, name):
    file = tmp_path / name
    with make(record=file) as aware:
        for text in ("whole", "broken"):
            aware.emit(events.Note(text=text))
            aware.flush()
    file.write_bytes(file.read_bytes()[:-20])
    result = replay(file)
    assert result.briefing().data["since_last_chat"] == ["whole"]
    assert "cut off" in result.warnings[0]


def test_no_file_is_overwritten_or_shared(make, file, tmp_path):
    file.write_text("my notes")
    with pytest.raises(FileExistsError, match="not a recording"):
        make(record=file, store=tmp_path / "store").start()
    assert file.read_text() == "my notes"
    file.unlink()
    make(record=file, store=tmp_path / "store").start()
    with pytest.raises(FileExistsError, match="another instance"):
        make(record=file).start()


@pytest.mark.slow
def test_the_command_records_a_repository(ambient, git, file):
    assert ambient("record", file, git.path, "--duration", "0.1s").returncode == 0
    assert "Git: main | clean" in ambient("replay", file).stdout


def test_a_late_report_is_not_known_before_it_came(make, clock, file):
    with make(record=file) as aware:
        clock.advance(25)
        aware.emit(events.Problem(key="db", text="late", at=clock.now() - 12))
    assert ["late" in replay(file, at=at).briefing().text for at in (15, 25)] == [False, True]
    assert replay(file).simulation.state == aware.state
    assert "ends 1h before that time" in replay(file, at="1h25s").warnings[0]


@pytest.mark.not_on_windows("Windows deletes no open file")
def test_files_that_are_deleted_meanwhile_are_written_anew(make, file, tmp_path):
    with make(record=file, store=tmp_path / "store") as aware:
        aware.emit(events.Note(text="before"))
        aware.flush()
        file.unlink()
        shutil.rmtree(tmp_path / "store")
        aware.emit(events.Note(text="after"))
    for again in (replay(file), make(store=tmp_path / "store").start()):
        assert again.briefing().data["since_last_chat"] == ["after", "before"]


def test_a_crash_loop_does_not_push_out_its_first_recording(make, file):
    for _ in range(12):
        make(record=file).start().stop()
    assert file.with_name("day.0001.jsonl").exists()


def test_deciding_again_drains_what_each_turn_had_read(make, clock, file):
    with make(record=file) as aware:
        aware.emit(events.Problem(key="db", text="down"))
        aware.flush()
        with aware.turn("hello"):
            aware.emit(events.Note(text="unread"))
            clock.advance(40)
    assert "unread" in replay(file, config={"escalate_ticks": 1}).briefing().text
