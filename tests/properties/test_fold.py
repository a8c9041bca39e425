import json
import os
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambient_awareness.events import encode
from ambient_awareness.state import State, fold
from ambient_awareness.state.alerts.affected import everyone
from ambient_awareness.state.alerts.alerts import decide
from ambient_awareness.state.snapshot import dump_state, load_state
from tests.properties.playing import EXTENSIONS, briefings, histories, play

pytestmark = pytest.mark.slow

PLAY = """
import sys
from ambient_awareness.events import decode
from tests.properties.playing import Order, briefings, play
for history in sys.stdin.read().split("\\n\\n"):
    state = play(decode(line, [Order]) for line in history.split("\\n"))
    print(ascii((state, briefings(state))))
"""


@settings(max_examples=40)
@given(histories().flatmap(st.permutations))
def test_any_events_in_any_order_fold_and_render(history):
    state = State()
    for event in history:
        state = fold(state, event, EXTENSIONS)
    json.dumps(briefings(state), allow_nan=False)
    json.dumps(briefings(play(history)), allow_nan=False)


@settings(max_examples=30)
@given(histories())
def test_folding_deciding_and_rendering_change_nothing_they_are_given(history):
    states, copies = [State()], [repr(State())]
    for event in history:
        before = repr(event)
        states.append(play([event], states[-1]))
        copies.append(repr(states[-1]))
        assert repr(event) == before
    decide(states[-1], states[-1].now, everyone(states[-1]))
    briefings(states[-1])
    assert [repr(state) for state in states] == copies


def test_the_same_events_give_the_same_bytes_in_any_process(python, pytestconfig):
    wires, expected = [], []

    @settings(max_examples=25)
    @given(histories())
    def agree_here(history):
        state, again = play(history), play(pickle.loads(pickle.dumps(history)))
        assert state == again
        wires.append("\n".join(encode(event).decode() for event in history))
        expected.append(ascii((state, briefings(state))))

    agree_here()
    elsewhere = os.environ | {"PYTHONHASHSEED": "7", "TZ": "Asia/Kathmandu", "PYTHONUTF8": "1"}
    done = python(PLAY, input="\n\n".join(wires), env=elsewhere, cwd=pytestconfig.rootpath)
    assert done.stderr == ""
    assert done.stdout.splitlines() == expected


@settings(max_examples=40)
@given(histories(), st.integers(0, 20))
def test_restoring_a_snapshot_then_folding_equals_folding_all(history, left):
    cut = len(history) - left
    saved = play(history[:cut])
    restored = load_state(json.loads(json.dumps(dump_state(saved, EXTENSIONS))), EXTENSIONS)
    assert restored == saved
    resumed, whole = play(history[cut:], restored), play(history)
    assert resumed == whole
    assert briefings(resumed) == briefings(whole)
