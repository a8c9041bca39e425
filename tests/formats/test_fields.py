"""No field that release 0.1.0 stored is lost, renamed or moved. Later ones may be added."""

import json
from collections import Counter, OrderedDict
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import combinations
from uuid import UUID

import pytest

from ambient_awareness import events
from ambient_awareness.state.snapshot import dump_state
from tests.formats import fields
from tests.formats.fields import FIXTURES, KINDS, PATHS, PINNED, lost, misplaced, pairs
from tests.formats.host import EXTENSIONS, Depot, Parcel, Stage
from tests.formats.released import (
    FOLDERS,
    FULL,
    load_event,
    load_state,
    opening_snapshot,
    recorded_events,
    stored_rows,
)

each_fixture = pytest.mark.parametrize("name", FOLDERS)
each_form = pytest.mark.parametrize("read", [stored_rows, opening_snapshot])


def test_every_released_field_keeps_its_name_and_position():
    declared = list(fields.declared())
    # A position that had no name may gain one.
    named = {path for path, note, _ in declared if note.isidentifier()}
    gone = [
        line
        for line in sorted(set(PINNED) - set(fields.lines()))
        if not (line.endswith((")", "]")) and line.partition(" ")[0] in named)
    ]
    assert not gone, (
        "Released stores and recordings hold these fields, and today's types do not. An upcast "
        "is needed, from the old form to the new, or that data is lost:\n" + "\n".join(gone)
    )


@each_fixture
@each_form
def test_a_state_is_dumped_again_with_all_that_it_held(name, read, tmp_path):
    stored = read(FIXTURES / name)
    assert lost(stored, dump_state(load_state(stored, tmp_path), EXTENSIONS)) == []


@each_fixture
@each_form
def test_stored_values_land_on_the_attributes_of_their_names(name, read, tmp_path):
    stored = read(FIXTURES / name)
    assert misplaced(stored, load_state(stored, tmp_path)) == []


@each_fixture
def test_every_recorded_event_decodes_and_encodes_to_all_its_fields(name):
    recorded = recorded_events(FIXTURES / name)
    assert len(recorded) > 20
    for line in recorded:
        stored, event, path = load_event(line)
        assert lost(line, json.loads(events.encode(event)), path) == []
        if line["kind"] in KINDS:
            assert misplaced(stored, event, path) == []


@each_form
def test_a_sections_value_comes_back_with_its_types(read, tmp_path):
    depot = load_state(read(FULL), tmp_path).custom["depot"]
    ledger = {
        "plain": [None, True, 7, 2.5, "text"],
        "huge": 2**70,
        "endless": float("inf"),
        "price": Decimal("19.90"),
        "id": UUID(int=42),
        "opened": datetime(2026, 3, 1, 8, 30, tzinfo=UTC),
        "due": date(2026, 3, 9),
        "wait": timedelta(1, 2, 3),
        "bays": {3},
        "doors": frozenset({"north"}),
        "sold": Counter(mugs=4),
        "queue": OrderedDict(first=1, second=2),
        (1, 2): events.Note(text="fragile", at=5),
    }
    assert depot == Depot((Parcel("A-17", Stage.PACKED),), ledger)
    assert list(map(type, depot.ledger.values())) == list(map(type, ledger.values()))
    assert type(depot.parcels[0]) is Parcel


def unfilled(found, paths):
    """Paths that only ever hold a default, and positions whose swap no one tuple would show."""
    defaults = {path: default for path, note, default in fields.declared() if note[:1] != "="}
    filled, told_apart = set(), set()
    for path, stored, loaded in found:
        if stored not in (None, {}, []) and loaded != defaults.get(path):
            filled.add(path)
        if f"{path}[0]" in paths and stored and all(a != b for a, b in combinations(stored, 2)):
            told_apart.add(path)
    tuples = {path.removesuffix("[0]") for path in paths if path.endswith("[0]")}
    return sorted(paths - filled) + [f"{path} repeats a value" for path in tuples - told_apart]


@each_form
def test_the_full_state_fills_every_pinned_path(read, tmp_path):
    stored = read(FULL)
    paths = {path for path in PATHS if not path.startswith("<")} - {"custom.*"}
    assert unfilled(pairs(stored, load_state(stored, tmp_path)), paths) == []


def test_the_full_recording_fills_every_pinned_path_of_every_kind():
    built_in = (line for line in recorded_events(FULL) if line["kind"] in KINDS)
    found = (pair for line in built_in for pair in pairs(*load_event(line)))
    assert unfilled(found, {path for path in PATHS if path.startswith("<")}) == []
