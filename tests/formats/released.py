"""Reading the fixtures as plain JSON, and loading them with today's code."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime

from ambient_awareness import events
from ambient_awareness.scenarios import replay
from tests.formats.fields import FIXTURES
from tests.formats.host import CLASSES, EXTENSIONS

FOLDERS = ("format-1", "format-1-full")
FULL = FIXTURES / "format-1-full"


def query(file, sql):
    """Opened as immutable, so that SQLite leaves nothing beside a fixture."""
    with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as database:
        return database.execute(sql).fetchall()


def stored_rows(folder):
    """The store's rows, in the shape of a snapshot."""
    data = {}
    rows = query(folder / "store" / "ambient.db", "SELECT * FROM state ORDER BY rowid")
    for field, key, text in rows:
        if key:
            data.setdefault(field, {})[key] = json.loads(text)
        else:
            data[field] = json.loads(text)
    del data["run"]  # It says which run wrote last, and is no part of the state.
    return data


def _lines(folder):
    return [json.loads(line) for line in (folder / "recording.jsonl").read_bytes().splitlines()]


def opening_snapshot(folder):
    return _lines(folder)[1]["snapshot"]


def recorded_events(folder):
    """Each event's fields, with its time counted from the epoch."""
    header, _, *lines = _lines(folder)
    start = datetime.fromisoformat(header["start"]).timestamp()
    return [
        {name: value for name, value in line.items() if name != "seen"} | {"at": start + line["at"]}
        for line in lines
    ]


def load_state(snapshot, scratch):
    """By way of a recording of format 1 that holds nothing else."""
    header = {"scenario": 1, "recorded": True, "start": "2026-03-05T14:00:00+01:00"}
    file = scratch / "snapshot.jsonl"
    file.write_text(f"{json.dumps(header)}\n{json.dumps({'snapshot': snapshot})}\n", "utf-8")
    played = replay(file, extensions=EXTENSIONS)
    assert played.warnings == []
    return played.simulation.state


def load_event(fields):
    """The stored fields without the kind, the event that they decode to, and its path."""
    rest = {name: value for name, value in fields.items() if name != "kind"}
    return rest, events.decode(json.dumps(fields), CLASSES), f"<{fields['kind']}>"
