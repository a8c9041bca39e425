"""Nothing that one user's events say reaches another. `tests/server` tries the same over HTTP."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambient_awareness import events
from ambient_awareness.events.base import Internal
from ambient_awareness.events.codec import builtin_kinds
from ambient_awareness.renderers.profiles import PROFILES
from ambient_awareness.state.snapshot import dump_state
from ambient_awareness.testing import Simulation, any_event

MARKER = "zq7marker"
KINDS = [
    kind
    for kind in builtin_kinds().values()
    if "user" in kind.__dataclass_fields__ and kind is not events.UserErased
    if not issubclass(kind, Internal) or kind is events.UserMessage
]
ONE_OF_EACH = st.tuples(*(any_event(kind, only=True) for kind in KINDS)).flatmap(st.permutations)


def marked(event):
    """Ann's, with the marker in every field that takes any text."""
    event = type(event)(**vars(event) | {"user": "ann", "at": None, "source": None})
    event = type(event)(**vars(event) | {"event_id": f"{MARKER} {event.kind}"})  # Not a retry.
    for name, value in vars(event).items():
        for planted in (MARKER, {MARKER: 1}, [MARKER]):
            if name not in ("user", "source", "event_id") and not isinstance(value, int | float):
                try:
                    event = type(event)(**vars(event) | {name: planted})
                    break
                except ValueError:
                    continue
    return event


def all_shown_to(aware, user):
    briefings = (aware.briefing(user, profile) for profile in PROFILES)
    return repr([(each.text, each.data, each.telemetry) for each in briefings]).lower()


@pytest.mark.slow
@settings(max_examples=15)
@given(ONE_OF_EACH)
def test_a_marker_under_one_user_is_shown_to_no_other_and_is_erased(given_events):
    sim = Simulation({"max_tokens": 5000}, remedies=[{"name": "restart", "auto": False}])
    sim.engage("hello", user="bob")
    for event in given_events:
        sim.emit(marked(event))
        sim.advance(15)
        assert MARKER not in all_shown_to(sim, "bob")
    assert MARKER in all_shown_to(sim, "ann")
    sim.emit(events.UserErased(user="ann"))
    assert MARKER not in repr(dump_state(sim.state))


@pytest.mark.slow
def test_after_erase_the_marker_is_in_no_file_of_the_store(make, clock, tmp_path_factory):
    @settings(max_examples=4)
    @given(ONE_OF_EACH)
    def check(given_events):
        store = tmp_path_factory.mktemp("store")

        def files_with_it():
            files = (path for path in store.rglob("*") if path.is_file())
            return [path.name for path in files if MARKER.encode() in path.read_bytes().lower()]

        with make(store=store) as aware:
            aware.investigator()(lambda investigation: f"advice on {MARKER}")
            for event in given_events:
                aware.emit(marked(event))
                clock.advance(15)
                aware.tick()
            with aware.turn(MARKER, user="ann") as turn:
                turn.reply(MARKER)
        assert files_with_it()
        with make(store=store) as aware:
            assert MARKER not in all_shown_to(aware, "bob")
            aware.erase("ann")
            assert aware.flush()
            assert files_with_it() == []
        assert files_with_it() == []

    check()
