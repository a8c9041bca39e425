"""What release 0.1.0 wrote still opens. The fixtures are never regenerated.

`tests/formats/test_fields.py` checks them field by field.
"""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from ambient_awareness import Awareness, events
from ambient_awareness.actors.location.visit_file import path_of
from ambient_awareness.scenarios import replay
from ambient_awareness.state.snapshot import dump_state, load_state
from ambient_awareness.testing import ManualClock
from tests.formats.fields import FIXTURES, lost
from tests.formats.host import EXTENSIONS, TICKETS, TicketOpened
from tests.formats.released import FULL, opening_snapshot, query, recorded_events, stored_rows

USERS = ("dana", "lee", "default")
MARKS = json.loads((FULL / "expected" / "marks.json").read_bytes())

# What a restart changes on purpose. The rest of a store must come back as it was.
RESTARTED = re.compile(
    r"now|resumed_at|restored_at|settings\..*|agents|sources\..*\.restored"
    r"|alerts\..*\.(deadline|cut_short)|jobs\..*\.(running|ran_in)"
    r"|(load|process_load|orchestrator|affect|inner|scheduler|routines|baseline)\.source"
    r"|(gpus|backends|services|processes)\..*\.source"
)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "format-1", tmp_path / "format-1")


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(FULL / "store", tmp_path / "store")


@pytest.fixture
def clock():
    return ManualClock("2026-03-05T14:03:00+01:00")


def expected(name):
    return (FULL / "expected" / f"{name}.txt").read_text("utf-8").removesuffix("\n")


def as_released(text):
    """Without what has been added to the wording since."""
    return re.sub(r"(running \(step \d of 9\)) for \d+m", r"\1", text)


def check(dana, lee):
    for briefing in (dana, lee):
        alerts = [(each["key"], each["state"]) for each in briefing.data["alerts"]]
        assert alerts == [("db", "escalated")]
        assert "Goals: 1 active, 1 on track" in briefing.text
        assert "goal 'Deploy v2' now at 72%" in briefing.data["since_last_chat"]
        assert "Tickets: Login fails" in briefing.text
        assert "new ticket: Login fails" in briefing.data["since_last_chat"]
    for own in ("retry loop", "a review is waiting", "Dentist"):
        assert own in dana.text and own not in lee.text
    for unheard in ("the backup finished", "your export is ready"):
        assert unheard in lee.text and unheard not in dana.text


def test_a_recording_of_format_1_replays(folder):
    played = replay(folder / "recording.jsonl", extensions=[TICKETS])
    assert not played.failures and not played.warnings
    check(played.briefing("dana"), played.briefing("lee"))


def test_a_store_of_format_1_opens_and_takes_more(folder, clock):
    with Awareness(
        config={"sources": []}, store=folder / "store", extensions=[TICKETS], clock=clock
    ) as aware:
        check(aware.briefing("dana"), aware.briefing("lee"))
        assert aware.recall("retry", user="dana")[0].reply == "Start with the failing test."
        aware.emit(TicketOpened(title="Search is slow"))
        assert aware.flush()
        assert "Tickets: Login fails, Search is slow" in aware.briefing().text
        assert aware.status()["store"]["state"] == "ok"
        assert aware.status()["faults"] == {}


def test_the_full_recording_replays_to_the_released_briefings():
    heard = []
    played = replay(FULL / "recording.jsonl", extensions=EXTENSIONS, on_event=heard.append)
    assert played.warnings == []
    assert len(heard) == len(recorded := recorded_events(FULL))
    assert lost(recorded, [json.loads(events.encode(each)) for each in heard]) == []
    for user in USERS:
        assert as_released(played.briefing(user).text) == expected(f"recording-{user}")


@pytest.mark.parametrize("released", MARKS, ids=lambda each: each["user"])
def test_a_released_mark_still_limits_a_turn_to_what_changed(released):
    simulation = replay(FULL / "recording.jsonl", extensions=EXTENSIONS).simulation
    options = {"user": released["user"], "sections": released["sections"], "human": False}
    changes = simulation.turn("", since=released["mark"], **options).context
    assert as_released(changes).split("\n") == released["context"]
    assert changes != simulation.turn("", **options).context


def test_the_full_store_opens_to_the_released_briefings(make, store):
    aware = make(config={"max_tokens": 3000}, store=store, extensions=EXTENSIONS).start()
    assert aware.flush(30)
    assert aware.status()["faults"] == {}
    for user in USERS:
        assert as_released(aware.briefing(user).text) == expected(f"store-{user}")


@pytest.mark.parametrize("name", ["format-1", "format-1-full"])
def test_a_run_begins_with_every_row_of_the_store(name, make, tmp_path):
    """A run's recording opens with the state that it took from the store."""
    shutil.copytree(FIXTURES / name / "store", tmp_path / "store")
    # A workspace is restored only if it is watched again, so the copy's are moved to real folders.
    workspaces = [tmp_path.resolve() / each for each in ("shop", "manual")]
    with closing(sqlite3.connect(tmp_path / "store" / "ambient.db")) as database, database:
        for each in workspaces:
            each.mkdir()
            sql = "UPDATE state SET key = ? WHERE field = 'workspaces' AND key = ?"
            database.execute(sql, (str(each), f"/srv/{each.name}"))
    stored = stored_rows(tmp_path)
    make(
        workspaces,
        config={"sources": ["git", "files"], "watch_files": False},
        store=tmp_path / "store",
        record=tmp_path / "recording.jsonl",
        extensions=EXTENSIONS,
    ).start().stop()
    changed = lost(
        stored, dump_state(load_state(opening_snapshot(tmp_path), EXTENSIONS), EXTENSIONS)
    )
    assert [path for path in changed if not RESTARTED.fullmatch(path)] == []


def test_the_spool_is_taken_in(make, store, until):
    waiting = [json.loads(file.read_bytes()) for file in sorted(store.glob("spool/*"))]
    assert [each["kind"] for each in waiting] == ["note", "task", "goal"]
    aware, heard = make(store=store, extensions=EXTENSIONS), []
    aware.subscribe(events.Event, heard.append)
    assert aware.start().flush(30)
    taken = [each for each in heard if each.kind in ("note", "task", "goal")]
    assert lost(waiting, [json.loads(events.encode(each)) for each in taken]) == []
    until(lambda: not any(store.glob("spool/*")))


def test_every_kind_of_memory_is_recalled(make, store):
    columns = ("user", "kind", "key", "at", "text", "reply")
    rows = query(
        FULL / "store" / "memory.db",
        "SELECT name, kind, key, at, text, reply FROM entries JOIN owners ON owners.id = owner",
    )
    kinds = {"exchange", "digest", "pattern", "fact", "reflection", "research"}
    assert {row[1] for row in rows} == kinds
    aware = make(store=store, extensions=EXTENSIONS).start()
    for row in rows:
        found = aware.recall(row[4], user=row[0], limit=20)
        assert row in [tuple(getattr(each, name) for name in columns) for each in found]


def test_a_memory_job_goes_on_from_where_it_had_read(make, store, clock, until):
    prompts = []
    config = {"jobs": ["facts"], "tick_seconds": 300}
    aware = make(config=config, store=store, extensions=EXTENSIONS, complete=prompts.append).start()
    finished = []
    aware.subscribe(events.JobFinished, finished.append)
    aware.engage("Is the till open?", user="dana")
    clock.advance(2100)
    until(lambda: finished)
    (prompt,) = prompts
    assert "Is the till open?" in prompt and "retry loop" not in prompt


def test_habits_are_found_again_from_the_visits(make, store, clock, until):
    habits = tuple(stored_rows(FULL)["users"]["dana"]["habits"])
    assert len(habits) == 2
    config = {"jobs": ["patterns"], "tick_seconds": 300}
    aware = make(config=config, store=store, extensions=EXTENSIONS).start()
    aware.emit(events.PlaceHabits(user="dana"))
    assert aware.flush(30) and aware.state.users["dana"].habits == ()
    clock.advance(2100)
    assert until(lambda: aware.state.users["dana"].habits) == habits


def test_a_position_lengthens_the_last_stored_visit(make, store, clock):
    visits = json.loads((store / "visits.json").read_bytes())
    (lat, lon), *same, _, fixes = visits["dana"][-1]
    with make(store=store, extensions=EXTENSIONS) as aware:
        aware.emit(events.Heartbeat(user="dana", lat=lat, lon=lon))
    visits["dana"][-1] = [[lat, lon], *same, clock.now(), fixes + 1]
    assert lost(visits, json.loads(path_of(store, "dana").read_bytes())) == []
    assert not (store / "visits.json").exists()
