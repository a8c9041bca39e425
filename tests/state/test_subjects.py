"""A subject is one declaration, one entry in one list, and a file of its name in each layer."""

import dataclasses
import shutil
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

import ambient_awareness
from ambient_awareness.events.codec import builtin_kinds
from ambient_awareness.state import State
from ambient_awareness.state.folding import handlers_for
from ambient_awareness.state.model import SUBJECTS

PACKAGE = Path(ambient_awareness.__file__).parent
NAMES = [subject.name for subject in SUBJECTS]


def test_every_subject_is_in_the_list_once_under_the_name_of_its_file():
    files = (PACKAGE / "state").rglob("*.py")
    declaring = [each.stem for each in files if "\nSUBJECT = " in each.read_text("utf-8")]
    assert sorted([*NAMES, "stored_users"]) == sorted(declaring)  # That one is built on the list.
    for subject, fields in zip(SUBJECTS, State.__bases__, strict=True):
        assert import_module(fields.__module__).SUBJECT is subject


def test_lines_are_in_the_file_of_their_subject():
    files = {each.stem for each in (PACKAGE / "renderers").glob("[!_]*.py")}
    for name in files - {"page", "slots"}:
        has_slots = hasattr(import_module(f"ambient_awareness.renderers.{name}"), "SLOTS")
        is_group = name in ("core", "workspace", "machine", "evidence", "alerts", "people")
        assert name in NAMES or is_group or not has_slots, name


def test_every_kind_of_event_has_a_subject_that_folds_it():
    for kind, each in builtin_kinds().items():
        assert handlers_for(each), kind


def test_a_field_belongs_to_one_subject_which_declares_only_its_own():
    own = {
        subject: base.__annotations__
        for subject, base in zip(SUBJECTS, State.__bases__, strict=True)
    }
    assert Counter(name for fields in own.values() for name in fields).most_common(1)[0][1] == 1
    for subject, fields in own.items():
        declared = {*subject.samples, *subject.listed, *subject.private, *subject.per_user}
        assert declared <= fields.keys(), subject.name


def names_a_user(kind):
    if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"):
        hints = get_type_hints(kind)
        return "user" in hints or any(map(names_a_user, hints.values()))
    return any(map(names_a_user, get_args(kind)))


def test_no_field_that_can_hold_a_users_data_escapes_erase():
    erased = {name for each in SUBJECTS for name in (*each.private, *each.per_user)}
    # The state keeps only the shared one of these, and a user's own is in the field after it.
    shared = {name for each in SUBJECTS for name in each.samples if f"own_{name}" in erased}
    hints = get_type_hints(State)
    assert {name for name, kind in hints.items() if names_a_user(kind)} - shared <= erased


@pytest.fixture
def with_battery(tmp_path, python):
    """Runs code on a copy of the package, with the subject that the architecture page adds."""
    copy = tmp_path / "ambient_awareness"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    page = (PACKAGE.parent / "docs/architecture.md").read_text("utf-8")
    for block in page.split("```py\n")[1:]:
        name, _, code = block.partition("```")[0].partition("\n")
        (copy / name.removeprefix("# ").removeprefix("ambient_awareness/")).write_text(code)
    model = copy / "state/model.py"
    listed = model.read_text().replace("    gpu,\n", "    gpu, battery,\n")
    model.write_text(listed.replace("gpu.Fields,", "gpu.Fields, battery.Fields,"))

    def run(code):
        done = python(PRELUDE + code)
        assert (done.returncode, done.stderr) == (0, "")

    return run


PRELUDE = """
import types, psutil
from ambient_awareness import Awareness, Section, events
from ambient_awareness.scenarios import replay
psutil.sensors_battery = lambda: types.SimpleNamespace(percent=41)
ONLY = {"sources": ["battery"]}
"""


@pytest.mark.slow
def test_a_new_subject_takes_its_files_and_one_entry(with_battery):
    with_battery("""
with Awareness(config=ONLY, store="s", record="r.jsonl") as aware:
    section = aware.briefing().data["sections"]["battery"]
    assert (section["text"], section["reports"][0]["percent"]) == ("Battery: 41%", 41)
assert "Battery: 41%" in replay("r.jsonl").briefing().text
with Awareness(config={"sources": [], "sections": ["battery"]}, store="s") as aware:
    assert "Battery: 41%" in aware.briefing().text and aware.briefing().data["stale"] == ["battery"]
""")


@pytest.mark.slow
def test_a_hosts_names_win_over_those_of_a_new_subject(with_battery):
    with_battery("""
import logging
logging.disable()  # Until it is replaced, the built-in source says that its kind is taken.

class Battery(events.Event):
    cells: int

section = Section("Battery", [Battery], 0, lambda n, e: e.cells, lambda n, now: f"{n} cells")
for is_started in (False, True):
    aware = Awareness(config=ONLY, extensions=[section])
    if is_started:
        aware.start()
    aware.source("battery")(lambda: {"kind": "battery", "cells": 4})
    with aware:
        psutil.sensors_battery = lambda: 1 / 0
        aware.tick()
        assert aware.briefing().data["sections"]["battery"] == {
            "text": "Battery: 4 cells", "reports": []
        }
        assert aware.status()["faults"] == {}
    psutil.sensors_battery = lambda: types.SimpleNamespace(percent=41)
""")
