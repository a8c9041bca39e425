"""Python and pydantic read the state's own collections as they read dicts and tuples."""

import copy
import dataclasses
import json
import pickle
from typing import Any

import pytest
from hypothesis import given
from pydantic import TypeAdapter

from ambient_awareness import events
from ambient_awareness.state import State
from ambient_awareness.state.snapshot import dump_state, load_state
from ambient_awareness.testing import Simulation
from tests.properties.playing import histories, play


@pytest.fixture(params=["folded", "loaded"])
def state(request, sim):
    for user in ("ann", "bob"):
        with sim.turn(f"I am {user}", user=user) as turn:
            turn.reply("Hello")
        sim.emit(events.Goal(name="Ship", user=user))
    sim.emit(events.FilesStatus(workspace="/shop", entries={"pay.py": (1.0, 1, None)}))
    edit = {"entries": {"pay.py": (sim.now, 2, None)}, "changed": ["pay.py"]}
    sim.emit(events.FilesStatus(workspace="/shop", whole=False, **edit))
    return sim.state if request.param == "folded" else load_state(dump_state(sim.state))


@pytest.mark.parametrize("indent", [None, 2])  # Python has an encoder for each.
def test_the_state_is_written_whole_as_json(state, indent):
    data = json.loads(json.dumps(dataclasses.asdict(state), indent=indent))
    [exchange] = data["users"]["bob"]["exchanges"]
    assert (exchange["text"], exchange["reply"]) == ("I am bob", "Hello")
    workspace = data["workspaces"]["/shop"]
    assert list(workspace["files"]["entries"]) == list(workspace["history"]) == ["pay.py"]
    assert json.loads(json.dumps(state, default=vars, indent=indent))["users"] == data["users"]


@pytest.mark.slow
@given(histories())
def test_any_state_is_written_as_json(history):
    state = play(history)
    assert json.loads(json.dumps(dataclasses.asdict(state)))["users"].keys() == set(state.users)


@pytest.mark.parametrize("kind", [Any, State])
def test_pydantic_writes_the_state_whole(state, kind):
    data = json.loads(TypeAdapter(kind).dump_json(state))
    plain = json.loads(json.dumps(dataclasses.asdict(state)))
    assert data["users"]["bob"]["exchanges"] == plain["users"]["bob"]["exchanges"]
    assert (data["goals"], data["workspaces"]) == (plain["goals"], plain["workspaces"])


def test_a_listing_from_the_state_can_be_emitted(state):
    sim = Simulation()
    sim.emit(state.workspaces["/shop"].files)
    assert list(sim.state.workspaces["/shop"].files.entries) == ["pay.py"]


def test_users_and_listings_read_as_a_dict(state):
    for mapping in (state.users, state.workspaces["/shop"].files.entries, state.goals):
        plain = dict(mapping.items())
        assert isinstance(mapping, dict) and plain
        assert mapping.copy() == mapping | {} == {} | mapping == {**mapping} == plain == mapping
        assert list(reversed(mapping)) == list(reversed(plain))
        assert mapping.keys() & plain == set(plain)
        with pytest.raises(TypeError, match="read-only"):
            mapping.clear()


def test_exchanges_read_as_a_tuple(state):
    exchanges = state.users["ann"].exchanges
    [only] = exchanges
    assert isinstance(exchanges, tuple) and only in exchanges
    assert (only,) == exchanges == (lambda *given: given)(*exchanges)
    assert (exchanges != (only,), exchanges != ()) == (False, True)
    assert exchanges * 2 == 2 * exchanges == (only, only)
    assert (exchanges.index(only), exchanges.count(only)) == (0, 1)


@pytest.mark.parametrize("again", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_of_the_state_is_whole(state, again):
    assert again(state) == state
    assert dump_state(again(state)) == dump_state(state)
