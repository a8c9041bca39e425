import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambient_awareness.events import decode, encode
from ambient_awareness.events.entry import Entry
from ambient_awareness.testing import any_event
from tests.properties.playing import KINDS, Order


@pytest.mark.parametrize("kind", [*KINDS, Order], ids=lambda each: each.kind)
@settings(max_examples=15)
@given(data=st.data())
def test_an_event_survives_the_wire_and_a_second_entry(kind, data):
    event = data.draw(any_event(kind, only=True))
    wire = encode(event)
    assert b"\n" not in wire
    assert decode(wire, [Order]) == event
    assert encode(Entry().read(decode(wire, [Order]))) == wire
