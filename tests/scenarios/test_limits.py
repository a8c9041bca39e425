"""A small file cannot cost much, and a damaged one is refused with its line."""

import gzip
import json
import random
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambient_awareness.scenarios import ScenarioError, limits, recorded_turns, replay
from ambient_awareness.scenarios.cutting import cut
from ambient_awareness.state.core.users import User
from ambient_awareness.state.snapshot import dump_part
from tests.formats.fields import FIXTURES

LINES = (FIXTURES / "format-1-0.2.0" / "recording.jsonl").read_bytes().splitlines()
HEADER, SNAPSHOT, *EVENTS = map(json.loads, LINES)


def write(path, *lines):
    data = "".join(f"{json.dumps(each) if each else ''}\n" for each in lines).encode()
    path.write_bytes(gzip.compress(data, 1 if len(data) > 30e6 else 9) if path.suffix else data)
    return path


def piece(text, last=False):
    return {"piece": text, "last": last}


@pytest.mark.slow
@pytest.mark.parametrize("read", [replay, recorded_turns])
@pytest.mark.parametrize(
    "lines",
    [[piece("a" * 10**6)] * 25, [piece("[]," * 300_000)] * 3, [None] * 400_000],
    ids=["text", "values", "blank lines"],
)
def test_a_file_that_unpacks_to_far_more_is_refused(tmp_path, read, lines):
    with pytest.raises(ScenarioError, match=r"r\.gz:\d+: it unpacks to over 200 times its size"):
        read(write(tmp_path / "r.gz", HEADER, *lines))


@pytest.mark.slow
def test_unfinished_pieces_take_little_memory(tmp_path):
    noise = random.Random(1).randbytes
    pieces = (piece("a" * 500_000 + noise(2000).hex()) for _ in range(100))
    path = write(tmp_path / "r.gz", HEADER, *pieces)
    tracemalloc.start()
    try:
        (warning,) = replay(path).warnings
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
    assert "cut off here" in warning


@pytest.mark.slow
def test_a_gzipped_snapshot_of_many_users_who_are_alike_replays(tmp_path):
    users = {f"user {n}": dump_part("users", User()) for n in range(100_000)}
    text = json.dumps({"snapshot": SNAPSHOT["snapshot"] | {"users": users}})
    pieces = [piece(text[at : at + 120_000]) for at in range(0, len(text), 120_000)]
    path = write(tmp_path / "r.gz", HEADER, *pieces, piece("", last=True))
    assert len(replay(path).simulation.state.users) == 100_000


def test_ticks_are_counted_over_the_whole_file(tmp_path):
    with pytest.raises(ScenarioError, match=r"2: 'at' is 5\.01e\+05 ticks after the start"):
        replay(write(tmp_path / "s", {"at": 30 * 2000}, {"at": 30 * 501_000}))


def test_ticks_are_counted_when_a_recording_is_decided_anew(tmp_path):
    header = HEADER | {"decide": True, "config": {"tick_seconds": 1}}
    path = write(tmp_path / "r", header, SNAPSHOT, {"at": 1e9, "kind": "note", "text": "x"})
    with pytest.raises(ScenarioError, match=r"3: 'at' is 1e\+09 ticks"):
        replay(path)


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "unit"), [("FREE_SECONDS", "s"), ("FREE_MEMORY", " MB")])
def test_time_and_memory_are_limited_whatever_takes_them(tmp_path, monkeypatch, limit, unit):
    monkeypatch.setattr(limits, limit, -1e12)
    problems = ({"at": n, "kind": "problem", "key": f"k{n}", "text": "x"} for n in range(50_000))
    with pytest.raises(ScenarioError, match=f"{unit} to play, the limit for its size"):
        cut(write(tmp_path / "r", HEADER, SNAPSHOT, *problems), None, None, print)


VALUES = st.sampled_from([None, True, -1, 0, 1e308, 2**63, "", "x", "1h", [], [[]], {}, {"a": []}])
KEYS = st.sampled_from(["at", "kind", "seen", "epoch", "piece", "expect", "snapshot", "start"])


@st.composite
def damaged(draw, value):
    if not (isinstance(value, dict) and value and draw(st.integers(0, 4))):
        return draw(VALUES)
    key = draw(st.sampled_from(sorted(value)) | KEYS)
    return value | {key: draw(damaged(value.get(key)))}


@pytest.mark.slow
@settings(max_examples=150)
@given(st.data())
def test_a_damaged_recording_plays_or_is_refused_with_its_line(tmp_path_factory, data):
    lines = [HEADER, SNAPSHOT, data.draw(st.sampled_from(EVENTS))]
    place = data.draw(st.integers(0, 2))
    lines[place] = data.draw(damaged(lines[place]))
    path = write(tmp_path_factory.getbasetemp() / "damaged", *lines)
    with suppress(ScenarioError):
        assert replay(path).briefing().text.startswith("[")
    with suppress(ScenarioError):
        assert len(recorded_turns(path, on_warning=str)) <= 1
