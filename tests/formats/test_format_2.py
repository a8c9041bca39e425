"""Format 2 has no `noticed` in a workspace. What it held is in the file history."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from ambient_awareness.scenarios import replay
from ambient_awareness.testing import ManualClock
from tests.formats.fields import FIXTURES
from tests.formats.host import INBOX, TICKETS
from tests.formats.released import FULL, load_state, opening_snapshot, stored_rows

NOW = 1772715600.0


@pytest.fixture
def clock():
    return ManualClock("2026-03-05T14:01:40+01:00")


@pytest.mark.parametrize("read", [stored_rows, opening_snapshot])
def test_what_0_1_0_noticed_has_still_changed_since(read, tmp_path):
    state = load_state(read(FULL), tmp_path)
    changed = state.world.changed_since(1772715041).files
    assert [(each.path, each.time) for each in changed] == [
        ("cart.py", 1772715042),
        ("pay.py", 1772715042),
    ]
    assert state.workspaces["/srv/shop"].forgotten_until == 1772712000


def test_the_rows_of_0_2_0_join_the_history_and_stay_there(make, tmp_path):
    store = shutil.copytree(FIXTURES / "format-1-0.2.0" / "store", tmp_path / "store")
    (shop := tmp_path.resolve() / "shop").mkdir()
    change = [3, NOW - 9, [NOW - 90, 5, 7], True]
    rows = [
        ("workspaces", str(shop), {"noticed": {}, "noticed_from": NOW - 99}),
        ("file_history", f"{shop}\x1fpay.py", [change]),
        ("files_noticed", f"{shop}\x1f{NOW - 5}", [NOW - 5, ["pay.py", "from-0.1.0.py"]]),
    ]
    with closing(sqlite3.connect(store / "ambient.db")) as database, database:
        for field, key, value in rows:
            database.execute("INSERT INTO state VALUES (?, ?, ?)", (field, key, json.dumps(value)))
    for _ in range(2):
        with make(shop, store=store, extensions=[TICKETS, INBOX]) as aware:
            workspace = aware.state.workspaces[str(shop)]
            times = {name: [c.time for c in each] for name, each in workspace.history.items()}
            assert times == {"pay.py": [NOW - 9], "from-0.1.0.py": [NOW - 5]}
            assert workspace.forgotten_until == NOW - 99
            assert aware.status()["faults"] == {}


def test_an_undo_in_a_recording_of_format_1_takes_no_number_from_later_news(tmp_path):
    files = {"kind": "files_status", "workspace": "/shop", "whole": False, "changed": ["tmp"]}
    workspace = {
        "files": {"workspace": "/shop", "entries": {"tmp": [NOW, 5, 7]}},
        "noticed": {"tmp": NOW},
        "originals": {"tmp": [1, None]},
    }
    told = [1, NOW, "files", "=/shop", "file changed", 0, "files changed", 1, ["tmp"]]
    snapshot = {"workspaces": {"/shop": workspace}, "news": [told], "news_number": 1}
    lines = [
        {"scenario": 1, "recorded": True, "start": "2026-03-05T14:00:00+01:00"},
        {"snapshot": snapshot | {"users": {"dana": {}}}},
        files | {"at": 1, "gone": ["tmp"]},
        {"at": 2, "kind": "note", "text": "heard"},
        {"at": 3, "kind": "note", "text": "not heard"},
        {"at": 4, "kind": "turn_committed", "user": "dana", "turn": "t", "read": 2},
    ]
    (file := tmp_path / "day.jsonl").write_text("".join(f"{json.dumps(e)}\n" for e in lines))
    played = replay(file)
    assert played.briefing("dana").data["since_last_chat"] == ["not heard"]
    assert played.briefing("lee").data["since_last_chat"] == ["not heard", "heard"]
