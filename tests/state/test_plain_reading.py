"""The state's collections are read as any mapping is, and `dump_state` gives them as JSON."""

import copy
import json
import pickle
from collections.abc import Mapping

import pytest

from ambient_awareness import events
from ambient_awareness.state.snapshot import dump_state, load_state
from ambient_awareness.testing import Simulation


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


def test_the_state_is_written_whole_as_json(state):
    data = json.loads(json.dumps(dump_state(state)))
    [exchange] = data["users"]["bob"]["exchanges"]
    assert (exchange["text"], exchange["reply"]) == ("I am bob", "Hello")
    workspace = data["workspaces"]["/shop"]
    assert list(workspace["files"]["entries"]) == list(workspace["history"]) == ["pay.py"]


def test_a_listing_from_the_state_can_be_emitted(state):
    sim = Simulation()
    sim.emit(state.workspaces["/shop"].files)
    assert list(sim.state.workspaces["/shop"].files.entries) == ["pay.py"]


def test_users_and_listings_are_read_only_mappings(state):
    for mapping in (state.users, state.workspaces["/shop"].files.entries, state.goals):
        plain = dict(mapping)
        assert isinstance(mapping, Mapping) and plain
        assert {**mapping} == plain == mapping
        assert mapping.keys() & plain == set(plain)
        assert list(mapping.items()) == list(zip(mapping, mapping.values(), strict=True))
        assert mapping.get("nobody") is mapping.get(7) is None
        with pytest.raises(TypeError):
            mapping["new"] = None


@pytest.mark.parametrize("again", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_of_the_state_is_whole(state, again):
    assert again(state) == state
    assert dump_state(again(state)) == dump_state(state)
