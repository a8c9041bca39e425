"""Words and visits go when they are old, from every copy, however busy the loop is."""

import gzip
import json

import pytest

from ambient_awareness import events
from ambient_awareness.scenarios import recorded_turns, replay
from ambient_awareness.service.local_pass import one_pass

HOUR, DAY = 3600, 86_400
CONFIG = {"retain_days": 1, "tick_seconds": 1200}
pytestmark = pytest.mark.slow


def files_with(word, folder):
    def content(path):
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()

    return sorted(
        each.name for each in folder.rglob("*") if each.is_file() and word in content(each)
    )


def say(aware, text):
    with aware.turn(text, user="ann") as turn:
        turn.reply(f"You said {text}")
    assert aware.flush(30)


@pytest.mark.parametrize("stored", [True, False])
def test_words_go_on_time_in_a_loop_that_is_never_quiet(stored, make, clock, tmp_path):
    aware = make(config=CONFIG, store=tmp_path if stored else None).start()
    say(aware, "quokka")
    for number in range(1, 73):
        clock.advance(1200)
        assert bool(aware.recall("quokka", user="ann")) == (number < 72)
        say(aware, "wombat")
    assert files_with(b"quokka", tmp_path) == []


@pytest.mark.parametrize("name", ["day.jsonl", "day.jsonl.gz"])
def test_no_copy_outlasts_them(name, make, clock, tmp_path, line, until):
    options = {"store": tmp_path, "record": tmp_path / name, "complete": lambda _: "Has a quokka."}
    with make(config=CONFIG, **options) as aware:
        aware.emit(events.Heartbeat(user="ann", place="the quokka park"))
        say(aware, "quokka")
        clock.advance(2 * HOUR)
        until(lambda: len({each.kind for each in aware.recall("quokka", user="ann")}) >= 5)
    aware = make(config=CONFIG | {"jobs": []}, **options).start()
    clock.advance(20 * HOUR)
    say(aware, "wombat")
    assert line(aware.briefing("ann"), "Recent") == "quokka | wombat"
    clock.advance(2 * HOUR)
    assert line(aware.briefing("ann"), "Recent") == "wombat"
    assert aware.recall("quokka", user="ann") == [] and aware.flush(30)
    assert "quokka" not in aware.briefing("ann").text
    assert files_with(b"quokka", tmp_path) == []
    assert replay(tmp_path / name).briefing("ann").text == aware.briefing("ann").text
    assert [turn.prompt for turn in recorded_turns(*tmp_path.glob("day.*"))] == ["wombat"]


def test_what_expired_while_nothing_ran_is_gone_at_the_start(make, clock, tmp_path):
    with make(config=CONFIG, store=tmp_path) as aware:
        say(aware, "quokka")
    clock.advance(2 * DAY)
    with make(config=CONFIG, store=tmp_path) as aware:
        assert "quokka" not in aware.briefing("ann").text
        assert aware.recall("quokka", user="ann") == []
        assert aware.flush(30) and files_with(b"quokka", tmp_path) == []


def test_a_command_without_the_hosts_config_removes_nothing_that_the_host_keeps(
    make, clock, tmp_path
):
    with make(config={"retain_days": 3650}, store=tmp_path) as aware:
        say(aware, "quokka")
    clock.advance(400 * DAY)
    for _ in range(2):
        with one_pass(str(tmp_path), [], build=lambda paths, config, store: make(store=store)):
            assert files_with(b"quokka", tmp_path)
    assert make(config={"retain_days": 3650}, store=tmp_path).start().recall("quokka", user="ann")


@pytest.mark.parametrize(("config", "days"), [({}, 56), ({"retain_days": 7}, 7)])
def test_visits_go_on_time_with_no_job(config, days, make, clock, tmp_path):
    config = config | {"jobs": [], "tick_seconds": DAY}
    with make(config=config, store=tmp_path) as aware:
        aware.emit(events.Heartbeat(user="ann", lat=35.25, lon=18.0))
    aware = make(config=config, store=tmp_path).start()
    clock.advance((days - 1) * DAY)
    assert aware.flush(30) and files_with(b"35.25", tmp_path)
    clock.advance(DAY)
    assert aware.flush(30) and files_with(b"35.25", tmp_path) == []


def test_a_recording_says_how_old_its_words_are_so_that_no_start_reads_it(make, clock, tmp_path):
    said_at, file = clock.now(), tmp_path / "day.jsonl"
    aware = make(store=tmp_path / "store", clock=clock).start()
    say(aware, "walrus")
    aware.stop()
    clock.advance(600)
    make(store=tmp_path / "store", clock=clock, record=file).start().stop()
    assert json.loads(file.read_text().partition("\n")[0])["words_since"] == said_at
