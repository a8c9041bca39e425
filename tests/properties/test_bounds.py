"""The caps are lowered, so that a short flood passes them all."""

import dataclasses
import sys
from collections.abc import Mapping

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambient_awareness.events.core import Settings
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State
from ambient_awareness.testing import any_event
from tests.properties.playing import KINDS, Order, play

CAPS = ("MAX_KEPT", "MAX_PROBLEMS", "MAX_SHARED", "MAX_PRIVATE", "MAX_EXCHANGES", "MAX_RUNS")
CAPS += ("MAX_CHANGES", "_MAX_OWED")
CAP = 6
LONGEST = 24  # Of any collection: more than a cap, with the counts that stand in for lost news.
FLOOD = 40


@pytest.fixture(autouse=True)
def low_caps(monkeypatch):
    for name, module in list(sys.modules.items()):
        if name.startswith("ambient_awareness.state."):
            for cap in vars(module).keys() & CAPS:
                monkeypatch.setattr(module, cap, CAP)


def collections_in(value, path="state"):
    if dataclasses.is_dataclass(value):
        parts = vars(value).items()
    elif isinstance(value, Mapping | tuple | list | set | frozenset):
        yield path, len(value)
        parts = value.items() if isinstance(value, Mapping) else enumerate(value)
    else:
        return
    for name, part in parts:
        if not isinstance(part, str | int | float | None):
            yield from collections_in(part, f"{path}.{name}")


def can_vary(event, name):
    """Free text and counts can; a choice, a zone or a time cannot."""
    value = getattr(event, name)
    if type(value) not in (str, int):
        return False
    try:
        type(event)(**vars(event) | {name: varied(value, FLOOD)})
    except ValueError:
        return False
    return True


def varied(value, number):
    return f"new {number}" if isinstance(value, str) else number


@pytest.mark.parametrize("kind", [*KINDS, Order], ids=lambda each: each.kind)
@settings(max_examples=6)
@given(data=st.data())
def test_a_flood_of_new_subjects_or_users_leaves_every_collection_bounded(kind, data):
    event = data.draw(any_event(kind, only=True))
    names = {name for name in vars(event) if can_vary(event, name)}
    for fresh in {frozenset(names), frozenset(names - {"user"})}:
        flood = [
            evolve(event, **{name: varied(getattr(event, name), number) for name in fresh})
            for number in range(FLOOD)
        ]
        state = play(flood, State(settings=Settings(max_users=CAP)))
        assert [(path, size) for path, size in collections_in(state) if size > LONGEST] == []
