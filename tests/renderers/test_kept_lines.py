"""A shared line is rendered again when, and only when, a field that it has read has changed."""

from ambient_awareness.events.frozen import evolve
from ambient_awareness.renderers.kept_lines import KeptLines
from ambient_awareness.renderers.line import Line, Slot
from ambient_awareness.renderers.profiles import FULL, PROFILES
from ambient_awareness.state import State


def _ticks(state, audience):
    age = f" at {state.now:.0f}" if state.ticks else ""
    yield Line("ticks", "Ticks", f"{state.ticks}{age} in {audience.profile.name}")


def test_a_line_follows_just_the_fields_that_it_has_read():
    kept, slot, state = KeptLines(), Slot("ticks", _ticks), State()

    def line(profile=FULL, **changes):
        return kept.of(slot, evolve(state, **changes), profile)[0]

    assert line(now=1.0) is line(now=2.0)
    assert line(PROFILES["ops"]).text == "Ticks: 0 in ops"
    assert line(ticks=1, now=2.0).text == "Ticks: 1 at 2 in full"
    assert line(ticks=1, now=3.0).text == "Ticks: 1 at 3 in full"
    assert line(now=3.0).text == "Ticks: 0 in full"
